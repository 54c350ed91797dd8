"""The exported scripts and the recorders, in real Blender and three.js."""

import json
import struct

import numpy as np
import pytest

import iktools
from tests.support.blender import needs_blender, run_jobs
from tests.support.node import needs_node, run_script
from tests.support.real_rigs import MANIFEST, SAMPLES, needs_real_rigs, real_path
from tests.support.scenes import FOX, HUMANOID, hero, limb, rope, scene_file

POSED = "robot-expressive"  # it does not rest in its bind pose
REAL = ["soldier", "vincent", "cesium-man", "godot-player", "kaykit-barbarian", POSED]
ROLLED = {
    "as imported": {},
    "rolled 40": {"roll": 40},
    "rolled 90": {"roll": 90},
    "rolled -125, moved": {"roll": -125, "moved": True},
    "its own axes": {"heuristic": "BLENDER"},
}
FAULTS = {"healthy": set(), "iterations": {"engine-miss"}, "flip": {"bend-flip"}}
ODD_NAME = "a\"'\\ ]\n</script>`${x}` # é"


def real(name):
    return pytest.param(name, marks=needs_real_rigs)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("engines")


@pytest.fixture(scope="module")
def models(folder):
    """The humanoid's knee has a name that would break any script that did not escape it."""
    data = (SAMPLES / "humanoid.glb").read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    text = data[20:end].replace(
        b'"mixamorig:RightLeg"', json.dumps(f"RightLeg {ODD_NAME}").encode()
    )
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text + data[end:]), len(text), b"JSON")
    (folder / "odd.glb").write_bytes(header + text + data[end:])
    shared = {name: real_path(name) for name in REAL if name in MANIFEST}
    return {"humanoid": HUMANOID, "fox": FOX, "odd": folder / "odd.glb"} | shared


def our_knee(root, knee, tip, target, pole):
    """Where iktools puts the middle joint of a limb that now has these three points."""
    root, knee, tip = map(np.array, (root, knee, tip))
    edits = {0: {"position": root}, 1: {"position": knee - root}, 2: {"position": tip - knee}}
    ik = {"type": "IKChain", "bones": ["b0", "b1", "b2"], "target": target, "pole": pole}
    report = iktools.state(scene_file(rope([1, 1], ik, edits=edits)), bones=True)
    return np.array(report.entities[0].bones[1].position)


def apart(one, other):
    return np.linalg.norm(np.subtract(one, other))


@pytest.fixture(scope="module")
def blender(folder, models):
    scripts = {name: folder / f"{name}.py" for name in models}
    reports = {name: iktools.export(models[name], "blender", scripts[name]) for name in models}
    jobs = {
        name: {"do": "solve", "model": models[name], "script": scripts[name]} for name in models
    }
    jobs |= {name: jobs["humanoid"] | how for name, how in ROLLED.items()}
    jobs["across"] = jobs["humanoid"] | {"across": True}
    recorder = {"do": "record", "recorder": SAMPLES / "recorders" / "blender_recorder.py"}
    for fault in FAULTS:
        output = {"fault": fault, "output": folder / f"{fault}.json"}
        jobs[fault] = jobs["humanoid"] | ROLLED["rolled -125, moved"] | recorder | output
    if POSED in models:
        output = {"fault": "healthy", "output": folder / "posed.json"}
        jobs["posed"] = jobs[POSED] | recorder | output
    results = run_jobs(jobs, folder)
    return {name: (reports.get(name, reports["humanoid"]), it) for name, it in results.items()}


@needs_blender
@pytest.mark.parametrize("name", [*ROLLED, "across", "fox", "odd", *map(real, REAL)])
def test_blender_keeps_the_rest_pose_and_puts_the_knee_where_we_do(blender, name):
    report, result = blender[name]
    limbs = {each.name: each for each in report.limbs}
    assert len(result["solves"]) == 3 * len(limbs) == 12
    for each in limbs.values():
        for bone in each.bones:
            assert apart(result["before"][bone], result["at_rest"][bone]) < 0.01 * each.reach_world
    for solve in result["solves"]:
        each, tip = limbs[solve["limb"]], solve["tip"]
        root, knee, *end = (solve["heads"][bone] for bone in each.bones)
        assert apart(end[0] if end else tip, solve["target"]) < 0.002 * each.reach_world
        ours = our_knee(root, knee, tip, solve["target"], solve["pole"])
        assert apart(knee, ours) < 0.01 * each.reach_world


@needs_node
def test_three_js_reaches_its_targets_with_the_knee_where_we_put_it(folder, models):
    arguments = []
    for name, model in models.items():
        iktools.export(model, "three", folder / f"{name}.js")
        arguments += [model, folder / f"{name}.js"]
    assert "</script>" not in (folder / "odd.js").read_text()
    for solves in run_script("run_export.js", *arguments):
        assert len(solves) == 16
        for solve in solves:
            root, knee, tip = solve["points"]
            length = apart(root, knee) + apart(knee, tip)
            assert apart(tip, solve["target"]) < 0.005 * length
            ours = our_knee(root, knee, tip, solve["target"], solve["pole"])
            assert apart(knee, ours) < 0.01 * length


def assert_diagnosed(recording, target, fault, model=HUMANOID):
    scene = scene_file(hero(limb("leftleg", target), pose=str(recording), model=str(model)))
    report = iktools.check(scene, isolated=True)
    found = {it.rule for it in report.findings if it.severity != "note" and it.entity}
    assert found & {"engine-miss", "bend-flip"} == FAULTS[fault]
    assert fault != "healthy" or not (found or report.skipped)


@needs_blender
@pytest.mark.parametrize("fault", FAULTS)
def test_a_run_recorded_in_blender_is_diagnosed(blender, folder, fault):
    assert_diagnosed(folder / f"{fault}.json", "leftleg target", fault)


@needs_blender
@needs_real_rigs
def test_a_run_is_quiet_where_blender_rests_in_the_bind_pose(blender, folder, models):
    assert_diagnosed(folder / "posed.json", "leftleg target", "healthy", models[POSED])


@needs_blender
def test_a_recording_has_blenders_places_and_the_files_bone_axes(blender, folder):
    options = {"pose_file": folder / "healthy.json", "time": 0.5, "space": "blender"}
    rest = {it.name: it.local for it in iktools.bones(HUMANOID, space="blender").bones}
    for bone in iktools.bones(HUMANOID, **options).bones:
        assert bone.position == pytest.approx(blender["healthy"][1][bone.name], abs=1e-5)
        assert bone.local.translation == pytest.approx(rest[bone.name].translation, abs=0.01)


@needs_node
def test_runs_recorded_in_three_js_are_diagnosed(tmp_path):
    recordings = run_script("record.js", HUMANOID, SAMPLES / "recorders" / "three_recorder.js")
    for fault in FAULTS:
        (tmp_path / f"{fault}.json").write_text(json.dumps(recordings[fault]))
        assert_diagnosed(tmp_path / f"{fault}.json", "foot", fault)
