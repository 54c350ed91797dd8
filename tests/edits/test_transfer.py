import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools.edits.transfer import transfer
from iktools.errors import InputError
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.motion import Motion
from tests.support.gltf import GltfBuilder
from tests.support.real_rigs import needs_real_rigs, real_rig

TIMES = np.linspace(0, 1, 13)
HALF = np.sqrt(0.5)
STILL, QUARTER_X, QUARTER_Z = (0, 0, 0, 1), (HALF, 0, 0, HALF), (0, 0, HALF, HALF)
BACK_X = (-HALF, 0, 0, HALF)
BEND = [STILL, QUARTER_Z]
LEG = {"Hips": (0, 1, 0), "Thigh": (0.1, 0, 0), "Shin": (0, -0.5, 0), "Foot": (0, -0.4, 0.1)}


def leg(rename=str, armature=None, unit=1.0, z_up=False, interpolation="LINEAR"):
    """A leg that steps and kicks. With `z_up` its hips are keyed for an armature turned about x."""
    gltf = GltfBuilder()
    top = None if armature is None else gltf.node(**{"name": "Armature"} | armature)
    nodes = gltf.chain({rename(name): np.multiply(at, unit) for name, at in LEG.items()}, top)
    path = np.array([(0, 0, -1), (0, 2, -0.8)] if z_up else [(0, 1, 0), (0, 0.8, 2)]) * unit
    sway = [BACK_X, (-0.5, 0.5, 0.5, 0.5)] if z_up else BEND
    gltf.json["nodes"][nodes[0]] |= {"translation": path[0].tolist(), "rotation": sway[0]}
    tracks = [(0, "translation", path), (0, "rotation", sway), (2, "rotation", [STILL, QUARTER_X])]
    tracks.append((3, "translation", [np.multiply(LEG["Foot"], unit)] * 2))
    if interpolation == "CUBICSPLINE":
        tracks = [
            (bone, part, [np.multiply(key, share) for key in keys for share in (0.3, 1, -0.2)])
            for bone, part, keys in tracks
        ]
    keyed = [(nodes[bone], part, [0, 1], keys) for bone, part, keys in tracks]
    gltf.clip("kick", *keyed, interpolation=interpolation)
    gltf.skin(nodes)
    return gltf


def borrow(source, target):
    return transfer(Motion.of_clip(Character(source), source.clips[0]), Character(target))


def played(rig, clip, names):
    joints = [rig.skeleton.names.index(name) for name in names]
    return world_transforms(rig.skeleton, clip.sample(TIMES))[:, 3, joints]


def assert_plays_as(source, target, reference, names=tuple(LEG), atol=1e-5):
    borrowed = borrow(source, target)
    wanted = played(reference, reference.clips[0], names)
    assert_allclose(played(target, borrowed.motion.as_clip(), names), wanted, atol=atol)
    return borrowed


@pytest.mark.parametrize(
    "rename", [str, str.upper, "mixamorig:{}".format, "mixamorig1_{}".format, "a|b|{}".format]
)
def test_keys_are_copied_bit_for_bit_however_the_names_are_spelt(rename):
    target = leg().rig()
    borrowed = borrow(leg(rename).rig(), target)
    assert borrowed.unmatched == ()
    assert (borrowed.motion.as_clip().name, borrowed.motion.as_clip().duration) == ("kick", 1)
    own, got = target.clips[0].sample(TIMES), borrowed.motion.as_clip().sample(TIMES)
    assert (own.transforms() == got.transforms()).all()


RIGGINGS = {
    "plain": {},
    "empty armature": {"armature": {}},
    "centimetres": {"armature": {"scale": [0.01] * 3}, "unit": 100},
    "z up": {"armature": {"name": "Scene", "rotation": QUARTER_X}, "z_up": True},
    "mixamo": {"armature": {"scale": [0.01] * 3, "rotation": QUARTER_X}, "unit": 100, "z_up": True},
}


@pytest.mark.parametrize("interpolation", ["LINEAR", "CUBICSPLINE"])
@pytest.mark.parametrize("model", RIGGINGS)
@pytest.mark.parametrize(
    "clip_file",
    [*RIGGINGS.values(), {"unit": 100}, {"armature": {"translation": [5, 0, 0]}}],
)
def test_another_armature_or_unit_gives_the_same_motion(clip_file, model, interpolation):
    target = leg(**RIGGINGS[model], interpolation=interpolation).rig()
    assert_plays_as(leg(**clip_file, interpolation=interpolation).rig(), target, target)


def test_a_clip_that_lost_its_armature_is_copied_under_the_models():
    target = leg(**RIGGINGS["mixamo"]).rig()
    assert_plays_as(leg(unit=100, z_up=True).rig(), target, target)


def test_keys_on_an_unlike_armature_do_not_shrink_the_model():
    source, target = leg(**RIGGINGS["mixamo"]), leg(armature={}).rig()
    source.clip("held", (0, "scale", [0], [[0.01] * 3]), (0, "rotation", [0], [QUARTER_X]))
    kick, held = source.json["animations"]
    kick["channels"] += [{**it, "sampler": it["sampler"] + 4} for it in held["channels"]]
    kick["samplers"] += held["samplers"]
    assert assert_plays_as(source.rig(), target, target).unmatched == ()


def test_a_slightly_longer_leg_stretches_the_model_as_an_engine_would():
    source, target = leg(unit=1.2).rig(), leg().rig()
    foot = target.skeleton.names.index("Foot")
    offset = borrow(source, target).motion.as_clip().sample(TIMES).translation[:, foot, 0]
    assert_allclose(offset, np.multiply(LEG["Foot"], 1.2), atol=1e-6)


def test_a_bone_that_the_clip_skips_stays_at_rest_and_moves_nothing_below():
    gltf = GltfBuilder()
    nodes = gltf.chain(
        {"Hips": (0, 1, 0), "Thigh": (0.1, 0, 0), "Twist": (0, -0.2, 0), "Shin": (-0.3, 0, 0)}
    )
    gltf.node("Foot", nodes[3], translation=LEG["Foot"])
    gltf.json["nodes"][nodes[2]]["rotation"] = QUARTER_Z
    gltf.json["nodes"][nodes[3]]["rotation"] = (0, 0, -HALF, HALF)
    source = leg().rig()
    assert_plays_as(source, gltf.rig(), source)


def test_the_motion_of_nodes_that_the_model_lacks_passes_to_the_bones_below():
    gltf = GltfBuilder()
    offsets = {"Root": (0, 0, 0), "Hips": LEG["Hips"], "Thigh": LEG["Thigh"]}
    offsets |= {"Pivot": LEG["Shin"], "Shin": (0, 0, 0), "Foot": LEG["Foot"]}
    root, hips, _, pivot, _, _ = gltf.chain(offsets)
    walk = (root, "translation", [0, 1], [(0, 0, 0), (0, 0, 3)])
    gltf.clip("walk", walk, *((node, "rotation", [0, 1], BEND) for node in (root, hips, pivot)))
    source = gltf.rig()
    assert assert_plays_as(source, leg().rig(), source).unmatched == ("Root", "Pivot")


def test_a_foot_that_hangs_from_the_hips_in_the_model_still_follows_the_shin():
    gltf = GltfBuilder()
    hips, *_ = gltf.chain({name: LEG[name] for name in ("Hips", "Thigh", "Shin")})
    gltf.node("Foot", hips, translation=[0.1, -0.9, 0.1])
    source = leg().rig()
    assert_plays_as(source, gltf.rig(), source)


def test_a_renamed_bone_is_reported_and_its_children_keep_their_own_keys():
    target = leg().rig()
    borrowed = borrow(leg(lambda name: name.replace("Shin", "Calf")).rig(), target)
    assert borrowed.unmatched == ("Calf",)
    pose = borrowed.motion.as_clip().sample(TIMES)
    assert_allclose(pose.transforms()[:, :, 2:, -1], target.skeleton.rest.transforms()[:, :, 2:, 0])


def test_repeated_names_are_told_apart_by_their_parents():
    def hands(sides):
        gltf = GltfBuilder()
        tips = {side: gltf.chain({side: (1, 0, 0), "Tip": (0, 1, 0)})[1] for side in sides}
        gltf.clip("point", (tips["Left"], "rotation", [0, 1], BEND))
        return gltf.rig()

    target = hands(["Right", "Left"])
    (track,) = borrow(hands(["Left", "Right"]), target).motion.as_clip().tracks
    assert track.joint == target.clips[0].tracks[0].joint


def test_a_mesh_with_a_bones_name_is_passed_over():
    gltf = leg()
    gltf.node("Shin")
    source, target = leg("mixamorig:{}".format), gltf.rig()
    source.node("hips")
    tracks = borrow(source.rig(), target).motion.as_clip().tracks
    assert {track.joint for track in tracks} == {track.joint for track in target.clips[0].tracks}


def test_no_match_names_a_few_bones_on_each_side():
    with pytest.raises(InputError, match=r'"kick" matches no bone.*"spiH".*has "Hips", "Thigh"'):
        borrow(leg(lambda name: name[::-1]).rig(), leg().rig())


def test_a_rope_of_5000_bones():
    def rope(prefix):
        gltf = GltfBuilder()
        nodes = gltf.chain({f"{prefix}link{index}": (0, 1, 0) for index in range(5000)})
        gltf.clip("swing", (nodes[2500], "rotation", [0, 1], BEND))
        return gltf.rig()

    (track,) = borrow(rope("rig:"), rope("")).motion.as_clip().tracks
    assert track.joint == 2500


@needs_real_rigs
def test_bitmoji_jumps_as_its_clip_file_does_though_that_skips_two_bones():
    source = real_rig("bitmoji-jump")
    borrowed = assert_plays_as(source, real_rig("bitmoji"), source, source.skeleton.names, 1e-4)
    assert borrowed.unmatched == ()
