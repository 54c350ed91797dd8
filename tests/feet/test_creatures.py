import numpy as np
import pytest

import iktools
from iktools.formats import load, save
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from tests.support.real_rigs import SAMPLES
from tests.support.scenes import FLOOR, FOX, box, degrees_between, hero, solved, swept, track

GROUNDING = {"type": "IKRig", "grounding": True}
PAWS = [f"{end}Paw_{side}" for end in ("Front", "Hind") for side in "LR"]


def fox(*components, **more):
    return {"name": "fox", "model": FOX, "components": list(components), **more}


@pytest.mark.parametrize("share", [0.5, 1])
@pytest.mark.parametrize("turn", [[-20, 0, 0], [0, 0, 20]])
def test_the_trunk_takes_its_share_of_the_slope_and_the_paws_stay_on_it(turn, share):
    slope = box("slope", [9, 0, 9], [0, 0, 0], rotation=turn)
    rest, result = solved(fox()), solved(fox(GROUNDING | {"alignBody": share}), slope)
    tilts = [degrees_between(rest.axis("Hips", it), result.axis("Hips", it)) for it in np.eye(3)]
    assert max(tilts) == pytest.approx(20 * share, abs=0.5)
    pitch, _, roll = np.radians(turn)
    normal = [-np.sin(roll), np.cos(pitch + roll), np.sin(pitch)]
    for paw in PAWS:
        assert result.at(paw) @ normal == pytest.approx(rest.at(paw)[1], abs=2e-3)


def test_an_aligned_body_goes_over_a_crest_without_a_pop():
    ramp = box("ramp", [9, 0, 9], [0, 0, 0.5], rotation=[-20, 0, 0])
    path = {"keys": [[0, [0, 0, 0]], [1.1, [0, 0, 0.5]], [3, [0, 0.29, 1.3]]]}
    rig = GROUNDING | {"alignBody": 1, "footLock": True}
    walker = fox(rig, animation={"clip": "walk"}, position=path)
    sweep = swept(walker, FLOOR, ramp, duration=3, bones=True)
    assert sweep.codes == {"grounded"}
    assert np.abs(np.diff(track(sweep, "Head"), 2, axis=0)).max() < 0.01


def test_a_buried_body_is_not_grounded_and_the_advice_cures_it():
    slope = box("slope", [9, 0, 9], [0, 0, 0], rotation=[-44, 0, 0])
    buried = solved(fox(GROUNDING), slope)
    assert buried.first.code != "grounded"
    assert "buried" in buried.first.status
    assert '"alignBody": 1' in buried.finding("foot-penetration").fix
    assert solved(fox(GROUNDING | {"alignBody": 1}), slope).first.code == "grounded"


def test_a_clip_that_never_touches_the_ground_is_not_grounded(tmp_path):
    character = Character(load(SAMPLES / "humanoid.glb"))
    walk, hips = (
        Motion.of_clip(character, find_clip(character.rig.clips, "walk")),
        character.find("hips"),
    )
    raised = walk.edited(
        lambda pose, _: pose.with_translation(hips, pose.translation[:, hips] + [[0], [28], [0]])
    )
    save(character.rig, [raised], tmp_path / "up.glb")
    result = solved(
        hero(GROUNDING, model=str(tmp_path / "up.glb"), animation={"clip": "walk"}), FLOOR
    )
    assert result.first.code == "noGround"
    assert result.finding("foot-float").measured == pytest.approx(0.28, abs=0.005)
    assert iktools.state(SAMPLES / "ik_grounded.json").codes == {"grounded"}
