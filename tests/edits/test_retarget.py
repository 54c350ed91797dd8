from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools.edits.transfer import transfer
from iktools.errors import InputError
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import column
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.model import Declared
from iktools.rig.motion import Motion
from iktools.rig.roles import MAIN_ROLES
from tests.support.gltf import GltfBuilder

TIMES = np.linspace(0, 1, 7)
LEFT = {
    "UpperArm": ("upperChest", (0.2, 0.1, 0)),
    "LowerArm": ("UpperArm", (0.3, 0, 0)),
    "Hand": ("LowerArm", (0.25, 0, 0)),
    "IndexProximal": ("Hand", (0.08, 0, 0.02)),
    "IndexIntermediate": ("IndexProximal", (0.04, 0, 0)),
    "UpperLeg": ("hips", (0.1, -0.05, 0)),
    "LowerLeg": ("UpperLeg", (0, -0.45, 0)),
    "Foot": ("LowerLeg", (0, -0.42, 0)),
    "Toes": ("Foot", (0, -0.07, 0.12)),
}
T_POSE = {
    "hips": (None, (0, 1, 0)),
    "spine": ("hips", (0, 0.1, 0)),
    "chest": ("spine", (0, 0.2, 0)),
    "upperChest": ("chest", (0, 0, 0)),
    "head": ("upperChest", (0, 0.3, 0)),
} | {
    side + bone: (side + parent if parent in LEFT else parent, (x * sign, y, z))
    for side, sign in (("left", 1), ("right", -1))
    for bone, (parent, (x, y, z)) in LEFT.items()
}
WITHOUT_FINGERS = [bone for bone in T_POSE if "Index" not in bone]
ABOUT_FACE = np.array((-1, 1, -1))[:, None, None]


def random_turns(random, count):
    return quaternions.normalise(random.normal(size=(4, count)))


def body(extension, seed, size=1.0, facing=(0, 0, 0, 1), skip=None, droop=0.0, top=None):
    """The T-pose, with each bone's own axes turned at random. A VRM animation gets a clip."""
    gltf, random = GltfBuilder(), np.random.default_rng(seed)
    nodes, frames = {None: gltf.node("top", **top or {})}, {None: quaternions.IDENTITY}
    for bone, (parent, offset) in T_POSE.items():
        if bone == skip:
            nodes[bone], frames[bone] = nodes[parent], frames[parent]
            continue
        if parent and parent.endswith("Arm"):
            sag = quaternions.about(vectors.Z, np.array([-droop * np.sign(offset[0])]))
            offset = quaternions.rotate(sag, column(offset))[:, 0]
        frames[bone] = random_turns(random, 1)
        in_world = quaternions.rotate(column(facing), column(offset)) * size
        nodes[bone] = gltf.node(
            bone,
            nodes[parent],
            translation=quaternions.unrotate(frames[parent], in_world)[:, 0].tolist(),
            rotation=quaternions.relative(frames[parent], frames[bone])[:, 0].tolist(),
        )
    bones = {bone: {"node": nodes[bone]} for bone in T_POSE if bone != skip}
    if extension == "VRM":
        bones = [{"bone": bone, **entry} for bone, entry in bones.items()]
    if extension:
        gltf.json["extensions"] = {extension: {"humanoid": {"humanBones": bones}}}
    if extension == "VRMC_vrm_animation":
        turns = [(nodes[bone], "rotation", [0, 1], random_turns(random, 2).T) for bone in T_POSE]
        gltf.clip("dance", (nodes["hips"], "translation", [0, 1], [(0, 1, 0), (1, 0.7, 2)]), *turns)
    return gltf.rig()


VRMA = body("VRMC_vrm_animation", seed=0)


def borrow(target, source=VRMA):
    return transfer(Motion.of_clip(Character(source), source.clips[0]), Character(target))


def positions(rig, clip, bones):
    joints = [rig.skeleton.names.index(bone) for bone in bones]
    return world_transforms(rig.skeleton, clip.sample(TIMES))[:, 3, joints]


def assert_dances(target, bones=tuple(T_POSE), factor=1.0):
    borrowed = borrow(target)
    wanted = positions(VRMA, VRMA.clips[0], bones) * factor
    assert_allclose(positions(target, borrowed.motion.as_clip(), bones), wanted, atol=1e-5)
    return borrowed


def test_a_vrm_of_another_size_and_other_bone_axes_dances_the_same_to_its_fingers():
    assert assert_dances(body("VRMC_vrm", 1, size=0.6), factor=0.6).unmatched == ()


def test_a_vrm_0_dances_facing_the_other_way():
    assert_dances(body("VRM", 2, facing=(0, 1, 0, 0)), factor=ABOUT_FACE)


def test_the_turn_of_a_missing_upper_chest_passes_to_the_arms():
    target = body("VRMC_vrm", 3, skip="upperChest")
    borrowed = borrow(target)
    arm = ["leftUpperArm", "leftLowerArm", "leftHand"]
    got, wanted = (
        positions(target, borrowed.motion.as_clip(), arm),
        positions(VRMA, VRMA.clips[0], arm),
    )
    assert_allclose(np.diff(got, axis=1), np.diff(wanted, axis=1), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "factor"),
    [
        ({}, 1.0),
        ({"droop": 0.8}, 1.0),
        ({"size": 200, "top": {"scale": [0.01] * 3}}, 2.0),
        ({"facing": (0, 1, 0, 0), "droop": 0.8}, ABOUT_FACE),
    ],
)
def test_a_plain_humanoid_dances_in_its_own_facing_from_any_rest_pose(options, factor):
    mapped = body("VRMC_vrm", 4, **options)
    plain = replace(
        mapped,
        declared=Declared({r: j for r, j in mapped.declared.roles.items() if r in MAIN_ROLES}),
    )
    assert_dances(plain, factor=factor)


def test_a_mirrored_body_dances_with_its_own_left_and_right():
    mirrored = body("VRMC_vrm", 5, top={"scale": [-1, 1, 1]})
    swapped = [bone.replace("left", "right") for bone in T_POSE if "right" not in bone]
    wanted = positions(VRMA, VRMA.clips[0], [bone for bone in T_POSE if "right" not in bone])
    got = positions(mirrored, borrow(mirrored).motion.as_clip(), swapped)
    assert_allclose(got, wanted, atol=1e-5)


def test_a_model_that_is_no_humanoid_is_refused():
    gltf = GltfBuilder()
    gltf.chain({"stalk": (0, 1, 0), "leaf": (0, 1, 0)})
    with pytest.raises(InputError, match=r'needs a humanoid.*"hips".*--roles'):
        borrow(gltf.rig())
