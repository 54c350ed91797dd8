import pytest

import iktools
from tests.support.cli import iktools as run
from tests.support.real_rigs import SAMPLES
from tests.support.scenes import HUMANOID, hero, limb, scene_file

OUTCOMES = {
    "ik_doorknob": ["reached"],
    "ik_reach": ["off", "blending", "reached", "blending", "off"],
    "ik_lookat": ["tracking", "clamped", "tracking"],
    "ik_chain": ["reached", "tracking", "clamped", "tracking"],
    "ik_crane": ["reached", "limited"],
    "ik_2d": ["reached"],
    "ik_grounded": ["grounded"],
    "ik_platform": ["grounded"],
    "ik_seated": ["reached", *["off", "blending", "reached"] * 2],
    "ik_two_handed": ["reached", "reached"],
    "ik_slope": ["grounded"],
    "ik_walk": ["grounded"],
}


def test_every_sample_scene_is_listed_here():
    assert {path.stem for path in SAMPLES.glob("*.json")} == set(OUTCOMES)


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_sample_scene_tells_its_story_in_80_columns(name):
    path = SAMPLES / f"{name}.json"
    sweep = iktools.state(path, sweep=True)
    assert [span.code for each in sweep.timelines for span in each.spans] == OUTCOMES[name]
    for flags in (["--sweep"], ["--time", "1", "--bones", "--trace"]):
        result = run("state", path, *flags)
        assert result.code == 0
        assert max(map(len, result.out.splitlines())) <= 80


def test_root_to_target_and_the_residual_are_told_apart():
    arguments = ("state", "hero", "--scene", SAMPLES / "ik_doorknob.json", "--rest")
    (entity,) = run(*arguments, "--json").json["entities"]
    (arm,) = entity["components"]
    assert (arm["code"], arm["solver"], arm["boneCount"], arm["hasPole"]) == (
        "outOfReach",
        "twoBone",
        3,
        False,
    )
    assert (arm["rootToTarget"], arm["distanceToTarget"]) == pytest.approx((0.66, 0.05), abs=1e-3)
    table = run(*arguments).out
    assert "residual        0.050 m  (tip to target" in table
    assert "root to target  0.660 m" in table


@pytest.mark.parametrize(
    ("entity", "plain", "strict"),
    [
        (hero(limb("leftarm", [0.3, 1.2, 0.3])), 0, 0),
        (hero(limb("leftarm", [3, 1.2, 0.3])), 0, 1),
        (hero(limb("leftarm", [3, 1.2, 0.3]), spawnAt=1), 0, 0),
        (hero(limb("fiftharm", [0, 0, 0])), 1, 1),
    ],
)
def test_exit_codes(entity, plain, strict):
    path = scene_file(entity)
    assert (run("state", path).code, run("state", path, "--strict").code) == (plain, strict)


def test_a_sweep_in_several_chunks_is_one_timeline_with_every_frame():
    path = SAMPLES / "ik_grounded.json"
    sweep = iktools.state(path, sweep=True, fps=1000, end=5, bones=True)
    assert (len(sweep.frames), len(sweep.timelines[0].spans)) == (5001, 1)
    alone = iktools.state(path, time=4.5, bones=True).entities[0]
    assert sweep.frames[4500].entities[0].bones[-1].position == pytest.approx(
        alone.bones[-1].position
    )


def test_a_sweep_shows_each_foots_contacts():
    table = run("state", SAMPLES / "ik_grounded.json", "--sweep").out
    assert table.count("worst lock error") == 2
    assert "███···" in table
    assert "worst pelvis drop" in table


def test_a_bare_rig_has_nothing_to_solve_and_says_what_to_do():
    assert "iktools init" in run("state", HUMANOID).out
