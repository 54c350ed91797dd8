import json
from functools import cache

import numpy as np

from iktools.formats import load, output_suffix, save
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from tests.support.cli import iktools
from tests.support.fbx import miss, needs_sdk, new_motion, positions, through_sdk
from tests.support.real_rigs import SHARED, each_shared, needs_shared

real = cache(load)


def expected(kind, path):
    return json.loads((path.parents[1] / kind / f"{path.stem}.json").read_text())


@each_shared("fbx-bvh/files", "*")
def test_a_real_file_has_its_positions_and_roles(path):
    rig, oracle, labels = real(path), expected("oracle", path), expected("roles", path)
    skeleton, character = rig.skeleton, Character(rig)
    bones = {skeleton.names[bone]: bone for bone in skeleton.bones}
    assert set(bones) == set(oracle["rest"])
    poses = [(rig.declared.zero_pose or skeleton.rest, oracle["rest"])] + [
        (rig.clips[it["clip"]].sample(np.array([it["time"]])), it["positions"])
        for it in oracle["samples"]
    ]
    for pose, places in poses:
        found = world_transforms(skeleton, pose)[:, 3, [bones[name] for name in places], 0]
        assert np.abs(found.T - list(places.values())).max() < 1e-4 * oracle["size"]
    assert character.body.is_humanoid == labels["humanoid"]
    for role, names in labels["roles"].items():
        assert skeleton.names[character.role_joints[role]] in names


@needs_shared("fbx-bvh")
def test_check_finds_no_error_and_no_pop_at_a_reference_frame():
    report = iktools("check", SHARED / "fbx-bvh" / "files", "--isolated", "-j1", "--json").json
    assert report["passed"]
    pops = {it["file"].rpartition("/")[2] for it in report["findings"] if "pop" in it["rule"]}
    assert not pops & {"cmu-walk.bvh", "poser-walk-cr.bvh"}


@needs_sdk
@each_shared("fbx-bvh/files", "*biped.fbx")
def test_the_autodesk_sdk_replays_a_take_in_a_real_file(path, tmp_path):
    motion, output = new_motion(rig := real(path)), tmp_path / f"a{output_suffix(rig)}"
    save(rig, [motion], output)
    assert miss(motion, positions(through_sdk(output), "new", motion.times)) < 1e-4
