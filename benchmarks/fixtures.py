"""The models and scenes that the benchmarks make for themselves."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from iktools.formats import encode
from iktools.formats.gltf.draft import Draft
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose
from sample_rigs import humanoid_clips
from sample_rigs.export import glb_of_figure
from sample_rigs.figure import Bone, Figure, skeleton_of
from sample_rigs.humanoid import humanoid
from sample_rigs.shapes import grid_triangles

HILLS_WIDTH = 100.0
FPS = 30

_WALKING_SPEED = 1.2
_CIRCLE_RADIUS = 40.0


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


def scratch(name: str, content: bytes = b"") -> Path:
    """A file that lasts as long as this process."""
    path = Path(_folder().name, name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def scene(name: str, frames: int, *entities: dict[str, Any]) -> Path:
    data = {"fps": FPS, "duration": (frames - 1) / FPS, "entities": entities}
    return scratch(f"{name}.json", json.dumps(data).encode())


def hill_height(x: Floats, z: Floats) -> Floats:
    height: Floats = 0.05 * (np.sin(1.3 * x) + np.sin(1.7 * z + 0.4 * x))
    return height


def hills() -> tuple[Floats, Ints]:
    """Vertices (3, vertices) and 1,002,528 triangles (3, triangles), centred on the origin."""
    x, z = np.meshgrid(*[np.linspace(-0.5, 0.5, 709) * HILLS_WIDTH] * 2, indexing="ij")
    vertices = np.array((x, hill_height(x, z), z)).reshape(3, -1)
    return vertices, grid_triangles(np.arange(x.size).reshape(x.shape))


@cache
def ground() -> dict[str, Any]:
    """The hills, as an entity."""
    vertices, triangles = hills()
    draft = Draft({"asset": {"version": "2.0"}, "nodes": [{"mesh": 0}]})
    position = draft.add_accessor(vertices.T, bounds=True)
    indices = draft.add_accessor(triangles.T.reshape(-1, 1).astype(np.uint32))
    primitive = {"attributes": {"POSITION": position}, "indices": indices}
    draft.append("meshes", {"primitives": [primitive]})
    return {"name": "hills", "model": str(scratch("hills.glb", draft.to_glb())), "ground": True}


FLOOR = {"name": "floor", "shape": {"box": [99, 1, 99]}, "position": [0, -0.5, 0], "ground": True}


@cache
def _walking_figure() -> Figure:
    """The sample humanoid with fingers, 65 bones in all, and a walk that moves them."""
    figure = humanoid()
    bones = list(figure.bones)
    for side, sign in (("Left", 1), ("Right", -1)):
        for row, finger in enumerate(("Pinky", "Ring", "Middle", "Index", "Thumb")):
            names = [f"{side}Hand", *(f"{side}Hand{finger}{n}" for n in range(1, 5))]
            bones += [
                Bone(names[n], names[n - 1], (sign * (84 + 3 * n), 143, 2 * row - 4))
                for n in range(1, 5)
            ]
    walk = humanoid_clips.walk(bones)
    joint_of = skeleton_of(bones).joint_of_node
    fingers = [joint_of[node] for node in range(len(figure.bones), len(bones))]
    curl = quaternions.about(vectors.Z, 0.1 * np.sin(2.0 * np.pi * walk.times / walk.times[-1]))
    pose = walk.pose(slice(None))
    curled = quaternions.multiply(pose.rotation[:, fingers], curl[:, None])
    walk = Motion.of_poses(walk.character, walk.times, pose.with_rotations(fingers, curled), "walk")
    return replace(figure, bones=bones, clips=[walk])


@cache
def biped(clips: int = 1) -> Path:
    figure = _walking_figure()
    walks = [replace(figure.clips[0], name=f"walk{n or ''}") for n in range(clips)]
    return scratch(f"biped{clips}.glb", glb_of_figure(replace(figure, clips=walks)))


@cache
def take(minutes: int) -> Path:
    """A capture at 120 Hz on 68 nodes: a walk round a circle, a fifth too fast for its stride."""
    figure = _walking_figure()
    cycle, skeleton = figure.clips[0].as_clip(), figure.clips[0].skeleton
    hips, times = skeleton.names.index("Hips"), np.arange(minutes * 60 * 120 + 1) / 120.0
    radius = _CIRCLE_RADIUS / figure.unit

    def pose(frames: Frames) -> Pose:
        walking = cycle.sample(times[frames] % cycle.duration)
        turn = quaternions.about(vectors.Y, times[frames] * 1.2 * _WALKING_SPEED / _CIRCLE_RADIUS)
        place = quaternions.rotate(turn, walking.translation[:, hips] - radius * vectors.X)
        heading = quaternions.multiply(turn, walking.rotation[:, hips])
        return walking.with_translation(hips, place).with_rotation(hips, heading)

    capture = Motion(figure.clips[0].character, times, pose, "take")
    prop = Bone("Prop", "RightHand", (-84, 140, 0))
    figure = replace(figure, bones=[*figure.bones, prop], clips=[capture])
    return scratch(f"take{minutes}.glb", glb_of_figure(figure))


def walker(frames: int) -> dict[str, Any]:
    """An entity that walks a wide circle, with its feet grounded and locked."""
    seconds = range(frames // FPS + 2)
    turned = [second * _WALKING_SPEED / _CIRCLE_RADIUS for second in seconds]
    places = [[-_CIRCLE_RADIUS * np.cos(a), 0, _CIRCLE_RADIUS * np.sin(a)] for a in turned]
    headings = [[0, np.sin(a / 2), 0, np.cos(a / 2)] for a in turned]
    return {
        "name": "hero",
        "model": str(biped()),
        "animation": {"clip": "walk"},
        "position": {"keys": list(zip(seconds, places, strict=True))},
        "rotation": {"keys": list(zip(seconds, headings, strict=True))},
        "components": [{"type": "IKRig", "grounding": True, "footLock": True}],
    }


def rope(count: int) -> Path:
    """One line of `count` bones, all of which sway for a second."""
    names = [f"link{n}" for n in range(count)]
    skeleton = skeleton_of(
        [Bone(name, names[n - 1] if n else None, (0, 0.1 * n, 0)) for n, name in enumerate(names)]
    )
    times = np.linspace(0.0, 1.0, FPS + 1)
    sway = quaternions.about(vectors.Z, 0.01 * np.sin(2.0 * np.pi * times))
    pose = skeleton.rest.held_for(len(times)).with_rotations(range(count), sway[:, None])
    rig, name = Rig(skeleton), f"rope{count}.glb"
    motion = Motion.of_poses(Character(rig), times, pose, "sway")
    return scratch(name, encode(rig, [motion], Path(name)).data)
