import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from iktools import capacity
from iktools.errors import InputError
from iktools.formats import decode, load
from iktools.formats.fbx import parsing
from iktools.formats.terrain import terrain_triangles
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from tests.support.cli import iktools
from tests.support.fbx import SAMPLE, as_text, miss, positions, sample_with
from tests.support.real_rigs import SAMPLES

PATH = Path("a.fbx")
GLB = load(SAMPLES / "humanoid.glb")
WALK = Motion.of_clip(Character(GLB), GLB.clips[2])
Z_UP = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1}


@cache
def text():
    return as_text(SAMPLE.read_bytes())


@pytest.mark.parametrize("form", ["binary", "ASCII", "UTF-16 with CRLF"])
def test_the_sample_is_the_glb_in_metres(form):
    data = SAMPLE.read_bytes() if form == "binary" else text()
    rig = decode(
        PATH, data.decode().replace("\n", "\r\n").encode("utf-16") if "16" in form else data
    )
    assert [(clip.name, clip.duration) for clip in rig.clips] == [
        (clip.name, pytest.approx(clip.duration)) for clip in GLB.clips
    ]
    assert miss(WALK, positions(rig, "walk", WALK.times)) < 1e-5
    assert len(rig.skeleton.bones) == 25
    assert (rig.declared.unit, rig.declared.frame_rate) == (0.01, 60.0)
    assert [mesh.colour for mesh in rig.meshes] == [mesh.colour for mesh in GLB.meshes]
    ours, theirs = (terrain_triangles(it) for it in (rig, GLB))
    assert np.allclose(ours[0][:, ours[1]], theirs[0][:, theirs[1]], atol=1e-5)


def test_the_unit_and_axes_are_converted_and_said(tmp_path):
    (path := tmp_path / "a.fbx").write_bytes(sample_with({"": Z_UP | {"UnitScaleFactor": 2.54}}))
    report = iktools("bones", path, "hips", "--json").json
    x, y, z = GLB.rest_world[:, 3, GLB.skeleton.bones[0], 0] * 2.54
    assert report["bones"][0]["position"] == pytest.approx([x, z, -y], abs=1e-5)
    assert report["modelToWorld"] == pytest.approx(1.0)
    assert "inches with +Z up" in report["notes"][0]


@pytest.mark.parametrize(("space", "words"), [("unity", "as Unity"), ("unreal", "mirrored in Y")])
def test_a_space_says_what_holds_for_an_fbx(space, words):
    assert words in " ".join(iktools("bones", SAMPLE, "--space", space, "--json").json["notes"])


def test_empty_takes_are_not_clips():
    assert decode(PATH, sample_with({}, takes=False)).clips == []


@pytest.mark.parametrize("inherits", [1, 2])
def test_a_helper_for_scale_is_not_a_bone(inherits):
    changes = {
        "LeftArm": {"Lcl Scaling": (1, 2, 1)},
        "LeftForeArm": {"InheritType": 2},
        "LeftHand": {"InheritType": 1},
        "Spine2": {"Lcl Scaling": (1, 1, 3)},
        "Neck": {"InheritType": 2},
        "LeftShoulder": {"InheritType": inherits},
    }
    rig = decode(PATH, sample_with(changes))
    skeleton = rig.skeleton
    assert {skeleton.names[it] for it in skeleton.bones} == {
        GLB.skeleton.names[it] for it in GLB.skeleton.bones
    }
    assert [skeleton.parent_bone(bone) for bone in skeleton.bones].count(None) == 1
    arm = Character(rig).limb("leftarm").chain
    lengths = np.linalg.norm(np.diff(arm.points(rig.rest_world)[..., 0], axis=1), axis=0)
    assert lengths == pytest.approx([0.64, 0.29], abs=0.01)


def test_an_fbx_is_a_clip_file_and_a_ground(tmp_path):
    arguments = "head", "--clip", "walk", "--time", "0.4", "--json"
    own, borrowed = (
        iktools("bones", GLB.path, *arguments, *more).json["bones"][0]["position"]
        for more in ((), ("--clip-file", SAMPLE))
    )
    assert borrowed == pytest.approx(own, abs=1e-5)
    lying = sample_with({"": Z_UP | {"UnitScaleFactor": 100.0}})  # a giant, on its back
    (tmp_path / "giant.fbx").write_bytes(lying)
    feet = {"type": "IKRig", "grounding": True}
    vertices, _ = terrain_triangles(load(tmp_path / "giant.fbx"))
    top = vertices[:, vertices[1].argmax()].tolist()
    entities = [
        {"name": "hero", "model": str(GLB.path), "position": top, "components": [feet]},
        {"name": "giant", "model": "giant.fbx", "ground": True},
    ]
    (tmp_path / "scene.json").write_text(json.dumps({"entities": entities}))
    assert "GROUNDED on giant" in iktools("state", tmp_path / "scene.json").out


@pytest.mark.parametrize("form", ["binary", "ASCII"])
def test_a_file_that_is_cut_anywhere_is_refused(form):
    data = SAMPLE.read_bytes() if form == "binary" else text().rstrip()
    seams = [data.index(name) for name in (b"Objects", b"Connections", b"Takes")]
    for size in [
        *range(30, len(data), len(data) // 150),
        *seams,
        *range(len(data) - 200, len(data)),
    ]:
        with pytest.raises(InputError, match=r"a\.fbx: .*cut short"):
            decode(PATH, data[:size])


def test_a_file_with_no_curves_needs_no_takes():
    still = text().replace(b"AnimationCurve:", b"Unknown:")
    assert len(decode(PATH, still[: still.index(b"Takes:")]).skeleton.bones) > 20


def test_damage_and_a_crash_of_the_reader_are_messages(monkeypatch):
    with pytest.raises(InputError, match="cannot be read as FBX"):
        decode(PATH, text().replace(b"Vertices: *", b"Vertices: *x{", 1))
    crashed = subprocess.CompletedProcess([], -11, b"", b"")
    monkeypatch.setattr(parsing.subprocess, "run", lambda *_, **__: crashed)
    with pytest.raises(InputError, match=r"humanoid\.fbx: the FBX reader crashed"):
        load(SAMPLE)
    monkeypatch.setattr(parsing, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="needs the package ufbx"):
        load(SAMPLE)


def test_absurd_numbers_and_counts_are_refused(monkeypatch):
    with pytest.raises(InputError, match='node "mixamorig:Head": its transform is NaN'):
        decode(PATH, sample_with({"Head": {"Lcl Translation": (0, np.nan, 0)}}))
    monkeypatch.setattr(capacity, "NODES", capacity.Capacity("nodes", 10))
    with pytest.raises(InputError, match="31 nodes; the limit is 10"):
        load(SAMPLE)
