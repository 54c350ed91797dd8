"""An FBX file as a Rig, in metres with +Y up."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.fbx.parsing import parse, require_whole
from iktools.formats.fbx.records import MAGIC
from iktools.formats.text import decode_text
from iktools.maths import quaternions
from iktools.maths.arrays import is_finite
from iktools.rig.clip import Clip
from iktools.rig.model import Declared, Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton, build_skeleton
from iktools.rig.skin import Mesh
from iktools.rig.tracks import Track, TrackBundle

_UNITS = {"metres": 1.0, "cm": 0.01, "mm": 0.001, "inches": 0.0254, "feet": 0.3048}
_IN_ENGINES = {
    "unity": "For an FBX, positions and rotations are as Unity imports it by default.",
    "unreal": "For an FBX, positions in the world are as Unreal imports it by default. Rotations"
    " and local transforms are not: Unreal keeps each bone's own axes, mirrored in Y.",
}
_AXES = ("+X", "−X", "+Y", "−Y", "+Z", "−Z", "no axis")


@dataclass(frozen=True, eq=False)
class FbxFile:
    path: Path
    data: bytes
    scene: dict[str, Any]  # as `ufbx_child.describe` gives it

    def side_files(self) -> tuple[Path, ...]:
        return ()

    @cached_property
    def node_of_id(self) -> dict[int, int]:
        """Nodes are numbered in the file's order, and the helpers that ufbx adds come last."""
        return {node["id"]: index for index, node in enumerate(self.scene["nodes"])}

    @cached_property
    def takes(self) -> list[int]:
        """For each clip, its place among all the takes, of which some are empty."""
        return [index for index, take in enumerate(self.scene["takes"]) if take]

    @cached_property
    def keys(self) -> Any:
        return parse(self.data, "keys")


def read(path: Path, data: bytes) -> Rig:
    data = data if data.startswith(MAGIC) else decode_text(data).encode(errors="replace")
    require_whole(data)
    file = FbxFile(path, data, parse(data, "scene"))
    skeleton, has_bones = _skeleton(file)
    rate = file.scene["frame_rate"]
    rig = Rig(
        skeleton=skeleton,
        clips=[_clip(file, skeleton, index) for index in range(len(file.takes))],
        path=path,
        has_skin=has_bones,
        declared=Declared(
            unit=file.scene["unit"],
            frame_rate=rate if 0 < rate <= 1000 else None,
            space_notes=_IN_ENGINES,
        ),
        read_meshes=partial(_meshes, file, skeleton),
        original=file,
        notes=(_axes_note(file),),
    )
    rig.require_sane_size()
    return rig


def _axes_note(file: FbxFile) -> str:
    unit, (_, up, front) = file.scene["unit"], file.scene["axes"]
    names = (name for name, metres in _UNITS.items() if abs(unit - metres) < 1e-6 * metres)
    own = f"{next(names, f'units of {unit:g} m')} with {_AXES[up]} up and {_AXES[front]} in front"
    return f"The FBX is in {own}, and is read in metres with +Y up."


def _skeleton(file: FbxFile) -> tuple[Skeleton, bool]:
    """The bones are the nodes that the file calls so, and those that a skin follows."""
    nodes = file.scene["nodes"]
    capacity.NODES.require(len(nodes))
    parents = [file.node_of_id.get(node["parent"], NO_PARENT) for node in nodes]
    # A helper takes the scale of a node whose children do not inherit it, and the node's role too.
    owners = [parents[index] if node["is_helper"] else index for index, node in enumerate(nodes)]
    names = [
        nodes[owner]["name"] + ("" if owner == index else " (scale)")
        for index, owner in enumerate(owners)
    ]
    followed = (cluster[0] for mesh in file.scene["meshes"] for cluster in mesh["clusters"])
    marked = (*followed, *(node["id"] for node in nodes if node["is_bone"]))
    bones = {owners[file.node_of_id[it]] for it in marked if it in file.node_of_id}
    rows = np.array([node["transform"] for node in nodes]).reshape(-1, 10)
    for name, row in zip(names, rows, strict=True) if not is_finite(rows) else ():
        if not is_finite(row):
            raise InputError(f"node {quoted(name)}: its transform is NaN or absurdly large")
    translation, rotation, scale = np.split(rows.T[:, :, None].copy(), (3, 7))
    rest = Pose(translation, quaternions.normalise(rotation), scale)
    skeleton = build_skeleton(names, parents, rest, bones or set(owners))
    kinds = zip(skeleton.is_bone, skeleton.nodes, strict=True)
    is_bone = tuple(is_between and owners[node] == node for is_between, node in kinds)
    return replace(skeleton, is_bone=is_bone), bool(bones)


def _clip(file: FbxFile, skeleton: Skeleton, index: int) -> Clip:
    take = file.scene["takes"][file.takes[index]]
    read_tracks = partial(_tracks, file, skeleton, file.takes[index])
    return Clip(take["name"], index, take["end"] - take["start"], skeleton.rest, read_tracks)


def _tracks(file: FbxFile, skeleton: Skeleton, index: int) -> list[Track]:
    take, tracks = file.scene["takes"][index], []
    timelines: dict[bytes, Any] = {}
    with located(file.path), located(f"take {quoted(take['name'])}"):
        capacity.CLIP_KEYS.require(sum(len(keys) // 32 for *_, keys in file.keys[index]))
        for node, name, keys in file.keys[index]:
            rows = np.frombuffer(keys).reshape(-1, 5 if name == "rotation" else 4)
            if node not in file.node_of_id or not len(rows):
                continue
            joint = skeleton.joint_of_node[file.node_of_id[node]]
            if not is_finite(rows):
                cause = f"a {name} of {quoted(skeleton.label(joint))} is NaN or absurdly large"
                raise InputError(cause)
            values = quaternions.unroll(rows[:, 1:].T).T if name == "rotation" else rows[:, 1:]
            track = Track(joint, name, "LINEAR", rows[:, 0] - take["start"], values)
            track = _within(track, take["end"] - take["start"])
            times = timelines.setdefault(track.times.tobytes(), track.times)
            tracks.append(replace(track, times=times))
    return tracks


def _within(track: Track, duration: float) -> Track:
    """With keys from 0 to `duration`. A take is a window on a timeline that may hold more."""
    times = track.times
    if times[0] == 0.0 and abs(times[-1] - duration) < 1e-9:
        return track
    if len(times) == 1:
        ends = np.unique([0.0, duration])
        return replace(track, times=ends, values=track.values.repeat(len(ends), axis=0))
    inside = times[(times > 1e-9) & (times < duration - 1e-9)]
    times = np.unique(np.concatenate(([0.0, duration], inside)))
    values = TrackBundle([track]).sample(times)[:, 0].T
    return replace(track, times=times, values=values)


def _meshes(file: FbxFile, skeleton: Skeleton) -> list[Mesh]:
    from iktools.formats.fbx.meshes import read_meshes

    joints = {id_: skeleton.joint_of_node[node] for id_, node in file.node_of_id.items()}
    with located(file.path):
        return read_meshes(file.scene["meshes"], skeleton, joints)
