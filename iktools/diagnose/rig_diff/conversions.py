"""Setting aside what differs between two files only because of their formats."""

from dataclasses import replace

from iktools.rig.clip import Clip
from iktools.rig.model import Rig


def comparable(old: Rig, new: Rig) -> tuple[Rig, Rig]:
    """The two rigs, without the differences that come only from their formats."""
    if old.declared.zero_pose and new.declared.zero_pose:
        # Their rest poses come from their motions, and their clips' names from their files'.
        names = zip(new.clips, old.clips, strict=False)
        new = replace(new, clips=[replace(a, name=b.name) for a, b in names] or new.clips)
        return _as_stored(old), _as_stored(new)
    if old.format == new.format:
        return old, new
    new = replace(new, clips=[replace(clip, name=_name_in(old, clip)) for clip in new.clips])
    return _with_bones_of(old, new), _with_bones_of(new, old)


def _as_stored(rig: Rig) -> Rig:
    return rig.resting_in(rig.declared.zero_pose or rig.skeleton.rest)


def _name_in(rig: Rig, clip: Clip) -> str:
    """The name that `rig` has for `clip`.

    Blender's FBX export turns "Walk" into "Armature|Walk".
    """
    names = [it.name for it in rig.clips]
    alike = [name for name in names if name.rpartition("|")[2] == clip.name.rpartition("|")[2]]
    return alike[0] if len(alike) == 1 else clip.name


def _with_bones_of(rig: Rig, other: Rig) -> Rig:
    """An FBX has bones that no skin follows. In a glTF they are still there, as plain nodes."""
    skeleton = rig.skeleton
    names = {other.skeleton.names[bone] for bone in other.skeleton.bones if other.has_skin}
    names -= {"", *(skeleton.names[bone] for bone in skeleton.bones)}
    is_bone = (
        was or name in names for was, name in zip(skeleton.is_bone, skeleton.names, strict=True)
    )
    return replace(rig, skeleton=replace(skeleton, is_bone=tuple(is_bone)))
