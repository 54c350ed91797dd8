"""The skeletons of a Godot scene, and where its nodes are."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.files import is_file
from iktools.formats.godot.imported import ImportedModel, import_settings
from iktools.formats.godot.project import Project, Properties
from iktools.formats.godot.tree import Instance, Node
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, build_skeleton

_ONES = np.ones((3, 1))
_FOLLOW_A_BONE = ("BoneAttachment3D", "ModifierBoneTarget3D")
# The children of these start again from the world's origin.
_NOT_IN_SPACE = ("Node", "SubViewport", "AnimationPlayer", "AnimationTree", "WorldEnvironment")


def is_skeleton(node: Node) -> bool:
    """Whether a node is a Skeleton3D. Inside a model nodes have no type, so the name decides."""
    return node.type == "Skeleton3D" or (node.is_inner and "Skeleton" in node.name)


class Skeletons:
    """Reads a model when something needs it, or the file that stands in for it."""

    def __init__(
        self, project: Project, load: Callable[[Path], Rig], stand_ins: Mapping[Instance, Path]
    ) -> None:
        self._project = project
        self._load = load
        self._stand_ins = stand_ins
        self._models: dict[Instance | Node, ImportedModel] = {}

    def model(self, node: Node) -> ImportedModel:
        """The model that `node` is a part of, or the bones that it embeds."""
        key = node.instance or node
        if key not in self._models:
            self._models[key] = (
                self._imported(node.instance)
                if node.instance
                else ImportedModel(_embedded_rig(node.properties.under("bones")))
            )
        return self._models[key]

    def _imported(self, instance: Instance) -> ImportedModel:
        written = instance.written
        path = self._project.locate(written, instance.folder)
        settings = import_settings(self._project, written, instance.folder)
        if instance in self._stand_ins:
            return ImportedModel(self._load(self._stand_ins[instance].absolute()), settings)
        if path.suffix.lower() in (".blend", ".dae", ".scn"):
            cause = f"is a {path.suffix} file"
            way_on = "Export it as glTF, and pass that as --model"
        elif not is_file(path):
            cause, way_on = f"is not in {self._project.root}", "Pass the rig's file as --model"
        else:
            return ImportedModel(self._load(path), settings)
        if self._stand_ins:
            way_on = "It holds a target, and --model replaces only the model that has the IK"
        raise InputError(f"the model {quoted(written)} {cause}. {way_on}.")

    def exists(self, node: Node) -> bool:
        """Whether a node really exists. `Node.find` accepts any path into a model."""
        if not node.is_inner or is_skeleton(node) or self.bone_under(node):
            return True
        return self.model(node).find_node(node.name) is not None

    def bone_under(self, node: Node) -> tuple[Node, int] | None:
        """The skeleton and joint that `node` itself follows."""
        own, skeleton = node.properties, node.parent
        if own.flag("use_external_skeleton"):
            skeleton = node.find(own.text("external_skeleton"))
        if not skeleton or not is_skeleton(skeleton) or own.flag("override_pose"):
            return None
        if node.type not in _FOLLOW_A_BONE and not node.is_inner:
            return None
        model = self.model(skeleton)
        name = own.text("bone_name") or model.name_at(own.integer("bone_idx", -1))
        joint = model.find_bone(name or node.name)
        return None if joint is None else (skeleton, joint)

    def place(self, node: Node) -> tuple[tuple[Node, int] | None, Floats]:
        """The bone that `node` hangs from, and its transform (3, 4, 1) there or in the world."""
        transform = transforms.IDENTITY
        for above in reversed(node.lineage):
            if not self._is_in_space(above):
                break
            if bone := self.bone_under(above):
                frame = self.model(bone[0]).bone_frame(bone[1])
                return bone, transforms.multiply(frame, transform)
            with located(above.path):
                transform = transforms.multiply(self._local(above), transform)
                if not np.abs(transform).max() <= capacity.LARGEST_NUMBER:
                    raise InputError("the scales of its nodes multiply to an absurdly large size")
                if above.properties.flag("top_level"):
                    break
        return None, transform

    def skeleton_space(self, skeleton: Node) -> Floats:
        """(3, 4, 1): from the space of Godot's skeleton to that of the model's file."""
        model = self.model(skeleton)
        scaled = transforms.compose(vectors.ZERO, quaternions.IDENTITY, _ONES * model.applied_scale)
        return transforms.multiply(transforms.inverse(scaled), self._as_imported(skeleton))

    def _is_in_space(self, node: Node) -> bool:
        if node.type == "SkeletonIK3D":  # a plain Node, until it became a modifier
            return (self._project.version or (4, 3)) >= (4, 3)
        return node.type not in _NOT_IN_SPACE

    def _local(self, node: Node) -> Floats:
        usual = transforms.IDENTITY
        if node.is_inner and node.parent:
            above = transforms.inverse(self._as_imported(node.parent))
            usual = transforms.multiply(above, self._as_imported(node))
        elif node.instance in self._models:
            scale = _ONES * self.model(node).root_scale
            usual = transforms.compose(vectors.ZERO, quaternions.IDENTITY, scale)
        return _with_parts(node.properties, node.properties.transform("transform", usual))

    def _as_imported(self, node: Node) -> Floats:
        """Where an inner node is in its model, before the scene changes anything."""
        for above in reversed(node.lineage):
            if not above.is_inner or above.instance is not node.instance:
                break
            if (joint := self.model(above).find_node(above.name)) is not None:
                return self.model(above).node_transform(joint)
        return transforms.IDENTITY


def transform_keys(transform: Floats) -> dict[str, Any]:
    """The `position`, `rotation` and `scale` of a scene, but for those that change nothing."""
    position, rotation, scale = (part[:, 0] for part in transforms.decompose(transform))
    parts = {
        "position": (position, [0, 0, 0]),
        "rotation": (rotation, [0, 0, 0, 1]),
        "scale": (scale, [1, 1, 1]),
    }
    return {
        key: rounded(value)
        for key, (value, usual) in parts.items()
        if np.abs(value - usual).max() > 2e-6  # Godot writes six digits
    }


def rounded(vector: Floats) -> list[float]:
    return [float(f"{number:.8g}") + 0.0 for number in vector.ravel().round(12)]


def _with_parts(own: Properties, transform: Floats) -> Floats:
    """The editor saves a `transform`, but people and programs also write its parts."""
    if not any(key in own for key in ("position", "rotation", "rotation_degrees", "scale")):
        return transform
    position, rotation, scale = transforms.decompose(transform)
    for key, radians in (("rotation", 1.0), ("rotation_degrees", np.pi / 180.0)):
        if key in own:
            rotation = quaternions.from_euler(own.vector(key, vectors.ZERO) * radians, "YXZ")
    return transforms.compose(
        own.vector("position", position), rotation, own.vector("scale", scale)
    )


def _embedded_rig(bones: Properties) -> Rig:
    """In its saved pose, which is where Godot's IK starts from."""
    names: list[str] = []
    parents, parts = [], []
    while f"{len(names)}/name" in bones:
        capacity.NODES.require(len(names))
        bone = bones.under(str(len(names)))
        names.append(bone.text("name"))
        parents.append(max(bone.integer("parent", NO_PARENT), NO_PARENT))
        rest = transforms.decompose(bone.transform("rest"))
        parts.append([*map(bone.vector, ("position", "rotation", "scale"), rest)])
    if not names:
        raise InputError("the skeleton has no bones")
    if max(parents) >= len(names):
        raise InputError(f"a bone's parent is {max(parents)}, and there are {len(names)} bones")
    position, rotation, scale = (np.stack(part, axis=1) for part in zip(*parts, strict=True))
    rig = Rig(
        build_skeleton(names, parents, Pose(position, quaternions.normalise(rotation), scale))
    )
    rig.require_sane_size()
    return rig
