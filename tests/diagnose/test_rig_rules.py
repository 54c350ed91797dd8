from dataclasses import replace

import numpy as np
import pytest

from iktools.diagnose.rig_rules import RIG_RULES, check_rig
from iktools.errors import InputError
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import column
from iktools.rig.chains import chain_through
from iktools.rig.character import Character
from tests.support.faults import LEFT, UP, Draft, tiny_body, turn_of
from tests.support.gltf import GltfBuilder
from tests.support.real_rigs import each_real_rig, each_sound_rig, real_rig


def rules(draft, **options):
    return [finding.rule for finding in check_rig(draft.character(), **options)]


def only(rule, findings):
    (finding,) = (it for it in findings if it.rule == rule)
    return finding


def collapse_forearm(draft):
    draft.reparent("lefthand", "leftforearm")
    draft["lefthand"]["translation"] *= 0.0


def mirror_arm(draft):
    draft["leftforearm"]["scale"] *= column((1, 1, -1))


def squash_spine(draft):
    draft["spine"]["scale"] *= column((1, 1.05, 1))


def detach_foot(draft):
    draft.reparent("leftfoot", "hips")


def drop_hand(draft):
    draft.remove("lefthand")


def swap_sides(draft):
    for role in [role for role in draft.roles if role.startswith("left")]:
        left, right = draft[role], draft[role.replace("left", "right")]
        left["name"], right["name"] = right["name"], left["name"]


def lengthen_shin(draft):
    draft["leftfoot"]["translation"] *= 1.25


def repeat_name(draft):
    draft.add("Prop", "head", (0, 0.01, 0))
    draft.add("Prop", "hips", (0, 0.01, 0))


def forget_units(draft):
    draft.wrap(scale=(100, 100, 100))


def reverse_knee(draft, side="left"):
    thigh, shin, foot = (draft.world(side + part)[:, 3] for part in ("upleg", "leg", "foot"))
    bend = np.degrees(vectors.angle_about(draft.left, shin - thigh, foot - shin))[0]
    draft.turn(side + "leg", draft.left, -bend - 12.0)


def straighten_arm(draft):
    draft["leftforearm"]["translation"][2] = draft["lefthand"]["translation"][2] = 0.0


FAULTS = {
    "zero-length-bone": (collapse_forearm, "LeftForeArm"),
    "mirrored-scale": (mirror_arm, "LeftForeArm"),
    "non-uniform-scale": (squash_spine, "LeftArm"),
    "detached-tip": (detach_foot, "LeftFoot"),
    "missing-role": (drop_hand, "LeftForeArm"),
    "swapped-sides": (swap_sides, "LeftArm"),
    "asymmetric-limbs": (lengthen_shin, "LeftUpLeg"),
    "duplicate-bone-name": (repeat_name, "Prop"),
    "implausible-size": (forget_units, "Hips"),
    "reversed-rest-bend": (reverse_knee, "LeftLeg"),
    "model-units": (forget_units, "Hips"),
    "straight-limb": (straighten_arm, "LeftForeArm"),
}


def test_every_rule_has_a_fixture():
    of_skin = {"skin-weights", "bind-mismatch", "stray-vertices", "extra-influences"}
    of_skin.add("damaged-mesh")
    assert {rule.name for rule in RIG_RULES} == {*FAULTS, *of_skin}


@pytest.mark.parametrize("yaw", [0, 90, 180, 37])
def test_the_healthy_twin_is_silent_whichever_way_it_faces(yaw):
    assert rules(tiny_body().wrap(turn_of(UP, yaw), translation=(1e4, 0, 0))) == []


@pytest.mark.parametrize("rule", FAULTS)
def test_a_fault_is_found_once_and_names_its_bone(rule):
    plant, bone = FAULTS[rule]
    plant(draft := tiny_body())
    character = draft.character()
    finding = only(rule, check_rig(character))
    assert finding.bone == bone
    assert character.skeleton.names[character.skeleton.joint_of_node[finding.node]] == bone
    assert finding.fix


@each_sound_rig
@pytest.mark.parametrize("rule", sorted(FAULTS.keys() - {"straight-limb", "model-units"}))
def test_a_fault_is_found_in_a_real_rig(name, rule):
    draft = Draft(real_rig(name))
    assert rule not in rules(draft)
    FAULTS[rule][0](draft)
    assert rule in rules(draft)


@each_sound_rig
def test_two_reversed_knees_do_not_turn_the_body_round(name):
    draft = Draft(real_rig(name))
    reverse_knee(draft, "left")
    reverse_knee(draft, "right")
    found = rules(draft)
    assert found.count("reversed-rest-bend") == 2
    assert "swapped-sides" not in found


@each_real_rig()
def test_real_rigs_have_no_error(name):
    findings = check_rig(Character(real_rig(name)))
    assert [it.message for it in findings if it.severity == "error"] == []
    assert any(it.rule == "swapped-sides" for it in findings) == (name == "godot-player")


def test_figures():
    draft = tiny_body()
    reverse_knee(draft)
    squash_spine(draft)
    findings = check_rig(draft.character())
    knee, squash = only("reversed-rest-bend", findings), only("non-uniform-scale", findings)
    assert (knee.measured, knee.limit, knee.unit) == (pytest.approx(12.0), 3.0, "deg")
    assert squash.measured == pytest.approx(0.05)
    assert '"Spine"' in squash.message


@pytest.mark.parametrize(
    "rule", [it.name for it in RIG_RULES if it.thresholds and it.name in FAULTS]
)
def test_a_limit_can_be_overridden(rule):
    FAULTS[rule][0](draft := tiny_body())
    limit = 0.0 if rule in ("zero-length-bone", "straight-limb") else 1e3
    assert rule not in rules(draft, thresholds={rule: {"limit": limit}})


def test_a_raised_thigh_is_not_a_reversed_knee():
    draft = tiny_body()
    draft.turn("leftupleg", LEFT, -120)
    draft.turn("leftleg", LEFT, 110)
    assert rules(draft) == []


def test_a_tiny_body_is_implausible():
    finding = only("implausible-size", check_rig(tiny_body().wrap(scale=[0.01] * 3).character()))
    assert (finding.measured, finding.limit) == (pytest.approx(0.018, abs=0.001), 0.1)


def test_the_placement_counts():
    placement = transforms.compose(vectors.ZERO, quaternions.IDENTITY, column((-1, 2, 1)))
    findings = check_rig(tiny_body().character(), placement=placement)
    assert [it.rule for it in findings] == ["mirrored-scale", "non-uniform-scale", "model-units"]
    assert all("entity" in it.message for it in findings[:2])


def test_a_rig_scaled_to_nothing_gives_finite_figures():
    draft = tiny_body()
    draft["leftarm"]["scale"] *= 0.0
    draft["rightarm"]["scale"] *= column((1, 0, 1))
    findings = check_rig(draft.character())
    assert "zero-length-bone" in [it.rule for it in findings]
    assert np.isfinite([it.measured for it in findings if it.measured is not None]).all()


def test_a_required_role_is_an_error():
    findings = check_rig(tiny_body().character(), required_roles=["head", "leftshoulder"])
    assert [(it.rule, it.severity) for it in findings] == [("missing-role", "error")]
    with pytest.raises(InputError, match="lefthand"):
        check_rig(tiny_body().character(), required_roles=["lefthnad"])


def test_only_configured_chains_are_judged_outside_the_limbs():
    draft = Draft()
    for index, offset in enumerate([(0, 0, 0), (1, 0, 0), (0, 0, 0), (1, 1, 0)]):
        draft.add(f"link{index}", index - 1 if index else None, offset)
    character = draft.character()
    assert check_rig(character) == []
    chain = chain_through(character.skeleton, [0, 1, 2, 3])
    assert only("zero-length-bone", check_rig(character, chains=[chain])).bone == "link1"


def test_two_characters_may_share_names():
    draft = Draft()
    for _ in range(2):
        draft.add("tip", draft.add("root", None), (0, 1, 0))
    assert rules(draft) == []


def test_a_prop_gives_nothing():
    gltf = GltfBuilder()
    gltf.node("crate", gltf.node("crate", scale=[100, 1, -1]), mesh=gltf.mesh())
    assert check_rig(Character(gltf.rig()), required_roles=["hips"]) == []


@pytest.mark.parametrize(("last", "found"), [(0.49, False), (0.2, True), (0.9, True)])
def test_skin_weights(last, found):
    gltf = GltfBuilder()
    skin = gltf.skin(gltf.chain({"a": (0, 0, 0), "b": (0, 1, 0)}))
    weights = [(1, 0, 0, 0), (0.5, 0.5, 0, 0), (0.5, last, 0, 0)]
    node = gltf.node("cape", mesh=gltf.mesh(joints=[(0, 1, 0, 0)] * 3, weights=weights), skin=skin)
    figures = [(it.rule, it.node, it.measured) for it in check_rig(Character(gltf.rig()))]
    assert figures == [("skin-weights", node, pytest.approx(abs(last - 0.5)))] * found


@each_sound_rig
def test_bad_weights_are_found_in_a_real_rig(name):
    rig = real_rig(name)
    mesh = next(mesh for mesh in rig.meshes if mesh.skin)
    light = replace(mesh, skin=replace(mesh.skin, weights=0.8 * mesh.skin.weights))
    findings = check_rig(Character(replace(rig, read_meshes=lambda: [light])))
    assert only("skin-weights", findings).measured == pytest.approx(0.2, abs=0.05)
