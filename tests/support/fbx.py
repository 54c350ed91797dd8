"""Variants of the sample FBX, the Autodesk SDK as a witness, and motions to write."""

import platform
import subprocess
import zlib
from dataclasses import replace

import numpy as np
import pytest

from iktools.formats import load
from iktools.formats.fbx.objects import Objects, name_of, properties_of
from iktools.formats.fbx.records import record
from iktools.maths import quaternions
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.motion import Motion
from tests.support.node import SCRIPTS
from tests.support.real_rigs import SAMPLES

SAMPLE = SAMPLES / "humanoid.fbx"
_SDK = SCRIPTS / "node_modules" / "fbx2gltf" / "bin" / platform.system() / "FBX2glTF"
_ARRAYS = {b"i": "<i4", b"l": "<i8", b"f": "<f4", b"d": "<f8"}

needs_sdk = pytest.mark.skipif(
    not (_SDK.is_file() and platform.machine() == "x86_64"),
    reason="run `npm install --prefix tests/js`, on x86-64",
)


def through_sdk(path):
    """The rig as the Autodesk SDK evaluates it, at 60 frames a second."""
    _SDK.chmod(0o755)  # npm does not keep the mode
    command = [_SDK, "--binary", "--anim-framerate", "bake60", "-i", path, "-o", f"{path}-sdk"]
    subprocess.run(command, check=True, capture_output=True)
    return load(path.with_name(f"{path.name}-sdk.glb"))


def sample_with(changes, takes=True):
    """`changes` is {end of a node's name, or "" for the settings: {property: value}}."""
    objects = Objects(SAMPLE.read_bytes())
    for name, values in changes.items():
        owners = (it for it in objects.all(b"Model") if name_of(it).decode().endswith(name))
        owner = next(owners) if name else objects.tree.root.child(b"GlobalSettings")
        properties = properties_of(owner)
        for key, value in values.items():
            fields = map(float, value) if isinstance(value, tuple) else [value]
            kind = (
                b"Vector3D" if isinstance(value, tuple) else b"double" if key[-1] == "r" else b"int"
            )
            properties[key.encode()] = record(b"P", key.encode(), kind, b"", b"", *fields)
        owner.child(b"Properties70").children = list(properties.values())
    if not takes:
        connections = objects.tree.root.child(b"Connections")
        connections.children = [it for it in connections.children if it.value(0) != b"OP"]
    return objects.to_bytes()


def as_text(data):
    """The same records as an ASCII FBX."""
    sections = [it for it in Objects(data).tree.root.children if it.name != b"FileId"]
    return b"; FBX 7.4.0 project file\n" + b"".join(map(_text, sections)).replace(
        b'"iktools"', b'"FBX SDK"'
    )


def _text(item):
    fields = b", ".join(_field(item, index) for index in range(len(item.fields)))
    block = b" {\n%b}" % b"".join(map(_text, item.children)) if item.is_block else b""
    return b"%b: %b%b\n" % (item.name, fields, block)


def _field(item, index):
    data, value = item.fields[index], item.value(index)
    if data[:1] in _ARRAYS:
        numbers = np.frombuffer(zlib.decompress(data[13:]), _ARRAYS[data[:1]]).tolist()
        return b"*%d {\na: %b\n}" % (len(numbers), ",".join(map(repr, numbers)).encode())
    if isinstance(value, bytes):
        return b'"%b"' % b"::".join(value.split(b"\0\1")[::-1])
    return repr(value).encode()


def swaying(motion, joints=None, name=None):
    """With `joints`, or every bone, swaying about axes of their own."""
    joints = list(joints or motion.skeleton.bones)
    axes = np.random.default_rng(0).normal(size=(3, len(joints), 1)) * 0.6

    def sway(pose, frames):
        turns = quaternions.from_rotation_vector(axes * np.cos(3.0 * motion.times[frames]))
        return pose.with_rotations(joints, quaternions.multiply(pose.rotation[:, joints], turns))

    return replace(motion.edited(sway), name=name or motion.name)


def new_motion(rig, name="new"):
    """Half a second at 60 frames a second, which comes from none of the rig's clips."""
    return swaying(Motion.of_poses(Character(rig), np.arange(31) / 60, rig.skeleton.rest, name))


def positions(rig, clip, times):
    """{node's name: (3, frames)}"""
    world = world_transforms(rig.skeleton, find_clip(rig.clips, clip).sample(times))
    return {name: world[:, 3, joint] for joint, name in enumerate(rig.skeleton.names)}


def miss(motion, found):
    """The furthest that any bone of `motion` is from `found`, as a share of the rig's size."""
    skeleton, world = motion.skeleton, motion.world(slice(None))[:, 3]
    gaps = [np.abs(found[skeleton.names[bone]] - world[:, bone]).max() for bone in skeleton.bones]
    return max(gaps) / np.ptp(world[:, skeleton.bones, 0], axis=1).max()
