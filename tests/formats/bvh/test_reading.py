import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from iktools.errors import InputError
from iktools.formats import decode, load
from iktools.formats.bvh.parsing import parse
from iktools.formats.bvh.writing import Hierarchy, bvh_of
from iktools.maths import quaternions, vectors
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from tests.support.cli import iktools, refusal
from tests.support.fbx import positions
from tests.support.real_rigs import SAMPLES

WALK = SAMPLES / "walk.bvh"
ARM = """HIERARCHY
ROOT upper arm
{
  OFFSET 9 9 9
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT fore arm
  {
    OFFSET 0 1 0
    CHANNELS 3 Xrotation Yposition Zrotation
    End Site
    {
      OFFSET 0 3 0
    }
  }
}
MOTION
Frames: 2
Frame Time: .5
0 0 0 0 0 0 0 1 0
1 2 3 90 90 0 90 2 90
"""


def read(text):
    return decode(Path("a.bvh"), text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    "text",
    [
        ARM,
        ARM.replace("\n", "\r"),
        ARM.replace("\n", " \t\r\n\r\n").encode("utf-16"),
        ARM.replace("arm\n{", "arm {").replace("Site\n", "site").lower().encode("utf-8-sig"),
        "# exported by a script\n" + ARM.replace("Frames: 2", "Frames:\t1").rstrip(),
        ARM.replace("Frames: 2", "Frames: 3"),
    ],
)
def test_positions_replace_offsets_and_rotations_multiply_in_order(text):
    rig = read(text)
    found = {name: it[:, 0].tolist() for name, it in positions(rig, "a", np.array([0.5])).items()}
    assert found == {
        "upper arm": pytest.approx([1, 2, 3]),
        "fore arm": pytest.approx([1, 2, 5]),
        "fore arm_End": pytest.approx([1, -1, 5]),
    }
    assert (len(rig.skeleton.bones), rig.declared.frame_rate) == (2, 2.0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("90 2 90", "90 2", "line 20: 8 numbers, where the joints have 9 channels"),
        ("0 1 0\n1", "0 one 0\n1", 'line 19: "one" is not a number'),
        ("90 2 90", "90 nan 90", 'line 20: "nan" is not a finite number'),
        ("Frames: 2", "Frames: 9", "cut short: it has 2 of 9 frames"),
        ("Frames: 2", "Frames: 2000000", "2,000,000 frames; the limit is"),
        ("Time: .5", "Time: 0", "line 18: a frame cannot last 0 seconds"),
        ("OFFSET 0 1 0", "OFFSET 0 1", "line 8: an OFFSET is three numbers"),
        ("Yposition Zr", "Wposition Zr", 'line 9: "Wposition" is not a channel'),
        ("CHANNELS 3", "CHANNELS 4", "line 9: CHANNELS is followed by their number"),
        ("}\nMOTION", "MOTION", '"upper arm" has no "}"'),
        ("}\nMOTION", "}}\nMOTION", 'line 15: did not expect "}"'),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        read(ARM.replace(old, new))


def test_a_file_that_is_cut_is_refused():
    last_row = ARM.rindex("1 2 3")
    for size in {*range(len("HIERARCHY"), len(ARM) - 2)} - {last_row}:  # which is a miscount by one
        with pytest.raises(InputError, match=r"a\.bvh: "):
            read(ARM[:size])


def rewritten(path, turn_motion=quaternions.IDENTITY, bones_along_x=False, first_row=None):
    """The sample walk, as other exporters would have it."""
    rig = load(WALK)
    joints, motion = parse(WALK.read_bytes()).joints, Motion.of_clip(Character(rig), rig.clips[0])
    zero = np.tile(quaternions.IDENTITY[..., None], (len(joints), 1))
    if bones_along_x:
        for joint in joints[:0:-1]:
            zero[:, joint.parent] = quaternions.between(np.array([joint.offset]).T, vectors.X)
        for index, joint in enumerate(joints[1:], 1):
            offset = quaternions.rotate(zero[:, joint.parent], np.array([joint.offset]).T)
            joints[index] = replace(joint, offset=offset[:, 0].tolist())
    sources = [rig.skeleton.joint_of_node[node] for node in range(len(joints))]
    lines = bvh_of(Hierarchy(joints, sources, zero, turn_motion), motion).decode().splitlines()
    if first_row:
        lines[-len(motion.times)] = " ".join([first_row] * len(lines[-1].split()))
    path.write_text("\n".join(lines))
    return path


Z_UP = quaternions.about(vectors.X, np.array([-np.pi / 2]))


@pytest.mark.parametrize(
    ("changes", "up"),
    [
        ({}, "y"),
        ({"bones_along_x": True}, "y"),
        ({"turn_motion": Z_UP}, "z"),
        ({"first_row": "0"}, "y"),
    ],
)
def test_any_zero_pose_gives_a_body_that_stands_on_the_floor(changes, up, tmp_path):
    path = rewritten(tmp_path / "a.bvh", **changes)
    assert f"--unit cm --up {up}" in load(path).notes[0]
    assert ("reference pose" in load(path).notes[-1]) == ("first_row" in changes)
    flags = "--unit", "cm", "--up", up, "--json"
    report = iktools("bones", path, "--solved", *flags).json
    places = {bone["role"]: bone["position"] for bone in report["bones"]}
    assert report["facing"] == pytest.approx([0, 0, 1], abs=0.05)
    assert [places[role][1] for role in ("leftfoot", "hips")] == pytest.approx(
        [0.08, 0.97], abs=0.04
    )
    findings = iktools("check", path, *flags).json["findings"]
    assert [it["rule"] for it in findings if it["severity"] != "note"] == []


def test_bones_shows_the_offsets_and_says_that_it_has_no_unit():
    report = iktools("bones", WALK, "hips", "--json").json
    assert report["bones"][0]["position"] == [0, 0, 0]
    assert "taken as they are" in report["notes"][0]
    assert "--up are ignored" in iktools("bones", SAMPLES / "fox.glb", "--unit", "cm").out
    assert iktools("check", WALK, "--fail-on", "warning").code == 0


def test_a_scene_states_the_unit_and_a_flag_overrides_it(tmp_path):
    scene = json.loads(iktools("init", WALK, "--unit", "cm", "--up", "y", "-o", "-").out)
    scene["entities"][0] |= {"model": str(WALK), "animation": {"clip": "walk"}}
    (path := tmp_path / "scene.json").write_text(json.dumps(scene))
    heights = [
        iktools("bones", path, "hips", *flags, "--json").json["bones"][0]["position"][1]
        for flags in ((), ("--unit", "0.02"))
    ]
    assert heights == pytest.approx([0.93, 1.86], rel=0.05)
    assert "--unit: expected m, cm" in refusal("bones", WALK, "--unit", "-1")
    assert "--up: expected y or z" in refusal("bones", WALK, "--up", "x")
    scene["entities"][0]["modelUnit"] = "furlong"
    path.write_text(json.dumps(scene))
    assert "modelUnit: expected m, cm" in refusal("state", path)


def test_two_takes_of_one_skeleton_do_not_differ_at_rest(tmp_path):
    lines = WALK.read_text().replace("Frames: 91", "Frames: 11").splitlines()
    (tmp_path / "start.bvh").write_text("\n".join(lines[:-80]))
    changes = iktools("diff", WALK, tmp_path / "start.bvh", "--json").json["changes"]
    assert [change["kind"] for change in changes] == ["clip-duration"]


def test_an_angle_that_wraps_round_flips_no_sign():
    text = ARM.replace("0 0 0 0 0 0 0 1 0", "0 0 0 179 0 0 0 1 0").replace(
        "90 90 0 90", "-179 0 0 0"
    )
    turns = [it.values for it in read(text).clips[0].tracks if it.property == "rotation"]
    assert all(first @ second > 0 for first, second in turns)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [(["--unit", "mm"], "--unit cm"), (["--unit", "cm", "--up", "z"], "--up y")],
)
def test_a_flag_that_does_not_suit_the_body_is_questioned(flags, advice):
    (note,) = iktools("clips", WALK, *flags, "--json").json["notes"]
    assert advice in note
