import numpy as np
import pytest

import iktools
from tests.support.real_rigs import SAMPLES, needs_real_rigs, real_path
from tests.support.scenes import (
    FLOOR,
    FOX,
    box,
    degrees_between,
    hero,
    keys,
    limb,
    rope,
    solved,
    swept,
    track,
)

GROUNDING = {"type": "IKRig", "grounding": True}
ANKLE, TOE, LEG = 0.08, 0.025, 0.85


def split_level(left, right, scale=1, base=0):
    """A block under each foot."""
    return [
        box(
            name,
            np.multiply([1, 1, 2], scale),
            np.add(np.multiply([x, top - 0.5, 0], scale), [0, base, 0]),
        )
        for name, x, top in (("left", 0.5, left), ("right", -0.5, right))
    ]


def test_on_the_floor_that_the_clip_was_made_on_nothing_moves():
    plain, grounded = (
        swept(hero(*components, animation={"clip": "walk"}), FLOOR, duration=1, bones=True)
        for components in ([], [GROUNDING])
    )
    for bone in ("hips", "leftleg", "leftfoot", "righttoebase"):
        assert track(grounded, bone) == pytest.approx(track(plain, bone), abs=2e-3)


@pytest.mark.parametrize(("scale", "base"), [(1, 0), (1, -4000), (100, 0)])
def test_each_foot_finds_its_own_level_and_the_pelvis_follows_the_lower(scale, base):
    result = solved(
        hero(GROUNDING, scale=scale, position=[0, base, 0]), *split_level(0.15, -0.2, scale, base)
    )
    heights = [(result.at(foot)[1] - base) / scale for foot in ("leftfoot", "rightfoot", "hips")]
    assert heights == pytest.approx([0.15 + ANKLE, -0.2 + ANKLE, 0.78], abs=1e-4)
    assert result.first.pelvis_drop == pytest.approx(0.2 * scale, rel=1e-3)
    assert [foot.support for foot in result.first.feet] == ["left", "right"]
    assert (result.first.code, result.rules) == ("grounded", set())
    assert result.report.entities[0].position == (0, base, 0)


def test_the_pelvis_drops_no_further_than_allowed():
    result = solved(hero(GROUNDING | {"maxPelvisDrop": 0.1}), *split_level(0, -0.3))
    assert result.at("hips")[1] == pytest.approx(0.88)
    assert result.first.feet[1].distance_to_target == pytest.approx(0.2, abs=1e-3)
    assert {clamp.kind for clamp in result.first.clamps} == {"pelvis", "extension"}
    assert (result.first.code, result.rules) == ("limited", {"pelvis-capped"})


@pytest.mark.parametrize(("slope", "tilt"), [(20, 20), (-20, 20), (40, 25)])
def test_a_foot_tilts_to_the_slope_within_its_limit_and_never_goes_under(slope, tilt):
    ramp = box("ramp", [4, 0, 4], [0, 0, 0], rotation=[-slope, 0, 0])
    result = solved(hero(GROUNDING | {"groundingMaxSlope": 25}), ramp)
    normal = [0, np.cos(np.radians(slope)), -np.sin(np.radians(slope))]
    gaps = [result.at("leftfoot") @ normal - ANKLE, result.at("lefttoebase") @ normal - TOE]
    # Where the foot cannot tilt far enough, it stands on the tip of its shoe.
    assert -2e-3 < min(gaps) < (2e-3 if tilt == slope else 0.02)
    assert degrees_between(
        result.at("lefttoebase") - result.at("leftfoot"), [0, TOE - ANKLE, 0.13]
    ) == pytest.approx(tilt, abs=0.01)
    assert ("slope-clamped" in result.rules) == (slope == 40)


def test_a_toe_does_not_enter_the_next_stair():
    result = solved(hero(GROUNDING), FLOOR, box("stair", [2, 0.4, 1], [0, 0, 0.6]))
    assert result.at("lefttoebase")[1] == pytest.approx(0.2 + TOE)


def test_a_ceiling_is_not_a_floor():
    result = solved(hero(GROUNDING), FLOOR, box("table", [2, 0.05, 2], [0, 0.8, 0]))
    assert [foot.support for foot in result.first.feet] == ["floor", "floor"]
    assert (result.first.code, result.rules) == ("grounded", set())


def test_a_missed_ray_leaves_that_foot_as_animated():
    result = solved(hero(GROUNDING), split_level(-0.1, 0)[0])
    assert result.at("rightfoot") == pytest.approx(solved(hero()).at("rightfoot"))
    assert (result.first.code, result.rules) == ("noGround", {"no-ground"})
    assert (result.first.feet[1].support, result.first.feet[1].hit) == (None, None)


def test_spheres_and_meshes_are_ground_too():
    ball = {"name": "ball", "shape": {"sphere": 3}, "position": [0, -3.1, 0], "ground": True}
    assert np.linalg.norm(
        solved(hero(GROUNDING), ball).at("leftfoot") - [0, -3.1, 0]
    ) == pytest.approx(3 + ANKLE, abs=3e-3)
    bumps = {
        "name": "bumps",
        "model": str(SAMPLES / "bumps.glb"),
        "ground": True,
        "position": [0, -0.1, 0],
    }
    assert solved(hero(GROUNDING), bumps).at("leftfoot")[1] == pytest.approx(ANKLE - 0.1, abs=1e-4)


@pytest.mark.parametrize("own_target", [True, False])
def test_a_foot_target_wins_over_the_ground_and_counts_towards_the_drop(own_target):
    target = [0.09, -0.1, 0]
    components = (
        [GROUNDING | {"targets": {"leftfoot": target}}]
        if own_target
        else [limb("leftleg", target), GROUNDING]
    )
    result = solved(hero(*components), FLOOR)
    assert result.miss("leftfoot", target) < 1e-3
    assert result.at("rightfoot")[1] == pytest.approx(ANKLE)
    assert [foot.source for foot in result.components[-1].feet] == ["target", "ground"]
    assert result.components[-1].pelvis_drop == pytest.approx(0.18, abs=1e-3)
    assert result.rules == set()


def test_a_quadruped_is_grounded_through_its_listed_legs():
    paws = [f"{end}%s_{side}" for end in ("Front", "Hind") for side in "LR"]
    legs = [{"rootBone": paw % "UpperLeg", "tipBone": paw % "Paw"} for paw in paws]
    fox = {"name": "fox", "model": FOX}
    rest = solved(fox)
    result = solved(
        fox | {"components": [GROUNDING | {"legs": legs, "pelvis": "Hips"}]},
        *split_level(0.03, -0.06),
    )
    raised = [result.at(paw % "Paw")[1] - rest.at(paw % "Paw")[1] for paw in paws]
    assert raised == pytest.approx([0.03, -0.06] * 2, abs=1e-4)
    assert len(solved(fox | {"components": [GROUNDING]}, FLOOR).first.feet) == 4
    assert '"legs"' in solved(rope([1, 1], GROUNDING), FLOOR).first.error


@pytest.mark.parametrize("direction", [1, -1])
def test_sliding_over_an_edge_makes_no_pop_and_never_goes_under(direction):
    path = keys((0, [0, 0.1, -0.5 * direction]), (2, [0, 0.1, 0.5 * direction]))
    sweep = swept(
        hero(GROUNDING, position=path),
        FLOOR,
        box("step", [2, 0.4, 2], [0, 0, 1]),
        duration=2,
        bones=True,
    )
    toe = track(sweep, "lefttoebase")
    assert np.abs(np.diff(toe[:, 1])).max() < 0.055 * LEG
    assert (toe[:, 1] >= TOE + 0.2 * (toe[:, 2] > 0) - 1e-6).all()
    assert sorted(toe[[0, -1], 1]) == pytest.approx([TOE, TOE + 0.2])


@needs_real_rigs
@pytest.mark.parametrize(
    ("name", "clip", "speed"),
    [
        ("soldier", "Walk", 1.7),
        ("soldier", "Run", 4.3),
        ("vincent", "walk", 1.7),
        ("kaykit-barbarian", "Walking_C", 0.5),
    ],
)
@pytest.mark.parametrize("terrain", ["ramp", "stairs"])
def test_planted_soles_of_real_clips_stay_on_the_surface(name, clip, speed, terrain):
    model = str(real_path(name))
    rest, leg = solved({"name": "rig", "model": model}), iktools.reach(model, "leftleg").reach_world
    ahead = iktools.bones(model).facing[2]
    points = [role for role in ("leftfoot", "lefttoebase") if role in iktools.bones(model).roles]
    tread, slope = 0.45 * leg, 0.25

    def surface(z):
        return slope * (
            z * ahead if terrain == "ramp" else tread * (np.floor(z * ahead / tread) + 0.5)
        )

    ground = [
        box("ramp", [9, 0, 99], [0, 0, 0], rotation=[-ahead * np.degrees(np.arctan(slope)), 0, 0])
    ]
    if terrain == "stairs":
        middles = ahead * tread * (np.arange(-4, 3 * speed / tread) + 0.5)
        ground = [box(f"at {z}", [9, 2, tread], [0, surface(z) - 1, z]) for z in middles]
    walker = {"name": "rig", "model": model, "animation": {"clip": clip}}
    source = swept(walker, duration=2, bones=True)
    path = keys((0, [0, 0, 0]), (9, [0, 9 * speed * slope, 9 * speed * ahead]))
    result = swept(
        walker | {"position": path, "components": [GROUNDING]}, *ground, duration=2, bones=True
    )

    lifts = np.array([track(source, point)[:, 1] - rest.at(point)[1] for point in points])
    planted = (lifts - lifts.min(axis=1, keepdims=True) < 0.02 * leg).any(axis=0)
    tracks = {point: track(result, point) for point in points}
    gap = np.min(
        [t[:, 1] - surface(t[:, 2]) - rest.at(point)[1] for point, t in tracks.items()], axis=0
    )
    error = np.abs(gap - np.maximum(lifts.min(axis=0), 0))[planted]
    assert gap.min() > -1e-3 * leg

    assert (error < 0.01 * leg).mean() >= (1 if terrain == "ramp" else 0.95)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_pelvis_makes_no_pop_at_a_ledge(direction):
    path = keys((0, [0, 0, -0.5 * direction]), (2, [0, 0, 0.5 * direction]))
    ledge = box("upper", [2, 1, 2], [0, -0.5, 1]), box("lower", [2, 1, 2], [0, -0.8, -1])
    hips = track(swept(hero(GROUNDING, position=path), *ledge, duration=2, bones=True), "hips")
    assert np.ptp(hips[:, 1]) == pytest.approx(0.3, abs=1e-3)
    assert np.abs(np.diff(hips[:, 1])).max() < 0.03 * LEG


def test_the_body_does_not_squat_after_a_target_that_no_drop_brings_in_reach():
    result = solved(hero(GROUNDING, limb("leftleg", [3, 0.1, 0])), FLOOR)
    assert result.first.pelvis_drop == 0
    assert result.rules == {"out-of-reach"}


def test_a_leg_that_fades_onto_a_low_target_is_blending():
    leg = limb("leftleg", [0.09, -0.1, 0], weight=0.5)
    result = solved(hero(GROUNDING, leg), FLOOR)
    assert (result.components[1].code, result.rules) == ("blending", set())


def test_a_step_too_high_for_the_leg_to_fold_onto_is_too_close():
    bones = [
        {"name": "hip", "position": [0, 1, 0]},
        {"name": "knee", "parent": "hip", "position": [0, -0.1, 0.02]},
        {"name": "foot", "parent": "knee", "position": [0, -0.9, -0.02]},
    ]
    stilt = GROUNDING | {"legs": [{"rootBone": "hip", "tipBone": "foot"}]}
    result = solved(
        {"name": "stilt", "bones": bones, "components": [stilt]}, box("step", [2, 1, 2], [0, 0, 0])
    )
    assert (result.first.code, result.rules) == ("tooClose", {"too-close"})


def test_grounding_that_is_switched_on_at_once_snaps():
    switched = GROUNDING | {"weight": keys((0, 0), (0.5, 1), interpolation="step")}
    sweep = swept(hero(switched), *split_level(0.3, 0), duration=1)
    assert [finding.rule for finding in sweep.findings] == ["weight-snap"]


@needs_real_rigs
def test_a_listed_leg_may_end_in_a_foot_that_is_not_below_it():
    model = str(real_path("robot-expressive"))
    roles = iktools.bones(model).roles
    rest = solved({"name": "rig", "model": model})
    legs = [{"rootBone": f"@{roles['leftupleg'].node}", "tipBone": f"@{roles['leftfoot'].node}"}]
    rig = {"name": "rig", "model": model, "components": [GROUNDING | {"legs": legs}]}
    result = solved(rig, box("step", [9, 0.4, 9], [0, 0, 0]))
    assert result.at("leftfoot")[1] - rest.at("leftfoot")[1] == pytest.approx(0.2, abs=2e-3)
