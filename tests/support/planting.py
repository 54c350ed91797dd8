"""Faults, planted into sound clips. Each function gives the faulty motion."""

from dataclasses import replace

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured
from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, transforms, vectors
from iktools.rig.kinematics import world_transforms
from iktools.rig.motion import Motion


def bump(motion, width=0.5):
    """(frames,): 1 in the middle of the clip, and eased to 0 over that share of it."""
    phase = np.linspace(-1.0, 1.0, len(motion.times)) / width
    return np.cos(0.5 * np.pi * np.clip(phase, -1.0, 1.0)) ** 2 * (np.abs(phase) < 1.0)


def turn(motion, role, degrees, axis=(1.0, 0.0, 0.0)):
    """`degrees` (frames,) about an axis of the bone's own."""
    joint = motion.character.role_joints[role]
    turns = quaternions.about(np.reshape(axis, (3, 1)), np.radians(degrees))
    return motion.edited(
        lambda pose, frames: pose.with_rotation(
            joint, quaternions.multiply(pose.rotation[:, joint], turns[:, frames])
        )
    )


def pop(motion, role="leftarm", degrees=50.0, keys=1):
    first, frames = len(motion.times) // 2, np.arange(len(motion.times))
    return turn(motion, role, degrees * ((frames >= first) & (frames < first + keys)))


def jitter(motion, degrees=0.5, roles=("leftarm", "leftforearm", "rightarm", "spine", "head")):
    joints = [motion.character.role_joints[role] for role in roles]
    noise = np.random.default_rng(1).normal(0.0, degrees, (3, len(joints), len(motion.times)))
    turns = quaternions.from_rotation_vector(np.radians(noise))
    return motion.edited(
        lambda pose, frames: pose.with_rotations(
            joints, quaternions.multiply(pose.rotation[:, joints], turns[..., frames])
        )
    )


def _tops(motion):
    """The hips, or where feet hang elsewhere, the top of everything."""
    character, skeleton = motion.character, motion.skeleton
    feet = [leg.sole.ankle.joint for leg in character.legs]
    body = skeleton.common_ancestor([*character.pelvis_joints(character.legs), *feet])
    return (
        [it for it, parent in enumerate(skeleton.parents) if parent < 0] if body is None else [body]
    )


def shift(motion, legs):
    """The whole body, by `legs` (3, frames) in leg lengths."""
    way = np.broadcast_to(legs, (3, len(motion.times))) * Measured.of(motion).meter.leg_length

    def edit(pose, frames):
        for top in _tops(motion):
            pose = posing.moved_by(
                PosedCharacter(motion.character, pose), pose, top, way[:, frames]
            )
        return pose

    return motion.edited(edit)


def lift(motion, legs):
    return shift(motion, vectors.UP * legs)


def sway(motion):
    """Planted feet slide from side to side."""
    phase = np.linspace(0.0, 2.0 * np.pi, len(motion.times))
    return shift(motion, motion.character.body.left * 0.08 * np.sin(phase))


def face_aside(motion, degrees=60.0):
    """It travels, and all of it is turned about the origin."""
    spin = quaternions.about(vectors.UP, np.radians([degrees]))

    def edit(pose, _):
        posed = PosedCharacter(motion.character, pose)
        for top in _tops(motion):
            place, parent = posed.transform(top)[:, 3], posed.parent_transform(top)
            pose = posing.moved_by(posed, pose, top, quaternions.rotate(spin, place) - place)
            about = quaternions.to_rotation_vector(spin)[:, None]
            pose = posing.turned_by(pose, [top], parent[:, :, None], about)
        return pose

    clip = Measured.of(motion)
    velocity = clip.contacts.ground_velocity / clip.meter.leg_length
    way = motion.character.body.forward * vectors.length(velocity) * motion.times
    return shift(motion, way).edited(edit)


def reverse_knee(motion, degrees=30.0):
    clip, knee = Measured.of(motion), motion.character.role_joints["leftleg"]
    row = [limb.name for limb in clip.meter.limbs].index("leftleg")
    bends = clip.in_frames(clip.readings.bends[row])
    points = motion.measure(motion.character.limb("leftleg").chain.points)
    axes = vectors.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 1])
    to_knee = transforms.inverse(motion.world(slice(None))[:, :, knee])
    axis = vectors.unit(transforms.apply_to_vector(to_knee, axes)[:, [bends.argmax()]])
    return turn(motion, "leftleg", -(np.degrees(bends) + degrees) * bump(motion, 0.9), axis)


def wring(motion, degrees=172.0):
    """The hand, about the forearm."""
    rig, roles = motion.character.rig, motion.character.role_joints
    hand, elbow = (rig.rest_world[:, :, roles[it]] for it in ("lefthand", "leftforearm"))
    axis = transforms.apply_to_vector(transforms.inverse(hand), hand[:, 3] - elbow[:, 3])
    return turn(motion, "lefthand", degrees * bump(motion, 1.0) ** 0.5, vectors.unit(axis))


def open_loop(motion, degrees=20.0):
    return turn(motion, "leftarm", np.linspace(0.0, degrees, len(motion.times)))


def delay(motion, seconds=0.25):
    tracks = [replace(it, times=it.times + seconds) for it in motion.tracks]
    clip = replace(motion.source, duration=motion.times[-1] + seconds, read_tracks=tracks.copy)
    return replace(Motion.of_clip(motion.character, clip), source=motion.source)


def flip_signs(motion):
    track = max(motion.tracks, key=lambda it: (it.property == "rotation", len(it.times)))
    signs = np.where(np.arange(len(track.values)) % 4 == 2, -1.0, 1.0)[:, None]
    flipped = motion.rekeyed([replace(track, values=track.values * signs)])
    return replace(flipped, source=motion.source)


def distance(one, other):
    """The furthest that a bone of one is from its twin in the other, in leg lengths."""
    bones, times = list(one.skeleton.bones), one.times
    a, b = (world_transforms(it.skeleton, it.as_clip().sample(times)) for it in (one, other))
    return vectors.length((a - b)[:, 3, bones]).max() / Measured.of(one).meter.leg_length


FAULTS = {
    "foot-slide": sway,
    "foot-penetration": lambda motion: lift(motion, -0.25),
    "foot-float": lambda motion: lift(motion, 0.25),
    "rotation-pop": pop,
    "jitter": jitter,
    "hyperextension": reverse_knee,
    "loop-seam": open_loop,
    "joint-twist": wring,
    "late-start": delay,
    "sign-flip": flip_signs,
    "root-heading": face_aside,
}
"""How to plant the fault of each rule that has a fixer."""
