"""Rotating a limb's bones while its hand or foot stays in place. Angles are (frames,)."""

from collections.abc import Callable

from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose, fade


def unbent(motion: Motion, chain: BoneChain, shares: Floats) -> Motion:
    """Unbend the middle joint. A share of 1 straightens it, and 2 mirrors its bend."""

    def turn(posed: PosedCharacter, points: Floats, share: Floats) -> Pose:
        root, middle = chain.joints
        upper, lower = points[:, 1] - points[:, 0], points[:, 2] - points[:, 1]
        back = vectors.unit(vectors.cross(lower, upper)) * vectors.angle_between(upper, lower)
        pose = posing.turned(posed, posed.pose, middle, back * share)
        line = posed.position(chain.tip, pose) - points[:, 0]
        return posing.swung(pose, root, posed.parent_transform(root), line, upper + lower)

    return _with_end_held(motion, chain, shares, turn)


def swivelled(motion: Motion, chain: BoneChain, radians: Floats) -> Motion:
    """Add to the limb's swivel angle: turn it about the line from root to tip, as a pole does."""

    def turn(posed: PosedCharacter, points: Floats, angle: Floats) -> Pose:
        return posing.turned(
            posed, posed.pose, chain.joints[0], vectors.unit(points[:, -1] - points[:, 0]) * angle
        )

    return _with_end_held(motion, chain, radians, turn)


def rolled(motion: Motion, joint: int, axis: Floats, radians: Floats) -> Motion:
    """Roll a bone about `axis` (3, 1), in its own space, and counter-rotate its children."""
    children = list(motion.skeleton.children[joint])

    def edit(pose: Pose, frames: Frames) -> Pose:
        roll = quaternions.about(axis, radians[frames])
        pose = pose.with_rotation(joint, quaternions.multiply(pose.rotation[:, joint], roll))
        for child in children:
            pose = pose.with_rotation(child, quaternions.relative(roll, pose.rotation[:, child]))
            offset = pose.translation[:, child]
            if (vectors.length(vectors.reject(offset, axis)) > 1e-4 * vectors.length(offset)).any():
                pose = pose.with_translation(child, quaternions.unrotate(roll, offset))
        return pose

    return motion.edited(edit)


def _with_end_held(
    motion: Motion,
    chain: BoneChain,
    amounts: Floats,
    turn: Callable[[PosedCharacter, Floats, Floats], Pose],
) -> Motion:
    """Apply `turn` where `amounts` is not 0, and restore the hand's or foot's world rotation."""

    def edit(pose: Pose, frames: Frames) -> Pose:
        posed = PosedCharacter(motion.character, pose)
        turned = turn(posed, chain.points(posed.world()), amounts[frames])
        if chain.end is not None and chain.tip_kind == "bone":
            held = transforms.rotation_of(posed.transform(chain.end))
            turned = posing.oriented(posed, turned, chain.end, held)
        return fade(pose, turned, 1.0 * (amounts[frames] != 0.0))

    return motion.edited(edit)
