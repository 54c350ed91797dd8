import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import iktools
from tests.support.real_rigs import each_real_humanoid, real_path
from tests.support.scenes import chain, degrees_between, hero, keys, limb, rope, scene_file, solved

BENT = {1: {"rotation": [30, 0, 0]}}
PARENTS = {
    "plain": {},
    "translated": {"position": [10_000, -3, 7]},
    "rotated": {"rotation": [40, 130, -75]},
    "scaled": {"scale": 0.01},
    "mirrored": {"scale": [-1, 1, 1], "rotation": [0, 30, 0]},
    "uneven": {"scale": [0.5, 2, 1.3], "rotation": [20, 0, 50]},
}
angles = st.lists(st.floats(-170, 170), min_size=3, max_size=3)


@pytest.mark.parametrize("parent", PARENTS)
@given(root=angles, bend=st.floats(3, 170))
def test_it_is_exact_under_any_parent(parent, root, bend):
    wanted = {0: {"rotation": root}, 1: {"rotation": [bend, 0, 0]}}
    goal = solved(rope([0.32, 0.29], edits=wanted, **PARENTS[parent]))
    component = chain(2, goal.at("b2"), pole=goal.at("b1"), solver="twoBone")
    result = solved(rope([0.32, 0.29], component, edits=BENT, **PARENTS[parent]))
    assert result.miss("b2", goal.at("b2")) < 1e-8
    assert result.miss("b1", goal.at("b1")) < 1e-7
    assert result.first.code == "reached"


@pytest.mark.parametrize("scale", [[-1, 1, 1], [1, -2, -2], [1.2, 0.8, 1], [-1, -1, -1]])
@pytest.mark.parametrize("bone", [0, 1])
def test_it_arrives_with_a_mirror_or_an_uneven_scale_inside_the_chain(scale, bone):
    def edits(*rotations):
        posed = {index: {"rotation": rotation} for index, rotation in enumerate(rotations)}
        return posed | {bone: posed[bone] | {"scale": scale}}

    target = solved(rope([1, 1], edits=edits([10, 50, 70], [100, 0, 0]))).at("b2")
    result = solved(rope([1, 1], chain(2, target), edits=edits([0, 0, 0], [30, 0, 0])))
    assert result.miss("b2", target) < 1e-4


def test_out_of_reach_it_points_straight_at_the_target():
    result = solved(rope([1, 1], chain(2, [3, 0, 4]), edits=BENT))
    assert result.at("b2") == pytest.approx([1.2, 0, 1.6])
    assert (result.first.root_to_target, result.first.distance_to_target) == pytest.approx((5, 3))


def test_with_no_pole_it_keeps_the_incoming_bend_plane():
    result = solved(rope([1, 1], chain(2, [0, 1.2, 0.3]), edits=BENT))
    assert result.at("b1")[0] == pytest.approx(0, abs=1e-9)
    assert result.at("b1")[2] < 0


@pytest.mark.parametrize("weight", [0, keys((0, 0), (1, 1))])
def test_weight_zero_leaves_the_pose_bit_for_bit(weight):
    def bones(*components):
        path = scene_file(hero(*components, animation={"clip": "walk"}), duration=1)
        return iktools.state(path, sweep=True, bones=True).frames[0].entities[0].bones

    assert bones(limb("leftarm", [0.3, 1.2, 0.3], weight=weight)) == bones()


def test_weight_blends_the_rotations_once():
    full, half = (solved(rope([1, 1], chain(2, [0, 1, 1], weight=w), edits=BENT)) for w in (1, 0.5))
    assert half.bend("b0", "b1", "b2") == pytest.approx((30 + full.bend("b0", "b1", "b2")) / 2)
    assert half.first.code == "blending"
    assert half.first.distance_to_target == pytest.approx(half.miss("b2", [0, 1, 1]))


def test_a_hinge_counts_from_the_straight_limb_unless_told_otherwise():
    def bend(**origin):
        constraints = {"b1": {"min": 0, "max": 60, **origin}}
        result = solved(rope([1, 1], chain(2, [0, 0.5, 0], constraints=constraints), edits=BENT))
        return result.bend("b0", "b1", "b2"), result.first.clamps[0].applied

    assert bend() == pytest.approx((60, 60))
    assert bend(**{"from": "rest"}) == pytest.approx((90, 60))


def test_a_hinge_that_allows_only_the_other_side_bends_there():
    constraints = {"b1": {"min": -150, "max": 0, "axis": "+x"}}
    result = solved(rope([1, 1], chain(2, [0, 1, 0], constraints=constraints)))
    assert result.miss("b2", [0, 1, 0]) < 1e-9
    assert result.bone("b1").local.rotation[0] == pytest.approx(-np.sin(np.radians(60)))


def test_a_hinge_keeps_the_off_axis_rotation_that_came_in(tmp_path):
    bend = solved(rope([1], rotation={"euler": [40, 0, 25], "order": "XYZ"})).bone("b0").rotation
    (tmp_path / "pose.json").write_text(json.dumps({"bones": {"b1": {"rotation": bend}}}))
    component = chain(2, [0, 1.2, 0], constraints={"b1": {"min": 0, "max": 150, "axis": "+x"}})
    result = solved(rope([1, 1], component, pose=str(tmp_path / "pose.json")))
    assert result.miss("b2", [0, 1.2, 0]) < 1e-9
    across_hinge = np.dot(result.at("b2") - result.at("b1"), result.axis("b0", [1, 0, 0]))
    assert across_hinge == pytest.approx(-np.sin(np.radians(25)))


def test_soften_eases_into_full_stretch():
    distances = [1.7, 1.9, 2.0, 3.0]
    tips = [solved(rope([1, 1], chain(2, [0, d, 0], soften=0.2), edits=BENT)) for d in distances]
    heights = [tip.at("b2")[1] for tip in tips]
    assert heights[0] == pytest.approx(1.7)
    assert 1.8 < heights[1] < 1.9 < heights[2] < heights[3] < 2
    assert [tip.first.code for tip in tips] == ["reached", "softened", "softened", "outOfReach"]


def test_on_a_longer_chain_it_skips_twist_bones_and_says_what_stays_fixed():
    entity = rope([0.5, 1, 0.5, 0.5], chain(4, [0.8, 1.4, 0.2], solver="twoBone"))
    entity["bones"][3]["name"] = entity["bones"][4]["parent"] = "forearm_twist"
    result = solved(entity)
    assert result.miss("b4", [0.8, 1.4, 0.2]) < 1e-9
    assert result.at("b1") == pytest.approx([0, 0.5, 0])
    assert result.bone("forearm_twist").local.rotation == (0, 0, 0, 1)
    assert '"b0" and "forearm_twist" fixed' in result.first.status


@pytest.mark.parametrize("parent", PARENTS)
def test_the_tip_takes_the_rotation_of_its_target(parent):
    mark = {"name": "mark", "rotation": [10, 80, -30]}
    mark["position"] = solved(rope([1, 1], edits=BENT, **PARENTS[parent])).at("b2")
    result = solved(rope([1, 1], chain(2, "mark", rotationWeight=1), **PARENTS[parent]), mark)
    wanted = solved(rope([1], rotation=mark["rotation"]))
    assert degrees_between(result.axis("b2", [0, 1, 0]), wanted.axis("b0", [0, 1, 0])) < 1e-6


@each_real_humanoid
def test_every_limb_of_a_real_humanoid_solves_and_no_knee_inverts(name):
    model = str(real_path(name))
    facing = np.array(iktools.bones(model).facing)
    for role in ("leftarm", "rightarm", "leftleg", "rightleg"):
        rest = iktools.reach(model, role)
        line = np.subtract(rest.tip, rest.root)
        if "leg" in role:
            line = np.array([0.0, -1.0, 0.0])
        target = rest.root + line / np.linalg.norm(line) * (rest.band.min + 2 * rest.band.max) / 3
        result = solved({"name": "rig", "model": model, "components": [limb(role, target)]})
        assert result.first.code == "reached"
        if not rest.notes or "tip" not in rest.notes[-1]:
            assert result.miss(rest.chain[-1], target) < 1e-4 * rest.reach_world
        if "leg" in role:
            assert np.dot(result.at(role) - rest.root, facing) > 0.1 * rest.reach_world
