"""Clip transfer: playing a motion on another rig that has the same bones.

Keys are copied by bone name, as an engine would. They are converted only where the two files give a
bone different parent spaces: another unit, another armature node, or bones that one file lacks.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from iktools.errors import InputError, listed, located, quoted
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.character import Character
from iktools.rig.clip import Clip, sample_densely
from iktools.rig.limbs import limb_points
from iktools.rig.matching import Pairs, pair_by_name
from iktools.rig.model import Rig
from iktools.rig.motion import Motion, TransferredClip
from iktools.rig.skeleton import NO_PARENT, Skeleton, nearest_above
from iktools.rig.tracks import Track, linear_track

_NAMES_SHOWN = 4
_SAME_LENGTH = 0.02
_LEAST_UNIT_RATIO = 2.0  # inches to centimetres is 2.54; anything less is another build of body
# A clip file may rest in mid-step, so a bone's rotation says less than its offset.
_MISFIT_PER_RADIAN = 0.1


@dataclass(frozen=True)
class Transferred:
    motion: Motion  # of the target
    unmatched: tuple[str, ...]  # the source's animated nodes that the target lacks
    notes: tuple[str, ...] = ()


def transfer(motion: Motion, target: Character, retarget: bool = False) -> Transferred:
    """Put `motion` on `target` by bone name, or by retargeting. A .vrma is always retargeted."""
    clip, source = motion.as_clip(), motion.character
    animated = sorted({track.joint for track in clip.tracks})
    if not animated:
        raise InputError(f"the clip {quoted(clip.label)} moves no node")
    mismatch = ""
    if is_retargeted := retarget or source.rig.declared.clips_by_role:
        from iktools.edits.retarget import Retargeter

        retargeter = Retargeter(source, target)
        tracks, used = list(retargeter.retarget(motion).motion.tracks), retargeter.sources
        if not clip.moves_a_bone(source.skeleton):
            mismatch = f"the clip {quoted(clip.label)} moves no bone."
    else:
        pairs = pair_by_name(source.skeleton, target.skeleton)
        mismatch = _mismatch(clip, animated, source, target, pairs)
        if pairs.keys().isdisjoint(animated):
            raise InputError(mismatch)
        tracks, used = list(_Transfer(clip, source.rig, target.rig, pairs).tracks()), set(pairs)
    rest = target.skeleton.rest
    clip = TransferredClip(
        clip.name, clip.index, clip.duration, rest, tracks.copy, motion, is_retargeted, mismatch
    )
    moved = replace(Motion.of_clip(target, clip), name=motion.name)
    unmatched = (source.skeleton.label(joint) for joint in animated if joint not in used)
    notes = (mismatch,) if mismatch else () if is_retargeted else tuple(_stretch(motion, moved))
    return Transferred(moved, tuple(dict.fromkeys(unmatched)), notes)


def transfer_like(played: TransferredClip, clip: Clip, target: Character) -> Clip:
    """Another `clip` of the file that `played` came from, put on `target` in the same way."""
    motion = Motion.of_clip(played.origin.character, clip)
    return transfer(motion, target, played.is_retargeted).motion.as_clip()


def _mismatch(
    clip: Clip, animated: list[int], source: Character, target: Character, pairs: Pairs
) -> str:
    """A message if the clip matches nothing. If it moves limbs, one of those has to match."""
    moved = [it for limb in source.limbs.values() for it in limb.chain.joints if it in animated]
    what, joints = ("limb", moved) if moved and target.limbs else ("bone", animated)
    if pairs.keys().isdisjoint(joints):
        in_limbs = [it for limb in target.limbs.values() for it in limb.chain.joints]
        own = in_limbs if what == "limb" else target.skeleton.bones
        return (
            f"the clip {quoted(clip.label)} matches no {what} of the model. It moves "
            f"{_some(source.skeleton, joints)}; the model has "
            f"{_some(target.skeleton, own)}. Bones are matched by name." + _advice(source, target)
        )
    return ""


def require_match(clip: Clip) -> None:
    """A clip that reaches no limb can be looked at, as an engine plays it, but is not written."""
    if isinstance(clip, TransferredClip) and clip.mismatch:
        with located(clip.origin.character.rig.path):
            raise InputError(clip.mismatch)


def _stretch(given: Motion, moved: Motion) -> Iterator[str]:
    """A note on the limb whose length the keys change most, beyond the clip's own stretch."""
    source, target = given.character, moved.character
    if not (names := [name for name in target.limbs if name in source.limbs]):
        return

    def lengths(motion: Motion) -> tuple[Floats, Floats]:
        limbs = [motion.character.limbs[name] for name in names]
        worlds = motion.character.rig.rest_world, motion.world(slice(1))
        at_rest, played = (limb_points(limbs, world)[2][:, 0] + TINY for world in worlds)
        return at_rest, played

    (own, meant), (at_rest, played) = lengths(given), lengths(moved)
    changes = np.minimum(np.abs(played / at_rest - 1.0), np.abs(played / at_rest - meant / own))
    if changes[worst := int(changes.argmax())] > _SAME_LENGTH:
        yield (
            f"Its keys change the model's bone lengths: the {target.limbs[names[worst]].words} "
            f"goes from {at_rest[worst]:.3g} to {played[worst]:.3g} m.{_advice(source, target)}"
        )


def _advice(source: Character, target: Character) -> str:
    are_humanoids = source.body.is_humanoid and target.body.is_humanoid
    return ' Pass --retarget, or in a scene set "retarget": true.' if are_humanoids else ""


def _some(skeleton: Skeleton, joints: Iterable[int]) -> str:
    return listed(map(skeleton.label, joints), "and", _NAMES_SHOWN) or "no bones"


class _Transfer:
    """Converts the tracks of one clip.

    A bone's *anchor* is its nearest ancestor in the target that has a partner in the source. Its
    *basis* (3, 4, 1) is the change of basis from its parent's space in the source to that in the
    target.
    """

    def __init__(self, clip: Clip, source: Rig, target: Rig, pairs: Pairs) -> None:
        self._clip, self._source, self._target = clip, source, target
        self._tracks_of: dict[int, list[Track]] = {}
        for track in clip.tracks:
            self._tracks_of.setdefault(track.joint, []).append(track)
        self._pairs = _without_unlike_wrappers(source, target, pairs, self._tracks_of)
        self._sources = {NO_PARENT: NO_PARENT} | {to: at for at, to in self._pairs.items()}
        self._anchors = nearest_above(target.skeleton, self._sources)
        self._movers = nearest_above(source.skeleton, self._tracks_of)
        self._unit, self._bone_length = self._compare_lengths()

    def tracks(self) -> Iterator[Track]:
        for joint, partner in self._pairs.items():
            parent = self._source.skeleton.parents[joint]
            anchor = self._sources[self._anchors[self._target.skeleton.parents[partner]]]
            unit_ratio = self._unit_ratio(joint) if anchor == NO_PARENT else 1.0
            basis, is_copy = self._basis(joint, anchor, unit_ratio)
            tracks = self._tracks_of.get(joint, [])
            # A copy below an anchor means that both files have the same nodes under other names.
            same_nodes = is_copy and anchor != NO_PARENT
            if self._movers[parent] != self._movers[anchor] and not same_nodes:
                yield from self._with_motion_above(joint, anchor, basis)
                tracks = [track for track in tracks if track.property == "scale"]
            for track in tracks:
                values = _converted(track, basis, unit_ratio)
                yield replace(track, joint=partner, values=values)

    def _compare_lengths(self) -> tuple[float, float]:
        """Target units for one of the source's, and a typical bone's length in the target."""
        source, target = self._source.skeleton, self._target.skeleton
        inner = [
            (joint, partner)
            for joint, partner in self._pairs.items()
            if self._pairs.get(source.parents[joint]) == target.parents[partner]
        ] or list(self._pairs.items())
        given = vectors.length(source.rest.translation[:, [joint for joint, _ in inner], 0])
        wanted = vectors.length(target.rest.translation[:, [joint for _, joint in inner], 0])
        have_length = (given > 1e-4 * given.max(initial=0)) & (
            wanted > 1e-4 * wanted.max(initial=0)
        )
        if not have_length.any():
            return 1.0, 1.0
        ratio = float(np.median(wanted[have_length] / given[have_length]))
        return _as_unit(ratio), float(np.median(wanted[have_length]))

    def _unit_ratio(self, joint: int) -> float:
        """The change of unit that a top bone's own scale makes."""
        given = abs(self._source.skeleton.rest.scale[:, joint].prod())
        wanted = abs(self._target.skeleton.rest.scale[:, self._pairs[joint]].prod())
        return _as_unit(float(np.cbrt(wanted / given))) if given and wanted else 1.0

    def _basis(self, joint: int, anchor: int, unit_ratio: float) -> tuple[Floats, bool]:
        """The change of basis that best fits the rest poses, and whether it only rescales."""
        parent = self._source.skeleton.parents[joint]
        target_parent = self._target.skeleton.parents[self._pairs[joint]]
        target_anchor = self._anchors[target_parent]
        copy = transforms.IDENTITY * (self._unit * unit_ratio)
        if (parent, target_parent) == (anchor, target_anchor):
            return copy, True
        up = _between(self._source.rest_world, anchor, parent)
        down = _between(self._target.rest_world, target_parent, target_anchor)
        if anchor == NO_PARENT:
            sizes = float((transforms.mean_scale(down) * transforms.mean_scale(up))[0]) or 1.0
            through = transforms.multiply(down, up * (self._unit * unit_ratio / sizes))
            in_place = np.concatenate([through[:, :3], copy[:, 3:]], axis=1)
            choices = [copy, in_place, through]
        else:
            through = transforms.multiply(down, up * self._unit)
            choices = [copy, through] if self._may_share_parent(joint, anchor) else [through]
        best = min(choices, key=lambda basis: round(self._misfit(joint, basis), 4))
        return best, best is copy

    def _may_share_parent(self, joint: int, anchor: int) -> bool:
        """Whether the parent may only be renamed, or have been dropped with no change to keys."""
        source, target = self._source.skeleton, self._target.skeleton
        partner = self._pairs[joint]
        steps = source.depths[joint] - source.depths[anchor]
        is_renamed = source.parents[joint] not in self._pairs and (
            steps == target.depths[partner] - target.depths[self._pairs[anchor]]
        )
        wanted = target.rest.translation[:, partner]
        distance = vectors.length(source.rest.translation[:, joint] * self._unit - wanted)[0]
        return is_renamed or bool(distance < 1e-3 * self._bone_length)

    def _misfit(self, joint: int, basis: Floats) -> float:
        given, wanted = self._source.skeleton.rest, self._target.skeleton.rest
        partner = self._pairs[joint]
        offset = transforms.apply_to_point(basis, given.translation[:, joint])
        rotation = quaternions.multiply(transforms.rotation_of(basis), given.rotation[:, joint])
        distance = vectors.length(offset - wanted.translation[:, partner])
        size = self._bone_length + vectors.length(wanted.translation[:, partner])
        angle = quaternions.angle(quaternions.relative(rotation, wanted.rotation[:, partner]))
        return float((distance / size + _MISFIT_PER_RADIAN * angle)[0])

    def _with_motion_above(self, joint: int, anchor: int, basis: Floats) -> Iterator[Track]:
        """Tracks that also bake in the motion of the ancestors which the target lacks."""
        times, world = self._samples
        from_anchor = _between(
            self._source.rest_world, self._source.skeleton.parents[joint], anchor
        )
        local = transforms.multiply(
            transforms.multiply(basis, from_anchor), _between(world, anchor, joint)
        )
        yield linear_track(self._pairs[joint], "translation", times, local[:, 3])
        yield linear_track(self._pairs[joint], "rotation", times, transforms.rotation_of(local))

    @cached_property
    def _samples(self) -> tuple[Floats, Floats]:
        return sample_densely(self._clip, self._source.skeleton)


def _without_unlike_wrappers(
    source: Rig, target: Rig, pairs: Pairs, animated: Collection[int]
) -> Pairs:
    """`pairs` without the armature nodes that turn or scale the two skeletons differently."""
    kept = dict(pairs)
    has_pair_above = {NO_PARENT: False}
    for joint, parent in enumerate(source.skeleton.parents):
        if joint in kept and not has_pair_above[parent]:
            is_wrapper = (
                not target.skeleton.is_bone[kept[joint]]
                if target.has_skin
                else joint not in animated
            )
            given = source.skeleton.rest.transforms([joint])[:, :3]
            wanted = target.skeleton.rest.transforms([kept[joint]])[:, :3]
            is_unlike = np.abs(given - wanted).max() > 1e-3 * np.abs(wanted).max()
            if is_wrapper and is_unlike and source.skeleton.children[joint]:
                del kept[joint]
        has_pair_above[joint] = joint in kept or has_pair_above[parent]
    return kept


def _as_unit(ratio: float) -> float:
    return 1.0 if 1.0 / _LEAST_UNIT_RATIO < ratio < _LEAST_UNIT_RATIO else ratio


def _between(world: Floats, origin: int, joint: int) -> Floats:
    """`joint` in the space of `origin`, (3, 4, frames). NO_PARENT is the file's own space."""
    start, end = (
        transforms.IDENTITY if j == NO_PARENT else world[:, :, j] for j in (origin, joint)
    )
    return transforms.multiply(transforms.inverse(start), end)


def _converted(track: Track, basis: Floats, unit_ratio: float) -> Floats:
    """The track's values after the change of `basis`. That is linear, so tangents stay valid."""
    if track.property == "scale":
        return track.values * unit_ratio
    if np.array_equal(basis, transforms.IDENTITY):
        return track.values
    values = track.values.T.astype(float)
    if track.property == "rotation":
        return quaternions.multiply(transforms.rotation_of(basis), values).T
    moved = transforms.apply_to_vector(basis, values)
    without_tangents = slice(1, None, 3) if track.interpolation == "CUBICSPLINE" else slice(None)
    moved[:, without_tangents] += basis[:, 3]
    return moved.T
