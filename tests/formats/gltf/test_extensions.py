import gzip
import sys

import pytest

import iktools
from iktools.errors import InputError
from iktools.formats import load
from tests.support import cli
from tests.support.gltf import GltfBuilder
from tests.support.projects import write
from tests.support.real_rigs import SAMPLES


def arm(**fields):
    gltf = GltfBuilder()
    gltf.skin(gltf.chain({"upper": (0, 1, 0), "lower": (0, 1, 0)}))
    gltf.json |= fields
    return gltf


def test_a_required_extension_that_could_move_a_bone_is_refused_by_name():
    with pytest.raises(InputError, match='requires the extension "ACME_anim_codec",'):
        arm(extensionsRequired=["KHR_texture_basisu", "ACME_anim_codec"]).rig()


@pytest.mark.parametrize(
    "name", ["KHR_materials_unlit", "EXT_texture_webp", "KHR_lights_punctual", "ACME_toon"]
)
def test_a_required_extension_of_looks_is_no_obstacle(name):
    gltf = arm(extensionsRequired=[name], materials=[{"extensions": {"ACME_toon": {}}}])
    assert len(gltf.rig().skeleton) == 2


@pytest.mark.parametrize(
    "asset", [{"version": "3.0"}, {"version": 20}, {"version": "2.1", "minVersion": "2.1"}]
)
def test_a_later_version_is_refused(asset):
    with pytest.raises(InputError, match=f"this is glTF {asset['version']}"):
        arm(asset=asset).rig()


def test_a_later_minor_version_that_asks_nothing_new_is_read():
    assert len(arm(asset={"version": "2.1"}).rig().skeleton) == 2


def test_a_node_constraint_is_said_not_to_be_applied(tmp_path):
    gltf = arm()
    constraint = {"constraint": {"rotation": {"source": 0}}}
    gltf.json["nodes"][1]["extensions"] = {"VRMC_node_constraint": constraint}
    path = gltf.save(tmp_path / "arm.glb")
    said = [*iktools.bones(path).notes, *(it.reason for it in iktools.check(path).skipped)]
    assert sum("VRMC_node_constraint is not applied" in it and "lower" in it for it in said) == 2


def test_a_file_that_needs_a_missing_package_says_what_to_install(tmp_path, monkeypatch):
    gltf = arm()
    gltf.clip("wave", (1, "translation", [0, 1], [[0, 1, 0], [1, 1, 0]]))
    for view in gltf.json["bufferViews"]:
        view["extensions"] = {"EXT_meshopt_compression": dict(view)}
    monkeypatch.setitem(sys.modules, "meshopt", None)
    assert "pip install meshopt" in cli.refusal("bones", gltf.save(tmp_path / "arm.glb"))


@pytest.mark.parametrize(
    "data", [gzip.compress(b"BLENDER-v293"), b"\x28\xb5\x2f\xfd\0\0\0\0"], ids=["gzip", "zstd"]
)
def test_a_compressed_blend_gets_the_advice_to_export(tmp_path, data):
    assert "a Blender file" in cli.refusal("bones", write(tmp_path / "hero.blend", data))
    assert "Unpack it" in cli.refusal("bones", write(tmp_path / "hero.glb", data))


def test_the_new_clip_of_a_vrma_comes_first_where_players_look(tmp_path):
    roles = iktools.bones(SAMPLES / "humanoid.glb").roles
    bones = {name: {"node": roles[name].node} for name in ("hips", "spine", "head")}
    document = load(SAMPLES / "humanoid.glb").original
    gltf = GltfBuilder()
    gltf.json, gltf.binary = document.root.data, bytearray(document.buffer(0))
    gltf.json["extensions"] = {"VRMC_vrm_animation": {"humanoid": {"humanBones": bones}}}
    source, output = gltf.save(tmp_path / "in.vrma"), tmp_path / "out.vrma"
    report = iktools.bake(source, output, clip="walk", lock_feet=True)
    assert [clip.name for clip in iktools.bones(output).clips] == [
        "baked",
        "idle",
        "crouch",
        "walk",
    ]
    assert report.round_trip_error < 1e-5
