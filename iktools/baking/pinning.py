"""`--lock-feet`: taking the slide out of each contact. Everything is in the model's own space.

Unlike an IKRig's lock this sees the whole clip, so it can centre each foot on its slide, lower
the pelvis ahead of need, and carry a correction round the seam of a loop.
"""

from dataclasses import dataclass, replace

import numpy as np

from iktools.baking.easing import envelope
from iktools.baking.shifts import clock_of, foot_shifts
from iktools.baking.takes import in_parts
from iktools.feet.planted import FootTracks, Planting, find_planting, track_feet
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import segment_lengths
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.legs import humanoid_legs, pelvis_joints
from iktools.rig.pose import Pose
from iktools.scene import posing
from iktools.scene.model import Entity, Scene
from iktools.scene.reaching import free_reacher, reach_for
from iktools.scene.stage import Actor, Playback

# Lengths are shares of the leg's.
_STRAIGHTEST = 0.99  # any straighter, a knee snaps: the last 1% of reach is 16° of bend
_MOST_DROP = 0.25
_SETTLED = 0.002
_SAME_PLACE = 0.01
_DROP_SECONDS = 0.25
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Pinned:
    pose: Pose
    pelvis_drop: float  # the deepest
    falls_short: bool = False  # somewhere a leg cannot reach, even so


def planting_of(character: Character, pose: Pose, times: Floats) -> Planting | None:
    """What `check` sees in the clip; None for a rig with no legs."""
    if not (feet := humanoid_legs(character)):
        return None
    skeleton = character.skeleton
    tracks: list[FootTracks] = [
        track_feet(feet, world_transforms(skeleton, some)) for _, some in in_parts(skeleton, pose)
    ]
    whole = batches.concatenate(tracks, [part.hips.shape[-1] for part in tracks])
    return find_planting(whole, times, character.body.up)


def pin_feet(character: Character, pose: Pose, times: Floats, planting: Planting) -> Pinned:
    """Where the legs hold still, as they do past a clip's end, the correction waits with them."""
    feet = humanoid_legs(character)
    ends = [joint for foot in feet for joint in (*foot.bones.bones, foot.toe.joint)]
    ends += pelvis_joints(character, [foot.bones for foot in feet])
    joints = sorted({above for joint in ends for above in character.skeleton.lineage(joint)})
    moves = np.diff(pose.transforms(joints)).any(axis=(0, 1, 2))
    if moves.all():
        return _pin_in_rounds(character, pose, times, planting)
    moving = batches.take(pose, np.flatnonzero(np.append(True, moves)))
    unpaused = np.append(0.0, np.diff(times)[moves].cumsum())
    pinned = _pin_in_rounds(
        character, moving, unpaused, planting_of(character, moving, unpaused) or planting
    )
    held = batches.take(pinned.pose, np.append(0, moves.cumsum())).held_for(pose.frames)
    in_legs = np.isin(np.arange(len(character.skeleton)), joints)[:, None]
    translation = np.where(in_legs, held.translation, pose.translation)
    rotation = np.where(in_legs, held.rotation, pose.rotation)
    return replace(pinned, pose=Pose(translation, rotation, pose.scale))


def _pin_in_rounds(character: Character, pose: Pose, times: Floats, planting: Planting) -> Pinned:
    """Moving a foot can change which frames count as planted, so it looks again, a few times."""
    legs = _Legs(character, pose, times, planting)
    shifts, seen, best = np.zeros_like(planting.drift), planting, Pinned(pose, 0.0)
    for _ in range(_ROUNDS):
        shifts = shifts + foot_shifts(seen, legs.clock, legs.ends_as_it_starts)
        pinned, slid = legs.shifted(shifts), _total_slide(seen)
        seen = planting_of(character, pinned.pose, times) or seen
        if _total_slide(seen) >= slid:
            break
        best = pinned
        if seen.slide <= _SETTLED * planting.leg_length:
            break
    return best


def _total_slide(planting: Planting) -> float:
    return sum(contact.slide for contact in planting.contacts)


class _Legs:
    """The legs of one clip, which can be solved again with their feet elsewhere."""

    def __init__(self, character: Character, pose: Pose, times: Floats, planting: Planting) -> None:
        self._character, self._pose, self._footing = character, pose, planting
        self._chains = [foot.bones for foot in humanoid_legs(character)]
        self._pelvis = pelvis_joints(character, self._chains)
        parts = []
        for _, some in in_parts(character.skeleton, pose):
            world = world_transforms(character.skeleton, some)
            parts.append(np.stack([chain.points(world) for chain in self._chains], axis=2))
        points = np.concatenate(parts, axis=-1)
        self._hips, self._tips = points[:, 0], points[:, -1]
        self._longest = np.maximum(
            vectors.length(self._tips - self._hips),
            _STRAIGHTEST * segment_lengths(points).sum(axis=0),
        )
        self.clock = clock_of(self._tips - self._hips, times, planting)
        seams = vectors.length(self._tips[..., -1] - self._tips[..., 0])
        self.ends_as_it_starts: list[bool] = (seams <= _SAME_PLACE * planting.leg_length).tolist()

    def shifted(self, shifts: Floats) -> Pinned:
        """The clip with each foot moved by `shifts` (3, feet, frames), as far as it can reach."""
        drop = self._drop(self._tips + shifts)
        sink = -self._footing.up * drop
        hips = self._hips + sink[:, None]
        goals = hips + vectors.cap(self._tips + shifts - hips, self._longest)
        parts = [
            self._solved(some, sink[..., part], goals[..., part])
            for part, some in in_parts(self._character.skeleton, self._pose)
        ]
        pose = batches.concatenate(parts, [part.frames for part in parts])
        missed = vectors.length(self._tips + shifts - goals).max() / self._footing.leg_length
        return Pinned(pose, float(drop.max()), bool(missed > _SAME_PLACE))

    def _drop(self, goals: Floats) -> Floats:
        """(frames,): how far the pelvis sinks so that no leg over-reaches."""
        planting, spans = self._footing, goals - self._hips
        below = -vectors.dot(spans, planting.up[:, None])
        room = self._longest**2 - (vectors.dot(spans, spans) - below**2)
        needed = (below - np.sqrt(np.maximum(room, 0.0))).max(axis=0) / planting.leg_length
        needed = np.where(needed > 1e-6, np.minimum(needed, _MOST_DROP), 0.0)
        return envelope(needed * planting.leg_length, _DROP_SECONDS, self.clock)

    def _solved(self, pose: Pose, sink: Floats, goals: Floats) -> Pose:
        actor, every_frame = _actor_in(self._character, pose), np.ones(pose.frames, dtype=bool)
        for joint in self._pelvis:
            pose = posing.moved_by(actor, pose, joint, sink)
        for leg, chain in enumerate(self._chains):
            reacher = free_reacher(self._character, chain)
            pose = reach_for(actor, pose, reacher, goals[:, leg], None, every_frame).pose
            pose = posing.with_end_carried(actor, chain, actor.pose, pose)
            if chain.end is not None:
                as_animated = transforms.rotation_of(actor.transform(chain.end))
                pose = posing.oriented(actor, pose, chain.end, as_animated)
        return pose


def _actor_in(character: Character, pose: Pose) -> Actor:
    """The character alone at the origin, in the frames of `pose`."""
    scene = Scene((Entity("", character=character, captured=pose),))
    return Playback(scene).at(np.zeros(pose.frames)).actor("")
