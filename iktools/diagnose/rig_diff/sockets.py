"""Changes to sockets: named nodes that hang from a bone, and are neither bone nor mesh."""

import re
from collections.abc import Collection, Iterator

from iktools.diagnose.rig_diff.changes import Change
from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.diagnose.rig_diff.rest import BREAKING_MOVE, SAME_PLACE
from iktools.errors import quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.roles.vocabulary import END_WORDS

_END_MARKER = re.compile(rf"(?i)({'|'.join(END_WORDS)})[\W_\d]*$")


def socket_changes(pairing: Pairing) -> Iterator[Change]:
    old, new = pairing.old.rig, pairing.new.rig
    now = {name: joint for joint, name in enumerate(new.skeleton.names)}
    for socket, bone in _sockets(old):
        name = old.skeleton.names[socket]
        if bone not in pairing.bones:  # it went with its bone, which has been reported
            continue
        if name not in now:
            if not _is_renamed_with(pairing, name, bone, now):
                yield Change("socket", True, name, old=name, message=f"{quoted(name)} is gone.")
            continue
        before = _offsets(old.rest_world, socket, bone)
        after = _offsets(pairing.new_rest_world, now[name], pairing.bones[bone])
        # A bone that only turned keeps one of these, and one with new axes keeps the other.
        moved = min(float(vectors.length(a - b)[0]) for a, b in zip(before, after, strict=True))
        if moved > SAME_PLACE * pairing.size:
            message = f"{quoted(name)} has moved {moved:.3g} m on {pairing.name(bone)}."
            yield Change("socket", moved > BREAKING_MOVE * pairing.size, name, message=message)


def _is_renamed_with(pairing: Pairing, name: str, bone: int, now: Collection[str]) -> bool:
    """Whether it took the new namespace of its bone, which has been reported."""
    was, new = pairing.old.skeleton.names[bone], pairing.new.skeleton.names[pairing.bones[bone]]
    before, after = (it[: it.rfind(":") + 1] for it in (was, new))
    return after + name.removeprefix(before) in now


def _sockets(rig: Rig) -> list[tuple[int, int]]:
    """Each socket with its bone. End markers are left out, as exporters add and drop them."""
    skeleton = rig.skeleton
    found = [
        (joint, bone)
        for joint, name in enumerate(skeleton.names)
        if name and not skeleton.is_bone[joint] and not _END_MARKER.search(name)
        if (bone := skeleton.parent_bone(joint)) is not None
    ]
    meshes = {mesh.joint for mesh in rig.readable_meshes} if found else set()
    return [(joint, bone) for joint, bone in found if joint not in meshes]


def _offsets(world: Floats, socket: int, bone: int) -> tuple[Floats, Floats]:
    """From the bone to the socket: along the world's axes, and along the bone's."""
    offset, axes = world[:, 3, socket] - world[:, 3, bone], world[:, :, bone]
    local = transforms.apply_to_vector(transforms.inverse(axes), offset)
    return offset, local * transforms.mean_scale(axes)
