"""Carrying a pose over: each bone turns away from the T-pose, in the world, as its partner does.

Between two builds only the root and the pelvis translate, and bones that hang elsewhere than
anatomy has them, such as a foot that is not below its shin.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from iktools.edits.retarget.pairing import RolePairing
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import Floats, spread
from iktools.rig.chains import marker_at
from iktools.rig.humanoid import Humanoid
from iktools.rig.kinematics import half_turn_of, world_position, world_rotations, world_transform
from iktools.rig.pose import Marker, Pose
from iktools.rig.skeleton import nearest_above


class Puppet:
    """Builds local poses from world rotations relative to the T-pose. Other bones stay at rest."""

    def __init__(self, body: Humanoid, joints: list[int], turns: Floats, space: Floats) -> None:
        """`turns` (4, joints, 1) lead from rest to the T-pose, and `space` from it to the file."""
        self.body, skeleton, rig = body, body.skeleton, body.character.rig
        self.riders = _detached_branches(body)
        rows, turns = {joint: row for row, joint in enumerate(joints)}, turns.copy()
        for rider, leader in self.riders.items():
            if rider not in rows:
                while leader not in rows and leader in body.leaders:
                    leader = body.leaders[leader]
                rows[rider], turns[:, rider] = rows[leader], turns[:, leader]
        led = nearest_above(skeleton, rows)
        self._joints, self._rows = list(rows), np.array(list(rows.values()))
        anchors = [led[skeleton.parents[joint]] for joint in rows]
        self._anchors = np.array([rows.get(anchor, -1) for anchor in anchors])
        # The last column is for NO_PARENT.
        turns = np.hstack((turns, quaternions.inverse(space)[:, None]))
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
        self._seats = {it: marker_at(rig, on, body.rest[:, it]) for it, on in self.riders.items()}

    def posed(self, turns: Floats, centre: Floats, places: Mapping[int, Floats] = {}) -> Pose:
        """`centre` (3, frames) is for the middle of the thighs, and `places` for other joints."""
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
        pelvis = self.body.pelvis[0]
        above = [it for it in self.body.skeleton.lineage(pelvis)[:-1] if it in places]
        seated = (it for it in self._seats if it not in places)
        for joint in dict.fromkeys((*above, pelvis, *seated, *sorted(places))):
            if joint in places:
                self._place(pose, joint, Marker(joint), places[joint])
            elif joint == pelvis:
                self._place(pose, joint, self._centre, centre)
            else:
                self._place(pose, joint, Marker(joint), self._position(pose, self._seats[joint]))
        return pose

    def attached(self, pose: Pose, before: Pose) -> Pose:
        """`pose`, with detached branches moved as their anatomical parents have since `before`."""
        pose = replace(pose, translation=pose.translation.copy())
        for rider, seat in self._seats.items():
            gap = self._position(before, Marker(rider)) - self._position(before, seat)
            self._place(pose, rider, Marker(rider), self._position(pose, seat) + gap)
        return pose

    def _position(self, pose: Pose, marker: Marker) -> Floats:
        return world_position(self.body.skeleton, pose, marker)

    def _place(self, pose: Pose, joint: int, marker: Marker, place: Floats) -> None:
        """Move `joint`, so that the `marker` that it carries is at `place`."""
        skeleton = self.body.skeleton
        above = world_transform(skeleton, pose, skeleton.parents[joint])
        shift = place - self._position(pose, marker)
        pose.translation[:, joint] += transforms.apply_to_vector(transforms.inverse(above), shift)


def _detached_branches(body: Humanoid) -> dict[int, int]:
    """The top of each detached branch, such as a foot on the root, and its anatomical parent."""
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


def source_turns(pairing: RolePairing, joints: list[int], pose: Pose, space: Floats) -> Floats:
    """(4, joints, frames) from the T-pose and in its axes, for those `joints` of the target."""
    links = [pairing.links[joint] for joint in joints]
    blended = [row for row, link in enumerate(links) if link.share]
    wanted = [link.first for link in links] + [links[row].second for row in blended]
    source, (column, ways) = pairing.source, pairing.trunks[0]
    wanted += column
    turns = world_rotations(source.body.skeleton, pose, wanted, quaternions.inverse(space))
    back = quaternions.inverse(source.rotations[:, wanted])
    for part in batches.cached_rows(len(wanted), pose.frames):
        turns[:, part] = quaternions.multiply(turns[:, part], back[:, part])
    if blended:
        shares = np.array([[links[row].share] for row in blended])
        start, end = turns[:, blended], turns[:, len(links) : -len(column)]
        end = end * np.copysign(1.0, vectors.dot(start, end))
        turns[:, blended] = quaternions.normalise(start + (end - start) * shares)
    if pairing.target.body.spine and not pairing.is_same_build:
        trunk = quaternions.rotate(turns[:, -len(column) :], ways).sum(axis=1)
        _lean(turns, [joints.index(it) for it in pairing.trunks[1][0]], pairing.trunks[1][1], trunk)
    return turns[:, : len(links)]


def _lean(turns: Floats, rows: list[int], ways: Floats, trunk: Floats) -> None:
    """Turn the spine as a whole, so that the line from the thighs to the neck lies along `trunk`.

    The same turns give another lean where the bones divide the trunk differently: a capture's
    chest may have no length at all, and a game rig's may be half of its back.
    """
    made = quaternions.rotate(turns[:, rows], ways)
    wanted = vectors.unit(trunk) * vectors.length(made.sum(axis=1)) - made[:, 0]
    turn = quaternions.between(made[:, 1:].sum(axis=1), wanted)
    turns[:, rows[1:]] = quaternions.multiply(turn[:, None], turns[:, rows[1:]])
