"""Retargeting between bodies that differ in one known way, judged by forward kinematics."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools.diagnose.harm import new_faults
from iktools.edits.retarget import Retargeter
from iktools.feet.clip_contacts import contacts_of, footfalls_of, track_feet
from iktools.feet.strides import slower
from iktools.formats import load
from iktools.maths import quaternions, transforms, vectors
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.hinges import axis_from_facing, rest_joint
from iktools.rig.hulls import Hulls, forearm_points
from iktools.rig.motion import Motion
from tests.support import bodies, planting
from tests.support.bodies import copy_of, height_of, places, yaw
from tests.support.conventions import convention, moved, parse, rig_of
from tests.support.real_rigs import SAMPLES, SHARED, needs_real_rigs, needs_shared

HERO = Character(load(SAMPLES / "humanoid.glb"))
WALK = Motion.of_clip(HERO, find_clip(HERO.rig.clips, "walk"))
SEGMENTS = [
    (side + start, side + end)
    for side in ("left", "right")
    for start, end in (("arm", "forearm"), ("forearm", "hand"), ("upleg", "leg"), ("leg", "foot"))
]


def onto(target, motion=WALK, **options):
    """As it plays once it is saved."""
    return Retargeter(motion.character, target).retarget(motion, **options).motion.rekeyed()


def built(bones):
    return Character(replace(rig_of(bones), has_skin=True))


def still(character, pose=None):
    return Motion.of_poses(character, np.linspace(0, 1, 31), pose or character.skeleton.rest)


def at(motion, role):
    return places(motion)[:, motion.character.role_joints[role]]


def degrees_off(one, other, segments=SEGMENTS):
    """(segments, frames)"""
    ways = [np.stack([at(it, b) - at(it, a) for a, b in segments], axis=1) for it in (one, other)]
    return np.degrees(vectors.angle_between(*ways))


def slide(motion):
    contacts = contacts_of(motion, locomotion=True)
    return contacts.slide / contacts.leg_length


def assert_copies(motion, **options):
    source, facing = motion.character, options.get("facing", quaternions.IDENTITY)
    there, bones = onto(copy_of(source, **options), motion), list(source.skeleton.bones)
    landed = quaternions.unrotate(facing[:, None], places(there)) / options.get("size", 1.0)
    for got in (landed, places(onto(source, there))):
        assert vectors.length(got - places(motion))[bones].max() < 0.01 * height_of(source)


@pytest.mark.parametrize("turns", [(), bodies.A_POSE, bodies.ELBOWS_BENT, bodies.CROUCH])
@pytest.mark.parametrize("seed", range(2))
def test_on_a_copy_every_joint_lands_where_geometry_says_and_comes_back(seed, turns):
    random = np.random.default_rng([seed, len(turns)])
    size, facing = 10 ** random.uniform(-1, 2), yaw(random.uniform(0, 360))
    assert_copies(WALK, seed=seed, size=size, facing=facing, turns=turns)


def test_a_copy_that_rests_in_mid_stride_is_read_by_its_bind_pose():
    assert_copies(WALK, seed=1, turns=bodies.MID_STRIDE, rebind=False)


def test_a_knee_folds_the_right_way_from_a_thigh_that_rests_over_level():
    kneeling = ("leftupleg", "left", -105), ("leftleg", "left", 100)
    posed = copy_of(HERO, turns=kneeling)
    axis = axis_from_facing(posed.body, rest_joint(posed.rig, posed.limbs["leftleg"].chain, 1))
    knee = posed.rig.rest_world[:, :3, posed.role_joints["leftleg"], 0]
    assert_allclose(knee @ axis, posed.body.left, atol=0.05)


def test_a_skinless_source_on_tiptoe_learns_flat_feet_and_a_level_head_from_its_clips():
    pitch = quaternions.about(vectors.X[:, None], np.radians([[30.0]]))
    rest = HERO.skeleton.rest.with_rotations(
        joints := [HERO.role_joints[it] for it in ("leftupleg", "rightfoot", "head")],
        quaternions.multiply(HERO.skeleton.rest.rotation[:, joints], pitch),
    )
    source = Character(replace(HERO.rig.resting_in(rest), read_meshes=tuple))
    other = built(convention("mixamo"))
    ends = [other.role_joints[it] for it in ("rightfoot", "head")]
    got, wanted = (
        transforms.rotation_of(onto(other, it).world(slice(None))[:, :, ends])
        for it in (replace(WALK, character=source), WALK)
    )
    assert np.degrees(quaternions.angle(quaternions.relative(got, wanted))).max() < 5


def test_a_copy_bound_at_rest_is_not_compared_with_its_sources_bind_pose():
    source = Character(HERO.rig.resting_in(WALK.pose(np.array([6]))))
    assert_copies(replace(WALK, character=source), seed=1, size=2.0)


@pytest.mark.parametrize("degrees", [3, 37])
def test_a_body_that_rests_twisted_faces_the_way_that_its_top_node_was_turned(degrees):
    twisted = copy_of(HERO, turns=[("spine1", "up", -28)], facing=yaw(degrees))
    assert_allclose(twisted.body.forward, quaternions.rotate(yaw(degrees), vectors.Z), atol=1e-6)


def test_on_a_copy_a_bone_that_the_clip_translates_is_translated():
    def shrug(pose, _):
        translation = pose.translation.copy()
        translation[0, HERO.role_joints["leftarm"]] += 8.0
        return replace(pose, translation=translation)

    assert_copies(WALK.edited(shrug), seed=1, size=2.0, turns=bodies.A_POSE)


@pytest.mark.parametrize(
    "name",
    ["unreal 4", "rigify", "rigify, flattened", "biped", "character creator", "acclaim", "roblox"],
)
def test_other_skeletons_point_their_limbs_alike_and_keep_their_lengths(name):
    target = copy_of(built(convention(name)), seed=0, turns=bodies.A_POSE)
    result = onto(target)
    assert np.median(degrees_off(WALK, result), axis=1).max() < 5.0
    assert slide(result) < slide(WALK) + 0.02
    for start, end in SEGMENTS:
        lengths = (vectors.length(at(it, end) - at(it, start)) for it in (result, still(target)))
        assert_allclose(next(lengths), next(lengths)[0], rtol=1e-4)


def test_a_chest_with_no_length_does_not_tip_the_trunk():
    stub = """
        > Hips=hips Spine=spine Spine1@ribs Spine2@neck Neck=neck Head=head
        Spine2 > *Arm=arm *ForeArm=forearm *Hand=hand
        Hips > *UpLeg=upleg *Leg=leg *Foot=foot *ToeBase=toebase"""
    source, target = built(parse(stub, ("Left", "Right"))), built(convention("biped"))
    motion = planting.turn(still(source), "spine2", -30.0)
    assert degrees_off(still(target), onto(target, motion), [("hips", "neck")]).max() < 0.5


def test_twist_bones_take_their_share_and_ik_bones_stay_at_rest():
    source, target = built(convention("mixamo")), built(convention("unreal 4"))
    result = onto(target, planting.turn(still(source), "lefthand", 80.0))
    turns = np.degrees(quaternions.angle(transforms.rotation_of(result.world(slice(1)))))[:, 0]
    turn_of = dict(zip(target.skeleton.names, turns, strict=True))
    assert turn_of["hand_l"] == pytest.approx(80.0, abs=1.0)
    assert turn_of["lowerarm_twist_01_l"] == pytest.approx(40.0, abs=3.0)
    assert turn_of["lowerarm_l"] < 1.0
    assert turn_of["ik_hand_l"] == pytest.approx(0.0)


def test_a_thumb_that_starts_at_the_wrist_does_not_roll_the_hand():
    bones = convention("biovision", "*Hand > *HandIndex1@palm\n*Hand > *HandThumb1@hand")
    nudge = np.array((0.0, 1e-3, -1e-3))
    target = built(
        [replace(it, position=it.position + nudge * ("Thumb" in it.name)) for it in bones]
    )
    assert "lefthandthumb1" in target.role_joints
    world = onto(target, still(built(convention("biovision")))).world(slice(1))
    assert quaternions.angle(transforms.rotation_of(world)).max() < np.radians(1.0)


def test_feet_that_hang_off_the_root_stay_on_their_shins():
    loose = """
        > Root@floor Hips=hips Spine=spine Neck=neck Head=head
        Spine > UpperArm.*=arm LowerArm.*=forearm Hand.*=hand
        Hips > UpperLeg.*=upleg LowerLeg.*=leg LowerLeg.*_end@foot
        Root > Foot.*=foot"""
    target = built(parse(loose))
    result = onto(target)
    shin_end = places(result)[:, target.skeleton.names.index("LowerLeg.L_end")]
    assert np.ptp(shin_end[2]) > 0.5
    assert_allclose(at(result, "leftfoot"), shin_end, atol=1e-4)


def stumpy(position):
    """Legs of half the length, twice as far apart, on the same feet."""
    x, y, z = position
    return np.array((x * (1 + (y < 0.95)), y - 0.5 * np.clip(y - 0.09, 0.0, 0.84), z))


def test_short_wide_legs_stay_planted_on_the_floor_and_still_loop():
    target = built(moved(convention("mixamo"), stumpy))
    swaying = planting.turn(WALK, "hips", 12.0 * np.sin(2 * np.pi * WALK.times), (0.0, 1.0, 0.0))
    source = onto(built(convention("mixamo")), swaying)
    locked, free = onto(target, source), onto(target, source, lock_feet=False)
    assert slide(locked) < slide(source) + 0.02
    assert slide(locked) < 0.7 * slide(free)
    assert at(locked, "lefttoebase")[1].min() == pytest.approx(0.02, abs=0.01)
    assert_allclose(places(locked)[..., 0], places(locked)[..., -1], atol=2e-3)


def rolling():
    """A walk in which each heel lifts while its toe stays down."""
    source = built(convention("mixamo"))
    walk = onto(source)
    for side in ("left", "right"):
        behind = at(walk, "hips")[2] - at(walk, side + "foot")[2]
        walk = planting.turn(walk, side + "foot", 40.0 * np.clip(behind / 0.3, 0.0, 1.0) ** 2)
    return walk


def test_long_feet_tilt_less_so_that_the_knees_do_not_bend_more():
    def clown(position):
        return position + (0.0, 0.0, 0.45 * (position[1] < 0.05 < position[2]))

    source = rolling()
    result = onto(built(moved(convention("mixamo"), clown)), source)
    assert np.quantile(degrees_off(source, result), 0.95) < 10.0
    assert at(result, "lefttoebase")[1].min() > at(source, "lefttoebase")[1].min() - 0.02


def test_travel_scales_with_the_legs_and_in_place_takes_it_out():
    travelling = planting.shift(WALK, vectors.Z * WALK.times * 1.2 / 0.85)
    target = built(moved(convention("unreal 4"), stumpy))
    travels = [
        np.diff(at(onto(target, travelling, in_place=it), "hips")[2, [0, -1]])[0]
        for it in (False, True)
    ]
    assert_allclose(travels, [1.2 * 0.42 / 0.85, 0.0], atol=0.01)


def test_hands_that_meet_meet_on_wider_shoulders():
    bones = convention("genesis 2")
    source = built(bones)
    pose = source.skeleton.rest
    for role, degrees in (("leftarm", -105), ("rightarm", 105)):
        pose = pose.with_rotation(source.role_joints[role], yaw(degrees))
    motion = still(source, pose)
    wide = built(moved(bones, lambda it: it + (0.1 * np.sign(it[0]) * (it[1] > 1.4), 0, 0)))

    def gap(it):
        return vectors.length(at(it, "lefthand") - at(it, "righthand"))

    assert gap(motion).max() < 0.1
    assert_allclose(gap(onto(wide, motion)), gap(motion), atol=0.005)


def test_arms_too_short_to_meet_bring_their_shoulders_forward():
    bones = convention("genesis 2")
    source = built(bones)
    pose = source.skeleton.rest
    for role, degrees in (("leftarm", -105), ("rightarm", 105)):
        pose = pose.with_rotation(source.role_joints[role], yaw(degrees))
    wide = built(moved(bones, lambda it: it + (0.2 * np.sign(it[0]) * (abs(it[0]) > 0.15), 0, 0)))
    ahead = at(onto(wide, still(source, pose)), "leftarm") - at(still(wide), "leftarm")
    assert ahead[2].min() > 0.01


def stout(times, above=0.0):
    """The sample, with its body that many times as wide from that height up, on the same arms."""
    arms = [HERO.role_joints[it] for it in ("leftarm", "rightarm")]
    joints = range(len(HERO.skeleton))
    in_arm = np.array([not set(arms).isdisjoint(HERO.skeleton.lineage(it)) for it in joints])

    def widened(mesh):
        stays = in_arm[mesh.skin.joints[mesh.skin.influences[0]]] | (mesh.vertices[1] < above)
        return replace(mesh, vertices=mesh.vertices * np.where(stays, 1.0, [[times], [1], [times]]))

    rig = copy_of(HERO).rig
    return Character(replace(rig, read_meshes=lambda: list(map(widened, rig.meshes))))


def test_an_elbow_swings_out_of_a_wide_chest_and_its_forearm_hangs_as_before():
    off = np.median(degrees_off(WALK, onto(stout(2.6, above=1.05))), axis=1)
    assert off[0] > 15.0 > 5.0 > off[1]


def test_arms_swing_out_of_a_wider_body_and_no_further():
    wide = stout(1.8)

    def depth(motion):
        world = motion.world(slice(None))
        return Hulls(wide).depths(world, forearm_points(wide.limbs["leftarm"], world)).max()

    assert depth(onto(stout(1.0))) > 0.05
    assert 0.0 < depth(onto(wide)) < 0.04


@cache
def real(path):
    return Character(load(SHARED / path))


@needs_real_rigs
@needs_shared("fbx-bvh/files")
@pytest.mark.parametrize(
    "model",
    [
        "rigs/files/godette.vrm",
        "rigs/files/cesium-man.glb",
        "rigs/files/robot-expressive.glb",
        "fbx-bvh/files/rocketbox-biped.fbx",
        "fbx-bvh/files/kenney-maya.fbx",
    ],
)
@pytest.mark.parametrize("walker", ["rigs/files/soldier.glb", "fbx-bvh/files/cmu-walk.bvh"])
def test_a_real_walk_gains_no_warning_and_no_slide(walker, model):
    source = real(walker)
    motion = Motion.of_clip(source, source.rig.clips[-1])
    result = onto(real(model), motion)
    assert [it.message for it in new_faults(motion, result) if it.severity != "note"] == []
    assert slide(result) < slide(motion) + 0.02


@needs_real_rigs
@pytest.mark.parametrize("clip", ["Walking_A", "Walking_C", "Walking_Backwards"])
def test_a_walk_on_very_long_feet_does_not_make_a_human_crouch(clip):
    source = real("rigs/files/kaykit-barbarian.glb")
    motion = Motion.of_clip(source, find_clip(source.rig.clips, clip))
    result, free = onto(HERO, motion), onto(HERO, motion, lock_feet=False)
    assert (at(free, "hips") - at(result, "hips"))[1].max() < 0.04
    assert slide(result) < slide(motion) + 0.02
    floor = at(still(HERO), "lefttoebase")[1, 0]
    for toe in ("lefttoebase", "righttoebase"):
        assert at(result, toe)[1].min() == pytest.approx(floor, abs=0.03)


@needs_real_rigs
@pytest.mark.parametrize("model", ["vincent.glb", "kaykit-barbarian.glb", "lumberjack.glb"])
def test_a_foot_of_any_shape_holds_in_the_frames_in_which_the_source_s_does(model):
    source = real("rigs/files/soldier.glb")
    motion = Motion.of_clip(source, find_clip(source.rig.clips, "Walk"))
    result, planted = onto(real("rigs/files/" + model), motion), contacts_of(motion).planted

    def slide_there(it):
        own = contacts_of(it, locomotion=True)
        soles = it.measure(lambda world: track_feet(it.character.legs, world)).markers
        steps = np.diff(soles) - (own.ground_velocity * np.diff(it.times))[:, None, None]
        slips = slower(vectors.reject(steps, vectors.UP[..., None, None]))
        footfalls, _ = footfalls_of(planted, slips * (planted[:, 1:] & planted[:, :-1]), False)
        return max(each.slide for each in footfalls) / own.leg_length

    assert slide_there(result) < slide_there(motion) + 0.02
