import struct

import pytest

from iktools.errors import InputError
from iktools.formats import load
from iktools.formats.gltf.document import ALLOW_OUTSIDE_VARIABLE
from tests.support.gltf import GltfBuilder


@pytest.fixture
def gltf():
    gltf = GltfBuilder()
    gltf.clip("grow", (gltf.node("root"), "scale", [0, 2], [(1, 1, 1), (3, 3, 3)]))
    return gltf


def duration(path):
    return load(path).clips[0].duration


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "a.vrm", "no-suffix"])
def test_every_container_is_known_by_its_content(gltf, tmp_path, name):
    assert duration(gltf.save(tmp_path / name).rename(tmp_path / "renamed.gltf")) == 2


def test_unknown_chunks_are_skipped(gltf, tmp_path):
    data = bytearray(gltf.glb() + struct.pack("<I4s4x", 4, b"MORE"))
    data[8:12] = struct.pack("<I", len(data))
    (tmp_path / "a.glb").write_bytes(data)
    assert duration(tmp_path / "a.glb") == 2


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_a_file_cut_anywhere_is_refused(gltf, tmp_path, name):
    data = gltf.save(tmp_path / name).read_bytes()
    for size in range(4, len(data), 13):
        (tmp_path / name).write_bytes(data[:size])
        with pytest.raises(InputError, match=f"{name}: .*(cut short|not valid JSON)"):
            load(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"BLENDER-v304", "a Blender file.*Export it as glTF"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (b"PK\3\4", "archive"),
        (b"<!DOCTYPE html>", "web page"),
        (b"\x89PNG", "not a glTF, GLB, VRM, FBX, BVH or scene"),
        (b"glTF\1" + bytes(20), "GLB version 1"),
        (b'{"asset": {"version": "1.0"}}', "glTF 1.0"),
        (b'{"name": "package"}', "not a glTF"),
        (b"[]", "expected an object"),
    ],
)
def test_other_files_are_told_what_they_are(tmp_path, content, message):
    (tmp_path / "a.glb").write_bytes(content)
    with pytest.raises(InputError, match=f"a.glb: .*{message}"):
        load(tmp_path / "a.glb")


@pytest.mark.parametrize("uri", ["my%20keys.bin", "my keys.bin", ".\\My Keys.bin"])
def test_a_buffer_beside_the_model_is_found(gltf, tmp_path, uri):
    (tmp_path / "my keys.bin").write_bytes(gltf.binary)
    assert duration(gltf.save(tmp_path / "a.gltf", uri)) == 2


def test_a_cut_buffer_is_refused(gltf, tmp_path):
    (tmp_path / "keys.bin").write_bytes(gltf.binary[:-1])
    with pytest.raises(InputError, match="cut short"):
        duration(gltf.save(tmp_path / "a.gltf", "keys.bin"))


def test_a_url_is_refused(gltf, tmp_path):
    (tmp_path / "keys.bin").write_bytes(gltf.binary)
    with pytest.raises(InputError, match="opens no URL"):
        duration(gltf.save(tmp_path / "a.gltf", (tmp_path / "keys.bin").as_uri()))


@pytest.mark.parametrize("uri", ["../keys.bin", "%2E%2E/keys.bin", "{outside}", "link.bin"])
def test_a_buffer_outside_the_folder_needs_permission(gltf, tmp_path, monkeypatch, uri):
    outside, folder = tmp_path / "keys.bin", tmp_path / "model"
    outside.write_bytes(gltf.binary)
    folder.mkdir()
    (folder / "link.bin").symlink_to(outside)
    path = gltf.save(folder / "a.gltf", uri.format(outside=outside))
    with pytest.raises(InputError, match="--allow-outside"):
        duration(path)
    monkeypatch.setenv(ALLOW_OUTSIDE_VARIABLE, "1")
    assert duration(path) == 2
