import pytest

import iktools
from tests.support.faults import tiny_body
from tests.support.projects import FLOOR, healthy, reversed_knee, rules_of, save, scene, write

NEAR, FAR = [0.4, 1.3, 0.3], [0.4, 1.3, 3.0]


def arm(target):
    return {"type": "IKLimb", "name": "grab", "role": "leftarm", "target": target}


def test_a_scene_is_checked_over_its_whole_duration():
    keys = {"keys": [[0, NEAR], [1, FAR], [2, NEAR]], "interpolation": "step"}
    report = iktools.check(scene("s.json", healthy("hero.glb"), arm(keys)), select=["out-of-reach"])
    (miss,) = report.findings
    assert (miss.file, miss.entity, miss.component) == ("s.json", "hero", "grab")
    assert (miss.from_, miss.to) == pytest.approx((1.0, 2.0 - 1 / 30))


def test_a_rig_that_scenes_use_is_reported_once_under_its_own_file():
    reversed_knee("art/hero.glb")
    scene("levels/a.json", "../art/hero.glb", rotation=[0, 37, 0])
    scene("levels/b.json", "../art/hero.glb", position=[5, 0, 1])
    for path in (".", "levels"):
        (finding,) = iktools.check(path).findings
        assert (finding.file, finding.entity) == ("art/hero.glb", None)


def test_what_the_placement_does_is_the_scenes_fault():
    (finding,) = iktools.check(
        scene("s.json", healthy("h.glb"), scale=[1, 1.2, 1]), ignore=["model-units"]
    ).findings
    assert (finding.rule, finding.file, finding.entity) == ("non-uniform-scale", "s.json", "hero")


def test_a_scene_may_scale_a_giant_down():
    giant = save("giant.glb", tiny_body().wrap(scale=(100, 100, 100)))
    assert "implausible-size" in rules_of(iktools.check(giant))
    assert rules_of(iktools.check(scene("s.json", giant, scale=0.01))) == []


@pytest.mark.parametrize(("length", "found"), [(0.0, True), (1.0, False)])
def test_a_configured_chain_gets_the_rig_rules(length, found):
    steps = [[0, 0, 0], [1, 0, 0], [0, length, 0], [1, 1, 0]]
    bones = [
        {"name": f"b{n}", "parent": n - 1 if n else None, "position": step}
        for n, step in enumerate(steps)
    ]
    chain = {"type": "IKChain", "rootBone": "b0", "tipBone": "b3", "target": [1.5, 1, 0]}
    write("s.json", {"entities": [{"name": "rope", "bones": bones, "components": [chain]}]})
    assert ("zero-length-bone" in rules_of(iktools.check("s.json"))) == found


def test_model_runs_the_scenes_on_a_new_export():
    draft = tiny_body()
    for bone in ("leftforearm", "lefthand"):
        draft[bone]["translation"] *= 0.5
    scene("levels/s.json", "../hero.glb", arm(NEAR))
    assert iktools.check("levels", healthy("hero.glb")).passed
    report = iktools.check("levels", model=save("new.glb", draft))
    found = {(it.file, it.rule) for it in report.findings}
    assert {("levels/s.json", "out-of-reach"), ("new.glb", "asymmetric-limbs")} <= found


@pytest.mark.parametrize("size", [1, 100])
def test_feet_under_the_ground_are_found_with_no_ikrig(size):
    height = {"keys": [[0, [0, 0, 0]], [1, [0, -0.09 * size, 0]]], "interpolation": "step"}
    floor = FLOOR | {"scale": size, "position": [0, -0.1 * size, 0]}
    scene("s.json", healthy("h.glb"), position=height, scale=size, others=[floor])
    left, right = iktools.check("s.json", select=["foot-penetration"]).findings
    assert (left.bone, right.bone, left.from_, left.to) == ("LeftFoot", "RightFoot", 1.0, 1.0)
    assert left.measured == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(
    "change",
    [
        {"components": [{"type": "IKRig", "grounding": True}]},
        {"position": [0, 0, 0]},
        {"position": [50, -0.1, 0]},
        {"spawnAt": 5},
    ],
)
def test_feet_that_are_grounded_or_clear_or_absent_do_not_sink(change):
    hero = {"name": "hero", "model": str(healthy("h.glb")), "position": [0, -0.1, 0]}
    for entity, found in ((hero, True), (hero | change, False)):
        write("s.json", {"entities": [entity, FLOOR]})
        assert ("foot-penetration" in rules_of(iktools.check("s.json"))) == found


def test_a_body_sunk_to_its_waist_is_found_and_a_table_is_no_floor():
    table = {
        "name": "table",
        "shape": {"box": [2, 0.05, 2]},
        "position": [0, 0.8, 0],
        "ground": True,
    }
    scene("s.json", healthy("h.glb"), position=[0, -1, 0], others=[FLOOR])
    assert rules_of(iktools.check("s.json")) == ["foot-penetration"] * 2
    assert rules_of(iktools.check(scene("s.json", "h.glb", others=[FLOOR, table]))) == []


def test_thresholds_reach_the_solve_rules():
    snap = arm(NEAR) | {"weight": {"keys": [[0, 0], [1, 1]], "interpolation": "step"}}
    scene("s.json", healthy("h.glb"), snap)
    assert "weight-snap" in rules_of(iktools.check("s.json"))
    write("iktools.toml", "thresholds.weight-snap = 5")
    assert "weight-snap" not in rules_of(iktools.check("s.json"))


def test_a_models_config_holds_inside_a_scene():
    scene("s.json", reversed_knee("old/hero.glb"), arm(NEAR))
    write("iktools.toml", 'exclude = ["old"]')
    assert rules_of(iktools.check(".")) == []
    write("iktools.toml", '[[overrides]]\npaths = ["old"]\nroles.lefthand = "Nope"')
    assert "Nope" in iktools.check("s.json").files[0].error


def test_a_foot_inside_a_step_above_the_knee_is_found():
    step = {
        "name": "step",
        "shape": {"box": [1, 0.7, 1]},
        "position": [0.5, 0.35, 0],
        "ground": True,
    }
    scene("s.json", healthy("h.glb"), {"type": "IKRig", "grounding": True}, others=[FLOOR, step])
    (finding,) = iktools.check("s.json").findings
    assert (finding.rule, finding.bone) == ("foot-penetration", "LeftFoot")


def test_a_target_that_spawns_after_the_end_does_not_pass_unseen():
    late = {"name": "late", "position": FAR, "spawnAt": 3}
    scene("s.json", healthy("h.glb"), arm("late"), others=[late])
    assert rules_of(iktools.check("s.json")) == ["no-effect"]
