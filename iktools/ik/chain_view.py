"""A chain of bones in a pose, as the rigid chain that solvers work on."""

from dataclasses import dataclass

import numpy as np

from iktools.ik.chain import Chain
from iktools.ik.limits import Limit
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Bools, Floats, spread
from iktools.rig.chains import BoneChain
from iktools.rig.kinematics import half_turn_of, transforms_along
from iktools.rig.pose import Pose

_EVEN_SCALE = 1e-5


@dataclass(frozen=True, eq=False)
class ChainView:
    """A posed chain in solver space: that of the root's parent, so scales above cannot shear it."""

    chain: Chain
    points: Floats  # (3, joints + 1, frames), in solver space
    to_world: Floats  # (3, 4, frames)
    from_world: Floats
    root_scale: Floats  # (frames,): the world scale of the root bone
    sheared: Bools  # (frames,): an uneven scale inside the chain makes this view a first guess

    @property
    def root(self) -> Floats:
        return self.to_world[:, 3]

    def local(self, world_point: Floats) -> Floats:
        return transforms.apply_to_vector(self.from_world, world_point - self.root)

    def world(self, points: Floats) -> Floats:
        """Solver-space `points` (3, count, frames) in the world."""
        return transforms.apply_to_point(self.to_world[:, :, None], points)

    def largest_stretch(self) -> Floats:
        """(frames,): no length grows by more than this on its way to the world."""
        axes = self.to_world[:, :3]
        products = np.abs(np.einsum("ijf,ikf->jkf", axes, axes))
        stretch: Floats = np.sqrt(products.sum(axis=0).max(axis=0))
        return stretch


def view_chain(
    posed: PosedCharacter, pose: Pose, bones: BoneChain, limits: tuple[Limit, ...]
) -> ChainView:
    skeleton, joints = posed.skeleton, list(bones.joints)
    path = skeleton.path(joints[0], bones.tip.joint)
    step_of = {joint: step for step, joint in enumerate(path)}
    root_offset = pose.translation[:, joints[0]]
    above = posed.parent_transform(joints[0], pose)
    to_world = above.copy()
    to_world[:, 3] = transforms.apply_to_point(above, root_offset)

    at_root = spread(transforms.IDENTITY, pose.frames).copy()
    at_root[:, 3] = -root_offset
    along = transforms_along(pose, path, at_root)
    corners = [along[step_of[joint]][:, 3] for joint in joints]
    points = np.stack([*corners, bones.tip.position(along[-1])], axis=1)

    scales = pose.scale[:, path if bones.tip.is_virtual else path[:-1]]
    sizes = np.abs(scales)
    sheared = (sizes.max(axis=0) > sizes.min(axis=0) * (1.0 + _EVEN_SCALE)).any(axis=0)
    rest = skeleton.rest.rotation[:, joints]
    turns = quaternions.relative(rest, pose.rotation[:, joints])
    chain = Chain(_bases(pose, path, joints, rest), turns, points[:, 1:], limits)
    offsets = quaternions.unrotate(chain.frames(), points[:, 1:] - points[:, :-1])
    root_scale = transforms.mean_scale(above) * np.cbrt(sizes[:, 0].prod(axis=0))
    chain = Chain(chain.bases, turns, offsets, limits)
    return ChainView(chain, points, to_world, transforms.inverse(to_world), root_scale, sheared)


def with_turns(
    posed: PosedCharacter, pose: Pose, bones: BoneChain, turns: Floats, frames: Bools
) -> Pose:
    """`pose` with the chain at `turns` in `frames`, and untouched in the others."""
    joints = list(bones.joints)
    rotations = quaternions.multiply(posed.skeleton.rest.rotation[:, joints], turns)
    return pose.with_rotations(joints, np.where(frames, rotations, pose.rotation[:, joints]))


def _bases(pose: Pose, path: list[int], joints: list[int], rest: Floats) -> Floats:
    """Each joint's rest rotation, after whatever lies fixed between it and the joint before."""
    mirrored = (pose.scale[:, path] < 0.0).any()
    if not mirrored and path[: len(joints)] == joints:
        return rest
    index_of = {joint: index for index, joint in enumerate(joints)}
    bases = np.empty((4, len(joints), pose.frames))
    between = quaternions.IDENTITY
    for joint in path:
        if joint in index_of:
            bases[:, index_of[joint]] = quaternions.multiply(between, rest[:, index_of[joint]])
            between = quaternions.IDENTITY
        else:
            between = quaternions.multiply(between, pose.rotation[:, joint])
        between = quaternions.multiply(between, half_turn_of(pose.scale[:, joint]))
    return bases
