import pytest

import iktools
from tests.support import cli
from tests.support.faults import tiny_body
from tests.support.projects import healthy, save, scene


@pytest.mark.parametrize("name", ["head", "HEAD"])
def test_a_role_comes_before_a_node_of_that_name_that_is_no_bone(name, tmp_path):
    draft = tiny_body()
    draft.add(name, "hips")
    draft.bones[-1]["is_bone"] = False
    aim = {"type": "IKAim", "bone": name, "target": [2, 1, 0]}
    path = scene(tmp_path / "aim.json", save(tmp_path / "hero.glb", draft), aim)
    before, after = (iktools.bones(path, "head", solved=it).bones[0] for it in (False, True))
    assert after.role == "head"
    assert after.rotation != pytest.approx(before.rotation, abs=0.1)


@pytest.mark.parametrize("role", ["righthand", "rigtarm", "tail"])
def test_a_wrong_limb_lists_all_four_whether_or_not_one_is_near(role, tmp_path):
    limb = {"type": "IKLimb", "role": role, "target": [0, 1, 0]}
    model = healthy(tmp_path / "hero.glb")
    in_scene = cli.iktools("state", scene(tmp_path / "limb.json", model, limb)).out
    for message in (in_scene, cli.refusal("reach", model, role)):
        assert all(it in message for it in ("leftarm", "rightarm", "leftleg", "rightleg"))
