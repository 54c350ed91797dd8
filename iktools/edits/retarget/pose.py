"""Carrying a pose over: each bone turns away from the T-pose, in the world, as its partner does.

Only the root and the pelvis translate, and bones that hang elsewhere than anatomy has them, such
as a foot that is not below its shin.
"""

from dataclasses import replace

import numpy as np

from iktools.edits.retarget.pairing import Pairing
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import Floats, spread
from iktools.rig.chains import marker_at
from iktools.rig.humanoid import Humanoid
from iktools.rig.kinematics import half_turn_of, world_position, world_rotations, world_transform
from iktools.rig.pose import Marker, Pose
from iktools.rig.skeleton import nearest_above


class Puppet:
    """A body that is posed by turns from its T-pose. The bones not among `joints` stay at rest."""

    def __init__(self, body: Humanoid, joints: list[int], turns: Floats, stage: Floats) -> None:
        """`turns` (4, joints, 1) lead from rest to the T-pose, and `stage` from it to the file."""
        self.body, skeleton, rig = body, body.skeleton, body.character.rig
        self._riders = _riders(body)
        rows, turns = {joint: row for row, joint in enumerate(joints)}, turns.copy()
        for rider, leader in self._riders.items():
            if rider not in rows:
                while leader not in rows and leader in body.leaders:
                    leader = body.leaders[leader]
                rows[rider], turns[:, rider] = rows[leader], turns[:, leader]
        led = nearest_above(skeleton, rows)
        self._joints, self._rows = list(rows), np.array(list(rows.values()))
        anchors = [led[skeleton.parents[joint]] for joint in rows]
        self._anchors = np.array([rows.get(anchor, -1) for anchor in anchors])
        # The last column is for NO_PARENT.
        turns = np.hstack((turns, quaternions.inverse(stage)[:, None]))
        rest = np.hstack((world_rotations(skeleton, skeleton.rest), quaternions.IDENTITY[:, None]))
        parents = [skeleton.parents[joint] for joint in rows]
        self._before = quaternions.inverse(
            quaternions.multiply(turns[:, anchors], rest[:, parents])
        )
        own = quaternions.multiply(turns[:, self._joints], rest[:, self._joints])
        self._after = quaternions.multiply(own, half_turn_of(skeleton.rest.scale[:, self._joints]))
        thighs = body.both("upleg")
        carrier = body.leaders[thighs[0]] if thighs else body.hips
        self._centre = marker_at(rig, carrier, body.centre(body.rest))
        self._seats = {it: marker_at(rig, on, body.rest[:, it]) for it, on in self._riders.items()}

    def posed(self, turns: Floats, centre: Floats, root: tuple[int, Floats] | None = None) -> Pose:
        """`centre` (3, frames) is for the middle of the thighs. `root` is a joint and its place."""
        rest, frames = self.body.skeleton.rest, turns.shape[-1]
        turns = np.hstack((turns, spread(quaternions.IDENTITY[:, None], frames)))
        pose = Pose(
            rest.translation.repeat(frames, -1),
            rest.rotation.repeat(frames, -1),
            spread(rest.scale, frames),
        )
        for part in batches.cached_rows(len(self._joints), frames):
            turn = quaternions.relative(turns[:, self._anchors[part]], turns[:, self._rows[part]])
            local = quaternions.multiply(self._before[:, part], turn)
            pose.rotation[:, self._joints[part]] = quaternions.multiply(local, self._after[:, part])
        if root:
            self._place(pose, root[0], Marker(root[0]), root[1])
        self._place(pose, self.body.pelvis[0], self._centre, centre)
        return self._with_riders_placed(pose)

    @property
    def has_riders(self) -> bool:
        return bool(self._riders)

    def attached(self, pose: Pose) -> Pose:
        """`pose`, with the loose branches put back on their leaders after IK has moved those."""
        return self._with_riders_placed(replace(pose, translation=pose.translation.copy()))

    def _with_riders_placed(self, pose: Pose) -> Pose:
        for rider, seat in self._seats.items():
            place = world_position(self.body.skeleton, pose, seat, transforms.IDENTITY)
            self._place(pose, rider, Marker(rider), place)
        return pose

    def _place(self, pose: Pose, joint: int, marker: Marker, place: Floats) -> None:
        """Move `joint`, so that the `marker` that it carries is at `place`."""
        skeleton = self.body.skeleton
        above = world_transform(skeleton, pose, skeleton.parents[joint], transforms.IDENTITY)
        shift = place - world_position(skeleton, pose, marker, transforms.IDENTITY)
        pose.translation[:, joint] += transforms.apply_to_vector(transforms.inverse(above), shift)


def _riders(body: Humanoid) -> dict[int, int]:
    """The top of each branch that does not hang from its leader, and that leader."""
    skeleton, riders = body.skeleton, {}
    loose = {it: on for it, on in body.leaders.items() if not skeleton.is_below(it, on)}
    for joint, leader in loose.items():
        strangers = (
            it for it, on in loose.items() if on != leader and not skeleton.is_below(it, joint)
        )
        shared = {
            it for other in (leader, *body.pelvis, *strangers) for it in skeleton.lineage(other)
        }
        own = (it for it in skeleton.lineage(joint) if it not in shared and it not in body.leaders)
        riders[next(filter(skeleton.is_bone.__getitem__, own), joint)] = leader
    return riders


def source_turns(pairing: Pairing, joints: list[int], pose: Pose, stage: Floats) -> Floats:
    """(4, joints, frames) from the T-pose and in its axes, for those `joints` of the target."""
    links = [pairing.links[joint] for joint in joints]
    blended = [row for row, link in enumerate(links) if link.share]
    wanted = [link.first for link in links] + [links[row].second for row in blended]
    source = pairing.source
    turns = world_rotations(source.body.skeleton, pose, wanted, quaternions.inverse(stage))
    back = quaternions.inverse(source.rotations[:, wanted])
    for part in batches.cached_rows(len(wanted), pose.frames):
        turns[:, part] = quaternions.multiply(turns[:, part], back[:, part])
    if blended:
        shares = np.array([[links[row].share] for row in blended])
        start, end = turns[:, blended], turns[:, len(links) :]
        end = end * np.copysign(1.0, vectors.dot(start, end))
        turns[:, blended] = quaternions.normalise(start + (end - start) * shares)
    return turns[:, : len(links)]
