"""A person of 175 cm in a T-pose, authored in centimetres. Each bone's y axis runs along it."""

import numpy as np

from . import humanoid_clips
from .figure import Bone, Figure
from .shapes import Paint, Part, Point, Ring, ball, mirrored, tube

UPPER_ARM, FOREARM, THIGH, SHIN = 32.0, 29.0, 43.0, 42.0
_HALF_BEND = np.radians(2.0)  # elbows and knees rest at 4°, which tells an engine how they bend
_ALONG, _OUT = np.cos(_HALF_BEND), np.sin(_HALF_BEND)

_SHOULDER = np.array((18.0, 143.0, 0.0))
_ELBOW = _SHOULDER + UPPER_ARM * np.array((_ALONG, 0, -_OUT))
_WRIST = _ELBOW + FOREARM * np.array((_ALONG, 0, _OUT))
_ANKLE = np.array((9.0, 8.0, 0.0))
_KNEE = _ANKLE + SHIN * np.array((0, _ALONG, _OUT))
_HIP = _KNEE + THIGH * np.array((0, _ALONG, -_OUT))
_BALL = np.array((9.0, 2.5, 13.0))

_SKIN, _HAIR = Paint("Skin", "d9a27e"), Paint("Hair", "3d2a20")
_SHIRT, _TROUSERS = Paint("Shirt", "2f9c95"), Paint("Trousers", "39466b")
_SHOES, _LIPS = Paint("Shoes", "efe9dd"), Paint("Lips", "9c5147")


def humanoid() -> Figure:
    bones = [*_trunk_bones(), *_side_bones("Left", 1.0), *_side_bones("Right", -1.0)]
    left = [*_arm(), *_leg(), *_side_of_face()]
    parts = [*_trunk(), *_head(), *left, *(mirrored(part, "Left", "Right") for part in left)]
    clips = [humanoid_clips.idle(bones), humanoid_clips.crouch(bones), humanoid_clips.walk(bones)]
    return Figure(bones, parts, clips, skinned=True, unit=0.01, prefix="mixamorig:")


def _trunk_bones() -> list[Bone]:
    names = ["Hips", "Spine", "Spine1", "Spine2", "Neck", "Head", "HeadTop_End"]
    heights = [98, 108, 120, 132, 148, 156, 175]
    rows = zip(names, [None, *names[:-1]], heights, strict=True)
    return [Bone(name, parent, (0, height, 0)) for name, parent, height in rows]


def _side_bones(side: str, sign: float) -> list[Bone]:
    def bone(name: str, parent: str, start: Point, end: Point) -> Bone:
        start, end = np.array((start, end)) * (sign, 1, 1)
        return Bone(side + name, parent, start, end - start)

    toe_tip = np.add(_BALL, (0, 0, 7))
    return [
        bone("Shoulder", "Spine2", (5, 143, 0), _SHOULDER),
        bone("Arm", f"{side}Shoulder", _SHOULDER, _ELBOW),
        bone("ForeArm", f"{side}Arm", _ELBOW, _WRIST),
        bone("Hand", f"{side}ForeArm", _WRIST, 2 * _WRIST - _ELBOW),
        bone("UpLeg", "Hips", _HIP, _KNEE),
        bone("Leg", f"{side}UpLeg", _KNEE, _ANKLE),
        bone("Foot", f"{side}Leg", _ANKLE, _BALL),
        bone("ToeBase", f"{side}Foot", _BALL, toe_tip),
        bone("Toe_End", f"{side}ToeBase", toe_tip, 2 * toe_tip - _BALL),
    ]


def _trunk() -> list[Part]:
    pelvis = [
        Ring("Hips", (0, 84, 0), 5, 5),
        Ring("Hips", (0, 88, -0.5), 14, 9.5),
        Ring("Hips", (0, 95, -0.5), 16.5, 10.8),
        Ring("Hips", (0, 103, 0), 14.5, 9.5),
    ]
    shirt = [
        Ring("Hips", (0, 100, 0), 16.4, 11),
        Ring("Hips+Spine", (0, 108, 0), 15, 10.4),
        Ring("Spine+Spine1", (0, 120, 0.4), 15.4, 10.8),
        Ring("Spine1+Spine2", (0, 131, 0.8), 17, 11.6),
        Ring("Spine2", (0, 140, 0.2), 18, 10.2),
        Ring("Spine2", (0, 146, -0.4), 16.5, 7.5),
        Ring("Spine2", (0, 150, -0.5), 6.5, 5.8),
    ]
    neck = [
        Ring("Spine2", (0, 147, -0.5), 5.2, 5.2),
        Ring("Neck", (0, 152, -0.2), 4.7, 4.8),
        Ring("Head", (0, 158, 0), 4.8, 5),
    ]
    return [
        tube(_TROUSERS, pelvis, along=(0, 1, 0), sides=16),
        tube(_SHIRT, shirt, along=(0, 1, 0), sides=16, squareness=0.15),
        tube(_SKIN, neck),
    ]


def _head() -> list[Part]:
    smile = [
        Ring("Head", (x, 157.6 + 0.12 * x * x, 9 - 0.09 * x * x), 0.4, 0.5) for x in range(-2, 3)
    ]
    return [
        ball(_SKIN, "Head", (0, 163, 1.2), (8, 11, 9.2), sides=16),
        ball(_HAIR, "Head", (0, 166.4, -0.6), (8.7, 8.8, 9.9), sides=16),
        ball(_SKIN, "Head", (0, 161.5, 10.2), (1.3, 2, 1.7), sides=8),
        tube(_LIPS, smile, across=(0, 1, 0), sides=6),
    ]


def _side_of_face() -> list[Part]:
    return [
        ball(_HAIR, "Head", (3.2, 164.2, 9.2), (0.95, 1.15, 0.8), sides=8),
        ball(_SKIN, "Head", (8, 162.5, 0.8), (1.1, 2.4, 1.6), sides=8),
    ]


def _arm() -> list[Part]:
    def ring(bone: str, joint: Point, outwards: float, thick: float, broad: float) -> Ring:
        return Ring(bone, np.add(joint, (outwards, 0, 0)), thick, broad)

    sleeve = [ring("LeftArm", _SHOULDER, 0, 5.6, 5.8), ring("LeftArm", _SHOULDER, 16, 5, 5.3)]
    arm = [
        ring("LeftArm", _SHOULDER, 14, 4.4, 4.4),
        ring("LeftArm", _ELBOW, -5, 3.9, 3.9),
        ring("LeftArm+LeftForeArm", _ELBOW, 0, 3.8, 3.9),
        ring("LeftForeArm", _ELBOW, 6, 3.9, 4),
        ring("LeftForeArm", _WRIST, -3, 2.3, 2.8),
        ring("LeftForeArm+LeftHand", _WRIST, 0, 2.1, 2.7),
        ring("LeftHand", _WRIST, 4, 1.9, 4.1),
        ring("LeftHand", _WRIST, 9.5, 1.3, 4.2),
    ]
    digits = [
        [(8, 0, z), (12.5, -0.3, z * 1.05), (length, -2, z * 1.08)]
        for z, length in ((-3, 15), (-1, 16.6), (1, 17.2), (3, 16.4))
    ]
    digits.append([(2, -0.3, 1.8), (5.5, -1.2, 5), (9.5, -2, 6.4)])
    fingers = [
        [Ring("LeftHand", _WRIST + at, r, r) for at, r in zip(path, (1.2, 1.1, 0.8), strict=True)]
        for path in digits
    ]
    return [
        ball(_SHIRT, "LeftShoulder+LeftArm", _SHOULDER, (6.2, 6.2, 6.2)),
        tube(_SHIRT, sleeve, across=(0, 1, 0)),
        tube(_SKIN, arm, across=(0, 1, 0)),
        *(tube(_SKIN, finger, across=(0, 1, 0), sides=6) for finger in fingers),
    ]


def _leg() -> list[Part]:
    def ring(bone: str, joint: Point, up: float, radius: float) -> Ring:
        return Ring(bone, np.add(joint, (0, up, 0)), radius, radius * 1.06)

    def shoe_ring(bone: str, z: float, width: float, height: float) -> Ring:
        return Ring(bone, (_ANKLE[0], height / 2, z), width, height / 2)

    trousers = [
        ring("LeftLeg+LeftFoot", _ANKLE, 0, 3.9),
        ring("LeftLeg", _ANKLE, 6, 4.4),
        ring("LeftLeg", _KNEE, -13, 5.9),
        ring("LeftLeg", _KNEE, -6, 5.7),
        ring("LeftUpLeg+LeftLeg", _KNEE, 0, 5.9),
        ring("LeftUpLeg", _KNEE, 7, 6.3),
        ring("LeftUpLeg", _HIP, -12, 8.1),
        ring("LeftUpLeg", _HIP, 0, 8),
    ]
    shoe = [
        shoe_ring("LeftFoot", -humanoid_clips.HEEL, 3, 7),
        shoe_ring("LeftFoot", -3.5, 4.2, 9.5),
        shoe_ring("LeftFoot", 3, 4.4, 9.5),
        shoe_ring("LeftFoot", 9, 4.8, 6.4),
        shoe_ring("LeftFoot+LeftToeBase", _BALL[2], 5, 5.2),
        shoe_ring("LeftToeBase", 17.5, 4.3, 4.4),
        shoe_ring("LeftToeBase", 20, 2.4, 2.8),
    ]
    return [
        tube(_TROUSERS, trousers),
        ball(_TROUSERS, "LeftUpLeg", _HIP, (8, 8, 8.5)),
        ball(_TROUSERS, "LeftLeg", _KNEE, (5.7, 5.9, 5.9)),
        tube(_SHOES, shoe, along=(0, 0, 1), squareness=0.45),
    ]
