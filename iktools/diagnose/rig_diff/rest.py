"""Changes to the rest pose: its scale and facing as a whole, then each bone's place and axes."""

from collections.abc import Iterator, Mapping

import numpy as np

from iktools.diagnose.rig_diff.changes import Change
from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character

SAME_RATIO, BREAKING_RATIO = 0.001, 0.01
SAME_PLACE, BREAKING_MOVE = 0.001, 0.02  # of the rig's size
_SAME_DEGREES, _BREAKING_DEGREES = 1.0, 10.0
_SAME_SWING = 5.0  # degrees: less is a joint nudged for its bend, which is reported as such
_MOST_SINGLE_BONES = 3  # more are one change


def rest_changes(pairing: Pairing) -> Iterator[Change]:
    yield from _scale(pairing)
    yield from _facing(pairing)
    # A mirror moves and turns every bone, and has been reported with the scale.
    if pairing.bones and model_to_world(pairing.old) * model_to_world(pairing.new) > 0.0:
        yield from _Bones(pairing).changes()


def model_to_world(character: Character) -> float:
    """Negative for a mirrored rig."""
    if (joint := character.scale_joint) is None:
        return 1.0
    return float(np.cbrt(transforms.determinant(character.rig.rest_world[:, :, joint]))[0])


def _scale(pairing: Pairing) -> Iterator[Change]:
    old, new, growth = model_to_world(pairing.old), model_to_world(pairing.new), pairing.growth
    resized = abs(growth - 1.0) > SAME_RATIO
    size = f"{growth:.4g} times as large" if resized else "as large as before"
    if abs(new - old) > SAME_RATIO * abs(old):
        mirror = " A negative scale is a mirror." if old * new < 0.0 else ""
        message = f"modelToWorld went from {old:.4g} to {new:.4g}, and the rig is {size}.{mirror}"
        # Each format's importer has its own way with units, so across two only the size counts.
        breaking = resized or bool(mirror) or pairing.old.rig.format == pairing.new.rig.format
        yield Change("model-scale", breaking, old=old, new=new, message=message)
    elif resized:
        breaking = abs(growth - 1.0) > BREAKING_RATIO
        sizes = pairing.size, pairing.size * growth
        yield Change("size", breaking, None, None, *sizes, f"The skeleton is {size}.")


def _facing(pairing: Pairing) -> Iterator[Change]:
    if pairing.turn is not None:
        bodies = pairing.old.body, pairing.new.body
        old, new = (direction_words(body.forward) for body in bodies)
        was_up, up = (direction_words(body.up) for body in bodies)
        tipped = f", and its up is {up} instead of {was_up}" if up != was_up else ""
        message = f"The body faces {new} instead of {old}{tipped}."
        yield Change("facing", True, old=old, new=new, message=message)


def direction_words(direction: Floats) -> str:
    """An axis such as "+Z" where the unit (3, 1) `direction` is one, else its numbers."""
    values = direction[:, 0]
    axis = int(np.abs(values).argmax())
    if abs(values[axis]) > 0.9995:
        return f"{'+' if values[axis] > 0.0 else '-'}{'XYZ'[axis]}"
    return "({:.2f}, {:.2f}, {:.2f})".format(*(values.round(2) + 0.0))


class _Bones:
    """Compares the matched bones. Each is blamed only for what it does not inherit."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._bones = list(pairing.bones)
        row_of = {bone: row for row, bone in enumerate(self._bones)}
        parents = pairing.old_parents
        # The row after the last is the world, which holds the top bones.
        self._parents = np.array([-1 if (p := parents[b]) is None else row_of[p] for b in row_of])
        self._kept_parent = ~np.isin(self._bones, list(pairing.reparented))
        old = _with_world(pairing.old.rig.rest_world[:, :, self._bones, 0])
        new = _with_world(pairing.new_rest_world[:, :, list(pairing.bones.values()), 0])
        self._offsets = [
            (it[:, 3, :-1] - it[:, 3, self._parents]) / pairing.size for it in (old, new)
        ]
        before, after = transforms.rotation_of(old), transforms.rotation_of(new)
        self._turns = quaternions.multiply(after, quaternions.inverse(before))  # in the world

    def changes(self) -> Iterator[Change]:
        above, own = self._turns[:, self._parents], self._turns[:, :-1]
        before, after = self._offsets
        in_world = vectors.length(after - before)
        on_parent = vectors.length(after - quaternions.rotate(above, before))
        world_degrees = np.degrees(quaternions.angle(own))
        local_degrees = np.degrees(quaternions.angle(quaternions.relative(above, own)))
        # A bone that takes its children along was posed. One that leaves them has new axes.
        carries = self._has_child_where(on_parent + SAME_PLACE < in_world)
        turned = (np.minimum(world_degrees, local_degrees) > _SAME_DEGREES) & self._kept_parent
        yield from self._report("bone-axes", turned & ~carries, world_degrees, _SAME_DEGREES)
        yield from self._report("rest-pose", turned & carries, local_degrees, _BREAKING_DEGREES)
        swings = self._swings()
        swung = (swings > _SAME_SWING) & ~(turned & carries)
        yield from self._report("rest-pose", swung, swings, _BREAKING_DEGREES)
        moves = np.minimum(in_world, on_parent)
        moved = (moves > SAME_PLACE) & self._kept_parent & ~self._in_limbs()
        size = self._pairing.size
        yield from self._report("bone-moved", moved, moves * size, BREAKING_MOVE * size)

    def _swings(self) -> Floats:
        """Degrees by which each limb bone points elsewhere because its child was moved round it."""
        before, after = self._offsets
        swings = np.hstack((quaternions.between(before, after), quaternions.IDENTITY))
        inherited = self._turns[:, self._parents], swings[:, self._parents]
        ways = [before, *(quaternions.rotate(turn, before) for turn in inherited)]
        own = np.degrees(np.min([vectors.angle_between(way, after) for way in ways], axis=0))
        own *= self._in_limbs() & self._kept_parent & (vectors.length(before) > BREAKING_MOVE)
        degrees = np.zeros(len(self._bones) + 1)
        np.maximum.at(degrees, self._parents, own)
        return degrees[:-1]

    def _has_child_where(self, children: Bools) -> Bools:
        found = np.zeros(len(self._bones) + 1, dtype=bool)
        found[self._parents[children]] = True
        return found[:-1]

    def _in_limbs(self) -> Bools:
        """The bones whose offsets make up a limb's reach and bend, which are reported as such."""
        old = self._pairing.old
        chains = (limb.chain for limb in old.limbs.values())
        paths = (old.skeleton.path(it.joints[0], it.tip.joint)[1:] for it in chains)
        return np.isin(self._bones, [bone for path in paths for bone in path])

    def _report(
        self, kind: str, changed: Bools, amounts: Floats, breaks: float
    ) -> Iterator[Change]:
        pairing = self._pairing
        found = {self._bones[row]: float(amounts[row]) for row in np.flatnonzero(changed)}
        breaking = {bone for bone in found if bone in pairing.ik_bones and found[bone] > breaks}
        bones = sorted(found, key=lambda bone: (bone not in breaking, -round(found[bone], 3)))
        together = len(bones) > _MOST_SINGLE_BONES
        others = f", one of {len(bones)} such bones" if together else ""
        for bone in bones[:1] if together else bones:
            words = _WORDING[kind].format(bone=pairing.name(bone), amount=found[bone])
            values = self._local(kind, bone)
            yield Change(
                kind, bone in breaking, pairing.label(bone), None, *values, f"{words}{others}."
            )

    def _local(self, kind: str, bone: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The bone's old and new translation or rotation, as the files have them."""
        part, pairing = "translation" if kind == "bone-moved" else "rotation", self._pairing
        old = getattr(pairing.old.skeleton.rest, part)[:, bone, 0]
        new = getattr(pairing.new.skeleton.rest, part)[:, pairing.bones[bone], 0]
        return tuple(old.tolist()), tuple(new.tolist())


_WORDING: Mapping[str, str] = {
    "bone-axes": "The axes of {bone} turned by {amount:.0f}°",
    "rest-pose": "At rest {bone} is posed {amount:.0f}° differently",
    "bone-moved": "{bone} moved by {amount:.3g} m",
}


def _with_world(bones: Floats) -> Floats:
    return np.concatenate((bones, transforms.IDENTITY), axis=-1)
