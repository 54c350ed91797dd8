"""What differs between two exports of a rig, as far as IK can tell."""

from iktools.diagnose.rig_diff.bones import bone_changes
from iktools.diagnose.rig_diff.changes import CHANGE_KINDS, Change
from iktools.diagnose.rig_diff.clips import clip_changes, match_clips
from iktools.diagnose.rig_diff.conversions import comparable
from iktools.diagnose.rig_diff.limbs import limb_changes
from iktools.diagnose.rig_diff.pairing import pair_rigs
from iktools.diagnose.rig_diff.rest import rest_changes
from iktools.diagnose.rig_diff.skin import skin_changes
from iktools.diagnose.rig_diff.sockets import socket_changes
from iktools.rig.character import Character

__all__ = ["CHANGE_KINDS", "Change", "comparable", "diff_rigs"]


def diff_rigs(old: Character, new: Character) -> list[Change]:
    """The changes in the order of `CHANGE_KINDS`. The caller fills in `file`."""
    pairing = pair_rigs(old, new)
    clips = match_clips(pairing)
    changes = [
        *bone_changes(pairing),
        *rest_changes(pairing),
        *socket_changes(pairing),
        *limb_changes(pairing, clips),
        *skin_changes(pairing),
        *clip_changes(pairing, clips),
    ]
    return sorted(changes, key=lambda change: CHANGE_KINDS.index(change.kind))
