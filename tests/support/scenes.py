"""Scenes written in a test, and their solved poses measured without any of the solver's word."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import iktools
from tests.support.real_rigs import SAMPLES

HUMANOID, FOX = str(SAMPLES / "humanoid.glb"), str(SAMPLES / "fox.glb")
FLOOR = {"name": "floor", "shape": {"box": [40, 0.2, 40]}, "position": [0, -0.1, 0], "ground": True}

_FOLDER = tempfile.TemporaryDirectory()


def scene_file(*entities, **settings):
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=_FOLDER.name, delete=False) as file:
        json.dump({"entities": list(entities), **settings}, file, default=np.ndarray.tolist)
    return Path(file.name)


def keys(*pairs, **options):
    return {"keys": [list(pair) for pair in pairs], **options}


def hero(*components, **more):
    return {"name": "hero", "model": HUMANOID, "components": list(components), **more}


def rope(lengths, *components, along=(0, 1, 0), edits=None, **more):
    """An inline chain of bones b0, b1, …, with `edits` {index: keys} to single bones."""
    bones = [{"name": "b0"}] + [
        {"name": f"b{index + 1}", "parent": f"b{index}", "position": np.multiply(along, length)}
        for index, length in enumerate(lengths)
    ]
    for index, edit in (edits or {}).items():
        bones[index] |= edit
    return {"name": "rope", "bones": bones, "components": list(components), **more}


def chain(segments, target, **more):
    return {
        "type": "IKChain",
        "rootBone": "b0",
        "tipBone": f"b{segments}",
        "target": target,
        **more,
    }


def limb(role, target, **more):
    return {"type": "IKLimb", "role": role, "target": target, **more}


@dataclass(frozen=True)
class Solved:
    """The first entity of a `state --bones` report or frame."""

    report: object

    @property
    def components(self):
        return self.report.entities[0].components

    @property
    def first(self):
        return self.components[0]

    @property
    def rules(self):
        return {finding.rule for finding in self.report.findings}

    def finding(self, rule):
        return next(finding for finding in self.report.findings if finding.rule == rule)

    def bone(self, name):
        return next(b for b in self.report.entities[0].bones if name in (b.name, b.role))

    def at(self, name):
        return np.array(self.bone(name).position)

    def miss(self, name, target):
        return float(np.linalg.norm(self.at(name) - target))

    def bend(self, *names):
        """The angle in degrees between the two segments through three bones."""
        first, middle, last = map(self.at, names)
        return degrees_between(middle - first, last - middle)

    def turn_from(self, other, name):
        """The degrees by which a bone's local rotation differs from that in `other`."""
        return degrees_turned(*(it.bone(name).local.rotation for it in (self, other)))

    def axis(self, name, local):
        return rotated(self.bone(name).rotation, local)

    def seen_from(self, name, other):
        """The place of a bone, and its x and y axes, in the axes of `other`."""
        x, y, z, w = self.bone(other).rotation
        axes = (self.axis(name, it) for it in ([1, 0, 0], [0, 1, 0]))
        return np.array(
            [rotated([-x, -y, -z, w], it) for it in (self.at(name) - self.at(other), *axes)]
        )


def solved(*entities, settings=None, **options):
    return Solved(iktools.state(scene_file(*entities, **settings or {}), bones=True, **options))


def swept(*entities, duration, **options):
    return iktools.state(scene_file(*entities, duration=duration), sweep=True, **options)


def track(sweep, name):
    """(frames, 3): one bone of a sweep made with `bones=True`."""
    return np.array([Solved(frame).at(name) for frame in sweep.frames])


def turn_steps(sweep, name):
    """(frames − 1,): how many degrees a bone turns in the world from each frame to the next."""
    rotations = [Solved(frame).bone(name).rotation for frame in sweep.frames]
    return np.array(list(map(degrees_turned, rotations, rotations[1:])))


def degrees_turned(one, other):
    gap = min(np.linalg.norm(np.add(one, np.multiply(sign, other))) for sign in (1, -1))
    return float(np.degrees(4 * np.arcsin(gap / 2)))


def rotated(quaternion, vector):
    *axis, w = quaternion
    return np.asarray(vector) + 2 * np.cross(axis, np.cross(axis, vector) + w * np.asarray(vector))


def degrees_between(a, b):
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b))))


def box(name, size, position, **more):
    """A box that is ground."""
    return {"name": name, "shape": {"box": size}, "position": position, "ground": True, **more}
