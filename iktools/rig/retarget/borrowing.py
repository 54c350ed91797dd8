"""Choosing how a clip's nodes are paired with a model's, and telling which are left over."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from iktools.errors import InputError, listed, quoted
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.retarget.by_name import tracks_by_name
from iktools.rig.retarget.by_role import pair_roles, tracks_by_role
from iktools.rig.retarget.pairing import pair_names
from iktools.rig.skeleton import Skeleton

_NAMES_SHOWN = 4


@dataclass(frozen=True)
class Borrowed:
    clip: Clip  # a clip of the target
    unmatched: tuple[str, ...]  # the source's animated nodes that the target lacks


def borrow_clip(clip: Clip, source: Character, target: Character) -> Borrowed:
    """`clip`, which belongs to `source`, on `target`: by role for a .vrma, else by name."""
    if source.rig.declared.clips_by_role and (pairs := pair_roles(source, target)):
        read_tracks = partial(tracks_by_role, clip, source, target, pairs)
    else:
        pairs = pair_names(source.skeleton, target.skeleton)
        read_tracks = partial(tracks_by_name, clip, source.rig, target.rig, pairs)
    animated = sorted({track.joint for track in clip.tracks})
    unmatched = [joint for joint in animated if joint not in pairs]
    if len(unmatched) == len(animated):
        raise InputError(f"the clip {quoted(clip.label)} {_why_none(animated, source, target)}")
    return Borrowed(
        replace(clip, rest=target.skeleton.rest, read_tracks=read_tracks),
        tuple(dict.fromkeys(map(source.skeleton.label, unmatched))),
    )


def _why_none(animated: list[int], source: Character, target: Character) -> str:
    if not animated:
        return "moves no node"
    way = "by role, which needs a humanoid" if source.rig.declared.clips_by_role else "by name"
    return (
        f"matches no bone of the model. It moves {_some(source.skeleton, animated)}; the model "
        f"has {_some(target.skeleton, target.skeleton.bones)}. Bones are matched {way}."
    )


def _some(skeleton: Skeleton, joints: Iterable[int]) -> str:
    names = [skeleton.label(joint) for joint in joints]
    if len(names) <= _NAMES_SHOWN:
        return listed(names, "and") or "no bones"
    return f"{', '.join(map(quoted, names[:_NAMES_SHOWN]))} and {len(names) - _NAMES_SHOWN} more"
