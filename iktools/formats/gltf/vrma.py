"""A new VRM animation from any humanoid: its VRM bones in a T-pose, with no rest rotations."""

from collections.abc import Sequence

import numpy as np

from iktools.errors import InputError, listed
from iktools.formats.gltf.draft import Draft
from iktools.formats.gltf.keying import AnimationWriter
from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import Floats, spread
from iktools.rig.humanoid import Humanoid
from iktools.rig.humanoid_names import ROLE_OF_HUMANOID_BONE
from iktools.rig.kinematics import world_rotations, world_transforms
from iktools.rig.limbs import LIMB_ROLES
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from iktools.rig.t_pose import TPose

_EXTENSION = "VRMC_vrm_animation"
_REQUIRED = ("hips", "spine", "head", *(role for roles in LIMB_ROLES.values() for role in roles))
_BONES = {bone: role for bone, role in ROLE_OF_HUMANOID_BONE.items() if "Eye" not in bone}


def draft_of(motions: Sequence[Motion], generator: str) -> Draft:
    """The motions are of one character. Eyes are left out, as the format moves them by gaze."""
    if missing := [role for role in _REQUIRED if role not in motions[0].character.role_joints]:
        raise InputError(f"a .vrma needs bones for {listed(missing, 'and')}. Write a .glb instead.")
    figure = _Figure(TPose(Humanoid.neutral(motions[0].character)))
    bones = {bone: {"node": node} for node, bone in enumerate(figure.joints)}
    draft = Draft(
        {
            "asset": {"version": "2.0", "generator": generator},
            "extensionsUsed": [_EXTENSION],
            "extensions": {_EXTENSION: {"specVersion": "1.0", "humanoid": {"humanBones": bones}}},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
        }
    )
    for node, bone in enumerate(figure.joints):
        children = [it for it, parent in enumerate(figure.parents) if it and parent == node]
        item = {"name": bone, "translation": figure.offsets[:, node].tolist()}
        draft.append("nodes", item | {"children": children} if children else item)
    for motion in motions:
        writer, (place, turns) = AnimationWriter(draft, motion.name), figure.keys(motion)
        channels = [(node, "rotation", turn) for node, turn in enumerate(turns.swapaxes(0, 1))]
        for node, path, values in [(0, "translation", place), *channels]:
            sampler = writer.sampler(motion.times, values.T.astype(np.float32), "LINEAR")
            writer.add_channel({"target": {"node": node, "path": path}}, sampler)
        draft.append("animations", writer.json)
    return draft


class _Figure:
    """The nodes of the file. The first is the hips, which stand as their own parent."""

    def __init__(self, t_pose: TPose) -> None:
        self._t_pose, body = t_pose, t_pose.body
        self.joints = {bone: body.roles[it] for bone, it in _BONES.items() if it in body.roles}
        self._joints = list(self.joints.values())
        self.parents = [0, *map(self._node_above, self._joints[1:])]
        points, ankles = t_pose.points[:, self._joints, 0], t_pose.points[1, body.both("foot")]
        self.offsets = points - points[:, self.parents]
        self.offsets[:, 0] = points[:, 0] + vectors.UP[:, 0] * (t_pose.ankle_height - ankles.min())
        rest_ankles = vectors.dot(body.rest[:, body.both("foot"), 0], body.character.body.up)
        self._floor = rest_ankles.min() - t_pose.ankle_height if t_pose.rests_neutral else 0.0

    def keys(self, motion: Motion) -> tuple[Floats, Floats]:
        """The hips' place (3, frames), and each node's rotation (4, nodes, frames)."""
        axes = self._axes(motion)
        parts = ((self._keys(pose, axes), pose.frames) for _, pose in motion.chunks())
        place, turns = batches.gather(parts, len(motion.times))
        turns = quaternions.unroll(quaternions.normalise(turns))
        return spread(place, len(motion.times)), spread(turns, len(motion.times))

    def _keys(self, pose: Pose, axes: Floats) -> tuple[Floats, Floats]:
        t_pose, body = self._t_pose, self._t_pose.body
        world = quaternions.relative(
            axes[:, None], world_rotations(body.skeleton, pose, self._joints)
        )
        turns = quaternions.multiply(world, quaternions.inverse(t_pose.rotations[:, self._joints]))
        local = quaternions.relative(turns[:, self.parents], turns)
        local[:, 0] = turns[:, 0]
        centre = quaternions.unrotate(
            axes, body.centre(world_transforms(body.skeleton, pose)[:, 3])
        )
        hips = quaternions.rotate(turns[:, 0], t_pose.points[:, body.hips])
        return centre + hips - vectors.UP * self._floor, local

    def _axes(self, motion: Motion) -> Floats:
        """From the T-pose's to the file's. Clips often stand up a body that lies down at rest."""
        body, facing = self._t_pose.body, self._t_pose.facing
        points, up = motion.world(slice(1))[:, 3], body.character.body.up
        trunk = points[:, body.roles["head"]] - points[:, body.hips]
        is_stood_up = trunk[1, 0] > vectors.dot(trunk, up)[0]
        turn = quaternions.between(up, vectors.UP if is_stood_up else up)
        return quaternions.multiply(turn, facing)

    def _node_above(self, joint: int) -> int:
        above = self._t_pose.body.leaders.get(joint, self._joints[0])
        return self._joints.index(above) if above in self._joints else self._node_above(above)
