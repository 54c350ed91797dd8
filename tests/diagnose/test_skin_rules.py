"""The rules that need a mesh, with faults planted in our own humanoid and in real rigs."""

from dataclasses import replace

import numpy as np
import pytest

import iktools
from iktools.checking.pictures import sketch_rig
from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.diagnose.rig_diff import diff_rigs
from iktools.diagnose.rig_rules import check_rig
from iktools.errors import UnsupportedError
from iktools.maths import quaternions, transforms, vectors
from iktools.rig.character import Character
from iktools.rig.hulls import depths_in_skin
from iktools.rig.motion import Motion
from tests.support.faults import AHEAD, LEFT, tiny_body
from tests.support.projects import write
from tests.support.real_rigs import SAMPLES, SHARED, each_real_rig, needs_shared, real_rig
from tests.support.scenes import hero
from tests.support.skins import Skinned

SECOND = np.linspace(0.0, 1.0, 31)
HUMP = np.sin(np.pi * SECOND)
REAL = ("soldier", "vincent", "m2m-human", "kaykit-barbarian")


def findings(character, rule):
    motions = [(Motion.of_clip(character, clip), ClipSettings()) for clip in character.rig.clips]
    return [it for it in check_rig(character) + check_motions(motions) if it.rule == rule]


def position(body, bone):
    return body.draft.world(bone)[:, 3]


def misbind(body):
    body.misbind(0.25)


def leave_hand_behind(body):
    body.weigh(body.vertices_of("lefthand"), "rightupleg")


def add_fifth_bone(body):
    body.weigh(body.vertices_of("leftforearm"), "head", share=0.3, slot=8)


def wring_wrist(body):
    forearm = position(body, "lefthand") - position(body, "leftforearm")
    body.draft.key_turns("wring", "lefthand", forearm, SECOND, 170 * HUMP)


def bury_arm(body):
    """The straight arm swings from the shoulder through the other hip."""
    arm = position(body, "lefthand") - position(body, "leftarm")
    goal = position(body, "spine") - position(body, "leftarm")
    degrees = np.degrees(vectors.angle_between(arm, goal))
    body.draft.key_turns("bury", "leftarm", vectors.cross(arm, goal), SECOND, degrees * HUMP)


FAULTS = {
    "bind-mismatch": misbind,
    "stray-vertices": leave_hand_behind,
    "extra-influences": add_fifth_bone,
    "joint-twist": wring_wrist,
    "self-penetration": bury_arm,
}


def assert_found_once_planted(body, rule):
    assert findings(body.character(), rule) == []
    FAULTS[rule](body)
    assert any(it.measured > it.limit and it.bone for it in findings(body.character(), rule))


@pytest.mark.parametrize("rule", FAULTS)
def test_a_fault_is_found_and_its_twin_is_silent(rule):
    assert_found_once_planted(Skinned(), rule)


@each_real_rig(lambda entry: entry["name"] in REAL)
@pytest.mark.parametrize("rule", FAULTS)
def test_a_fault_is_found_in_a_real_rig(name, rule):
    assert_found_once_planted(Skinned(real_rig(name)), rule)


def test_strays_are_counted_and_their_lag_is_that_of_the_skinned_mesh():
    healthy, faulty = Skinned(), Skinned()
    leave_hand_behind(faulty)
    faulty.draft.key_turns("drop", "leftarm", AHEAD, [0, 1], [0, -80])
    character = faulty.character()
    world = Motion.of_clip(character, character.rig.clips[0]).world(slice(-1, None))[..., 0]
    lag = vectors.length(faulty.posed(world) - healthy.posed(world)).max()
    (found,) = findings(character, "stray-vertices")
    assert found.bone == "mixamorig:LeftHand"
    assert found.message.startswith(f"{len(faulty.vertices_of('lefthand'))} vertices")
    assert float(found.message.split()[-3]) == pytest.approx(lag, rel=0.05)


def test_the_report_shows_strays_at_the_moment_that_its_text_names():
    leave_hand_behind(body := Skinned())
    body.draft.key_turns("drop", "leftarm", AHEAD, [0, 1, 2], [0, -80, -85])
    character = body.character()
    (found,) = findings(character, "stray-vertices")
    clips = [(Motion.of_clip(character, character.rig.clips[0]), ClipSettings())]
    (photo,) = sketch_rig(character, [found], clips)[found]
    assert 'In "drop" at 2.00 s' in found.message
    assert photo.caption.startswith("2.00 s")


def test_a_part_of_the_weight_on_a_far_bone_is_a_stray_too():
    body = Skinned()
    body.weigh(body.vertices_of("lefthand")[:5], "rightfoot", share=0.45, slot=4)
    (found,) = findings(body.character(), "stray-vertices")
    assert found.message.startswith('5 vertices weighted to "mixamorig:RightFoot"')


def test_one_wrong_bind_matrix_is_found_and_named():
    body = Skinned()
    body.misbind(0.5, "leftforearm")
    assert [it.bone for it in findings(body.character(), "bind-mismatch")] == [
        "mixamorig:LeftForeArm"
    ]


def test_a_mesh_that_is_off_its_bones_is_not_blamed_on_its_weights():
    body = Skinned()
    body.misbind(0.01)
    assert findings(body.character(), "stray-vertices") == []


def test_the_depth_of_a_point_is_that_in_the_mesh():
    character = Skinned().character()
    rest, skin = character.rig.rest_world, character.rig.skin
    belly = skin.posed(rest)[:, skin.leaders == character.role_joints["spine"]]
    front = belly[:, [belly[2].argmax()]]
    depths = depths_in_skin(character, rest, front + AHEAD * np.array([0.01, -0.03]))
    assert depths == pytest.approx([0.0, 0.03], abs=0.004)


@each_real_rig(lambda entry: entry["name"] == "kaykit-barbarian")
def test_an_elbow_that_brushes_a_wide_body_is_not_inside_it(name):
    clips = {it.clip for it in findings(Character(real_rig(name)), "self-penetration")}
    assert clips == {"2H_Melee_Attack_Slice", "2H_Melee_Attack_Stab"}


def test_a_long_sword_in_the_hand_is_no_stray():
    body = Skinned()
    fingertips = body.vertices_of("lefthand")[-20:]
    body.weigh(fingertips, "lefthand")
    body.move(fingertips, [-0.75, -1.35, 0])
    assert findings(body.character(), "stray-vertices") == []


def test_twist_that_the_forearm_shares_is_no_fault():
    body = Skinned()
    for bone in ("leftforearm", "lefthand"):
        body.draft.key_turns("roll", bone, LEFT, SECOND, 85 * HUMP)
    assert findings(body.character(), "joint-twist") == []


def test_with_no_mesh_or_a_damaged_one_the_skin_rules_say_so_and_the_others_run():
    def damaged():
        raise UnsupportedError("the Draco data is damaged")

    draft = tiny_body()
    draft.turn("leftleg", LEFT, -20)
    for read, reason in ((tuple, "no skinned mesh"), (damaged, "Draco data is damaged")):
        skipped = []
        found = check_rig(Character(replace(draft.rig(), read_meshes=read)), skipped=skipped)
        assert [it.rule for it in found] == ["reversed-rest-bend"]
        assert {"bind-mismatch", "stray-vertices"} <= {it.rule for it in skipped}
        assert all(reason in it.reason for it in skipped)


@pytest.mark.parametrize(
    ("plant", "kinds"),
    [
        (misbind, [("bind-matrix", True)]),
        (leave_hand_behind, [("skin-weights", True)]),
        (lambda it: it.weigh(it.vertices_of("lefthand"), "leftforearm"), [("skin-weights", False)]),
        (lambda _: None, []),
    ],
)
def test_diff_compares_skins(plant, kinds):
    plant(new := Skinned())
    changes = diff_rigs(Skinned().character(), new.character())
    assert [(it.kind, it.breaking) for it in changes] == kinds


def grip_scene(folder, **keys):
    """The hand stays where it rests, and rolls by 170°."""
    body = Skinned()
    hand = body.draft.world("lefthand")
    rolled = quaternions.about(LEFT, np.radians([170.0]))
    rotation = quaternions.multiply(rolled, transforms.rotation_of(hand))[:, 0].tolist()
    limb = {"type": "IKLimb", "role": "leftarm", "target": "grip", "rotationWeight": 1, **keys}
    grip = {"name": "grip", "position": hand[:, 3, 0].tolist(), "rotation": rotation}
    return write(folder / "grip.json", {"entities": [hero(limb), grip]})


def test_a_solve_that_wrings_the_wrist_is_found_and_its_advice_works(tmp_path):
    (found,) = iktools.check(grip_scene(tmp_path), select=["joint-twist"]).findings
    assert (found.component, found.bone, found.frame) == ("leftarm", "mixamorig:LeftHand", 0)
    assert found.measured == pytest.approx(170, abs=1)
    assert found.message in [it.message for it in iktools.state(grip_scene(tmp_path)).findings]
    assert '"twist": 0.5' in found.fix
    assert iktools.check(grip_scene(tmp_path, twist=0.5), select=["joint-twist"]).findings == []


@pytest.mark.parametrize(("depth", "inside"), [(0.0, True), (0.3, False)])
def test_reach_says_when_the_target_is_inside_the_body(depth, inside):
    report = iktools.reach(SAMPLES / "humanoid.glb", "leftarm", (0.0, 1.25, depth))
    assert any("inside the body" in note for note in report.notes) == inside
    assert any(it.rule == "self-penetration" for it in report.findings) == inside


@needs_shared("cases")
@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("skin/bind-matrices.glb", "bind-mismatch", "0.889 m"),
        ("skin/neutral-bone.glb", "stray-vertices", "108 vertices"),
        ("skin/eight-influences.glb", "extra-influences", "0.451 m"),
        ("clips/floating.glb", "foot-float", "0.70"),
        ("clips/late-start.glb", "late-start", "0.208 s of its 1.208 s"),
        ("clips/out-of-phase.json", "blend-phase", "0.175 m"),
        ("hands/wrist-twist.json", "joint-twist", "170°"),
    ],
)
def test_reported_bugs(name, rule, words):
    (found,) = iktools.check(SHARED / "cases" / name, select=[rule]).findings
    assert words in found.message
