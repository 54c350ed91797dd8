"""A model as Godot imports it: other names, perhaps another scale, and perhaps other bone axes."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np

from iktools.errors import located
from iktools.formats.godot.project import NO_PROPERTIES, Project, Properties
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, column
from iktools.rig.model import Rig
from iktools.rig.references import fold
from iktools.rig.skeleton import NO_PARENT

_X, _Y, _Z = vectors.X, vectors.Y, vectors.Z
# Where the Y and Z axes of SkeletonProfileHumanoid's bones point at rest, on the left side.
_PROFILE_AXES = {
    **dict.fromkeys(("Root", "Hips", "Spine", "Chest", "UpperChest", "Neck", "Head"), (_Y, _Z)),
    **dict.fromkeys(("Eye", "Toes"), (_Z, -_Y)),
    **dict.fromkeys(("Jaw", "Foot"), (_Z, _Y)),
    **dict.fromkeys(("UpperArm", "Hand"), (_X, -_Y)),
    "Shoulder": (_X, _Y),
    "LowerArm": (_X, _Z),
    "UpperLeg": (-_Y, _Z),
    "LowerLeg": (-_Y, -_Z),
}


def bone_name(name: str) -> str:
    return re.sub(r"[:/]", "_", name)


def node_name(name: str) -> str:
    return re.sub(r'[.:@/"%]', "_", name)


def bone_map_entries(bone_map: Properties) -> dict[str, str]:
    """{the profile's name: the bone's}, for the bones that are mapped."""
    entries = bone_map.under("bone_map")
    return {name: entries.text(name) for name in entries if entries.text(name)}


def import_settings(project: Project, written: str, folder: Path) -> Properties:
    """What the .import file beside a model says. A fresh checkout may have none."""
    path = project.locate(f"{written}.import", folder)
    with located(f"{written}.import"):
        return project.read(path).section("params") if path.is_file() else NO_PROPERTIES


def retarget_options(settings: Properties) -> Properties:
    """Those of the first skeleton that has a bone map."""
    nodes = settings.under("_subresources").under("nodes")
    mapped = (nodes.under(path) for path in nodes if "retarget/bone_map" in nodes.under(path))
    return next(mapped, NO_PROPERTIES).under("retarget")


class ImportedModel:
    """A rig, and the settings that Godot imports it with."""

    def __init__(self, rig: Rig, settings: Properties = NO_PROPERTIES) -> None:
        self.rig = rig
        self._skeleton = rig.skeleton
        self._retarget = retarget_options(settings)
        bone_map = self._retarget.resource("bone_map")
        entries = bone_map_entries(bone_map) if bone_map else {}
        found = {name: self._by_own_name(bone) for name, bone in entries.items()}
        self.profile = {name: joint for name, joint in found.items() if joint is not None}
        self._renames = self._option("bone_renamer/rename_bones")
        scale = settings.number("nodes/root_scale", 1.0)
        is_applied = settings.flag("nodes/apply_root_scale", True)
        self.applied_scale, self.root_scale = (scale, 1.0) if is_applied else (1.0, scale)

    @property
    def rewrites_axes(self) -> bool:
        method = self._retarget.integer("rest_fixer/retarget_method", 1)
        return self._option("rest_fixer/overwrite_axis") and method != 0

    @property
    def fixes_silhouette(self) -> bool:
        return self._retarget.flag("rest_fixer/fix_silhouette/enable")

    def find_bone(self, name: str) -> int | None:
        if self._renames and name in self.profile:
            return self.profile[name]
        return self._by_own_name(name)

    def name_at(self, index: int) -> str:
        """A bone's name from Godot's index, which is known only if the scene embeds the bones."""
        skeleton = self._skeleton
        is_known = self.rig.path is None and 0 <= index < len(skeleton)
        return skeleton.names[skeleton.joint_of_node[index]] if is_known else ""

    def reference(self, joint: int) -> str:
        """What one of our own scenes calls the bone."""
        skeleton, name = self._skeleton, self._skeleton.names[joint]
        namesakes = [it for it in skeleton.bones if skeleton.names[it] == name]
        is_clear = namesakes == [joint] or skeleton.names.count(name) == 1
        return name if is_clear and not re.match("@|role:|$", name) else f"@{skeleton.nodes[joint]}"

    def bone_name(self, joint: int) -> str:
        renamed = (name for name, at in self.profile.items() if at == joint and self._renames)
        return next(renamed, self.own_name(joint))

    def own_name(self, joint: int) -> str:
        """The bone's name before any bone map."""
        name = bone_name(self._skeleton.names[joint]) or "bone"
        place = self._namesakes[name].index(joint) if joint in self._namesakes[name] else 0
        return f"{name}_{place + 1}" if place else name

    def find_node(self, name: str) -> int | None:
        """A joint that Godot makes a node of. It numbers a name that is taken."""
        nodes = self._nodes
        return nodes.get(fold(name), nodes.get(fold(re.sub(r"_?\d+$", "", name))))

    def skeleton_path(self, joint: int) -> list[str]:
        """The names of the nodes from the model's root down to the skeleton of `joint`."""
        skeleton = self._skeleton
        above = [it for it in skeleton.lineage(joint) if not skeleton.is_bone[it]]
        name = "Skeleton3D"
        if self._renames and self._option("bone_renamer/unique_node/make_unique"):
            name = (
                self._retarget.text("bone_renamer/unique_node/skeleton_name") or "GeneralSkeleton"
            )
        return [*(node_name(skeleton.names[it]) or "Node" for it in above), name]

    def node_transform(self, joint: int | None) -> Floats:
        """(3, 4, 1): where the node of `joint` rests in the imported scene."""
        if joint is None or joint == NO_PARENT:
            return transforms.IDENTITY
        holds_bones = any(self._skeleton.is_below(it, joint) for it in self._skeleton.bones)
        if holds_bones and self._option("rest_fixer/apply_node_transforms"):
            return transforms.IDENTITY
        transform = self.rig.rest_world[:, :, joint].copy()
        transform[:, 3] *= self.applied_scale
        return transform

    def bone_frame(self, joint: int) -> Floats:
        """(3, 4, 1): from the axes and units of Godot's bone to those of the file's."""
        skeleton, world = self._skeleton, self.rig.rest_world
        top = next(it for it in skeleton.lineage(joint) if skeleton.is_bone[it] or it == joint)
        holder = skeleton.parents[top]
        in_file = transforms.IDENTITY if holder == NO_PARENT else world[:, :, holder]
        in_godot = transforms.mean_scale(self.node_transform(holder))
        scale = in_godot / (transforms.mean_scale(in_file) * abs(self.applied_scale) + 1e-30)
        turn = quaternions.IDENTITY
        if (rewritten := self._profile_rotation(joint)) is not None:
            turn = quaternions.relative(transforms.rotation_of(world[:, :, joint]), rewritten)
        return transforms.compose(vectors.ZERO, turn, scale * np.ones((3, 1)))

    def _profile_rotation(self, joint: int) -> Floats | None:
        name = next((name for name, at in self.profile.items() if at == joint), "")
        axes = _PROFILE_AXES.get(name.removeprefix("Left").removeprefix("Right"))
        if axes is None or not self.rewrites_axes:
            return None
        y, z = (axis * column((-1 if name.startswith("Right") else 1, 1, 1)) for axis in axes)
        return quaternions.from_matrix(np.stack((vectors.cross(y, z), y, z), axis=1))

    def _option(self, key: str) -> bool:
        """An option that is on by default, and that applies only with a bone map."""
        return bool(self.profile) and self._retarget.flag(key, True)

    def _by_own_name(self, name: str) -> int | None:
        """Godot adds `_2` to a name that another bone has, or that a mesh has."""
        if name in self._namesakes:
            return self._namesakes[name][0]
        numbered = re.fullmatch(r"(.*)_([2-9]|[1-9][0-9]{1,5})", name, re.DOTALL)
        if not numbered or numbered[1] not in self._namesakes:
            return None
        joints, place = self._namesakes[numbered[1]], int(numbered[2]) - 1
        place -= place >= len(joints) and fold(numbered[1]) in self._nodes
        return joints[place] if place < len(joints) else None

    @cached_property
    def _namesakes(self) -> dict[str, list[int]]:
        """The joints by Godot's name. Nodes below a bone count, as end bones are seldom skinned."""
        skeleton = self._skeleton
        below = set(skeleton.bones)
        for joint, parent in enumerate(skeleton.parents):
            if parent in below:
                below.add(joint)
        groups: dict[str, list[int]] = {}
        for joint in below:
            groups.setdefault(bone_name(skeleton.names[joint]) or "bone", []).append(joint)

        def depth_first(joint: int) -> tuple[bool, list[int]]:
            return not skeleton.is_bone[joint], [
                skeleton.nodes[it] for it in skeleton.lineage(joint)
            ]

        return {
            name: sorted(joints, key=depth_first) if len(joints) > 1 else joints
            for name, joints in groups.items()
        }

    @cached_property
    def _nodes(self) -> dict[str, int]:
        """The joints that Godot makes plain nodes, by name. With no skin, that is all of them."""
        skeleton, has_skin = self._skeleton, self.rig.has_skin
        joints = [it for it in range(len(skeleton)) if not (has_skin and skeleton.is_bone[it])]
        return {fold(skeleton.names[joint]): joint for joint in reversed(joints)}
