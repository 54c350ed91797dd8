"""Godot's IK nodes as the keys of a scene's components."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from iktools import capacity
from iktools.formats.godot.imported import ImportedModel
from iktools.formats.godot.project import Properties
from iktools.formats.godot.skeletons import rounded
from iktools.formats.godot.tree import Node
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats

Keys = dict[str, Any]

_SOLVERS = {"CCDIK3D": "ccd", "FABRIK3D": "fabrik", "JacobianIK3D": "dls"}
IK_TYPES = ("SkeletonIK3D", "TwoBoneIK3D", *_SOLVERS, "LookAtModifier3D")
_AXES = [sign * axis + 0.0 for axis in (vectors.X, vectors.Y, vectors.Z) for sign in (1.0, -1.0)]
_ANY_AXIS, _CUSTOM_AXIS, _FROM_PARENT = 3, 4, 6


def settings_of(node: Node) -> list[Properties]:
    """The properties of each chain of an IK node. Only the nodes of Godot 4.6 have several."""
    if node.type in ("SkeletonIK3D", "LookAtModifier3D"):
        return [node.properties]
    count = node.properties.integer("setting_count", 0)
    capacity.ENTITIES.require(count)
    return [node.properties.under(f"settings/{index}") for index in range(count)]


@dataclass(frozen=True, eq=False)
class Modifier:
    """One chain of an IK node."""

    name: str
    node: Node
    setting: Properties
    model: ImportedModel
    scale: float  # of the skeleton, in the world
    follow: Callable[[str], str | None]  # the entity that a NodePath leads to
    add_marker: Callable[[str, Floats, bool], str]  # name, transform, and if in the skeleton
    note: Callable[[str], None]

    def component(self) -> Keys:
        own = self.node.properties
        read = {
            "SkeletonIK3D": self._skeleton_ik,
            "TwoBoneIK3D": self._two_bone,
            "LookAtModifier3D": self._look_at,
        }.get(self.node.type, self._iterating)
        keys = {"type": "IKChain", "name": self.name, "description": self.node.type} | read()
        weight = own.number("influence", own.number("interpolation", 1.0))
        if (weight := min(max(weight, 0.0), 1.0) * own.flag("active", True)) < 1.0:
            keys["weight"] = weight
        if fault := self._fault():
            keys["inactive"] = fault
        elif weight == 0.0:
            self.note("it is saved switched off, so what it would do is not judged")
        return keys

    def _fault(self) -> str | None:
        """What keeps the node from working, with no error in Godot."""
        own, kind = self.setting, self.node.type
        if kind == "SkeletonIK3D":
            is_set = "target" in own or self._is_set("target_node")
            return None if is_set else f"this {kind} has no target_node, so it pulls to the origin"
        needs = ["target_node", "pole_node"] if kind == "TwoBoneIK3D" else ["target_node"]
        if lacks := [key for key in needs if not self._is_set(key)]:
            return f"Godot skips this {kind}: it has no {' or '.join(lacks)}"
        axes = own.integer("forward_axis", 4) // 2, own.integer("primary_rotation_axis", 1)
        if kind == "LookAtModifier3D" and axes[0] == axes[1]:
            return f"this {kind} cannot aim: its forward_axis is its primary_rotation_axis"
        return None

    def _is_set(self, key: str) -> bool:
        return self.follow(self.setting.text(key)) is not None

    def _skeleton_ik(self) -> Keys:
        own = self.setting
        keys: Keys = {"rootBone": self._bone("root_bone"), "tipBone": self._bone("tip_bone")}
        keys["target"] = self.follow(own.text("target_node"))
        if keys["target"] is None and "target" in own:
            keys["target"] = self.add_marker(f"{self.name}.target", own.transform("target"), False)
        if own.flag("use_magnet"):
            magnet = transforms.IDENTITY.copy()
            magnet[:, 3] = own.vector("magnet", vectors.ZERO)
            keys["pole"] = self.add_marker(f"{self.name}.magnet", magnet, True)
        elif "magnet" in own:
            self.note("it has a magnet, which does nothing while use_magnet is off")
        if own.flag("override_tip_basis", True):
            if self.model.rewrites_axes:
                self.note("override_tip_basis is not modelled on bones whose axes a map rewrote")
            else:
                keys["rotationWeight"] = 1
        return keys | {"solver": "fabrik", "iterations": self._iterations(10)} | self._near(0.01)

    def _two_bone(self) -> Keys:
        own = self.setting
        is_virtual = own.flag("use_virtual_end")
        names = ("root_bone", "middle_bone", "end_bone")[: 2 if is_virtual else 3]
        keys: Keys = {"bones": [self._bone(name) for name in names], "solver": "twoBone"}
        keys["target"] = self.follow(own.text("target_node"))
        if pole := self.follow(own.text("pole_node")):
            keys["pole"] = pole
        if (tail := self._extension(names[-1], is_virtual)) is not None:
            keys["tail" if is_virtual else "effector"] = rounded(tail)
        return keys

    def _iterating(self) -> Keys:
        keys: Keys = {"rootBone": self._bone("root_bone"), "tipBone": self._bone("end_bone")}
        keys["target"] = self.follow(self.setting.text("target_node"))
        keys["solver"] = _SOLVERS[self.node.type]
        if (tail := self._extension("end_bone")) is not None:
            keys["tail"] = rounded(tail)
        # Otherwise each frame goes on from the last, so it settles whatever the count.
        if self.node.properties.flag("deterministic"):
            keys["iterations"] = count = self._iterations(4)
            step = self.node.properties.number("angular_delta_limit", math.radians(2.0))
            if (most := math.degrees(step * count)) < 180.0:
                self.note(f"its angular_delta_limit stops joints at {most:.0f}° in Godot, not here")
        if constraints := dict(self._constraints(tail)):
            keys["constraints"] = constraints
        return keys | self._near(0.001)

    def _look_at(self) -> Keys:
        own, bone = self.setting, self._bone("bone")
        forward = self._in_bone(self._joint("bone"), _AXES[own.integer("forward_axis", 4) % 6])
        keys = {"type": "IKLookAt", "bones": [bone], "forward": rounded(vectors.unit(forward))}
        target = self.follow(own.text("target_node")) or [0, 0, 0]
        if own.integer("origin_from", 0) or own.vector("origin_offset", vectors.ZERO).any():
            self.note("its origin is taken to be the bone's own")
        if not own.flag("use_secondary_rotation", True):
            self.note("it turns about one axis only, which is not modelled")
        if own.flag("use_angle_limitation"):
            self.note("of its angle limits only a symmetric primary_limit_angle is modelled")
            if own.flag("symmetry_limitation", True):
                half = math.degrees(own.number("primary_limit_angle", math.tau)) / 2.0
                return keys | {"target": target, "maxAngle": round(min(abs(half), 180.0), 4)}
        return keys | {"target": target}

    def _constraints(self, tail: Floats | None) -> Iterator[tuple[str, Keys]]:
        root, end = self._joint("root_bone"), self._joint("end_bone")
        skeleton = self.model.rig.skeleton
        if root is None or end is None or not skeleton.is_below(end, root):
            return
        joints = skeleton.path(root, end)
        onward = [skeleton.rest.translation[:, below] for _, below in pairwise(joints)]
        for index, forward in enumerate(onward if tail is None else [*onward, tail]):
            own = self.setting.under(f"joints/{index}")
            if limit := self._limit(joints[index], own, vectors.unit_or(forward, vectors.Y)):
                yield self.model.reference(joints[index]), limit

    def _limit(self, joint: int, own: Properties, forward: Floats) -> Keys:
        """Godot gives a joint an axis, a cone, or both. A cone about an axis is a hinge's range."""
        kind, cone, keys = own.integer("rotation_axis", _ANY_AXIS), own.resource("limitation"), {}
        custom = own.vector("rotation_axis_vector", vectors.X)
        axis = vectors.unit(self._in_bone(joint, _AXES[2 * kind] if 0 <= kind < 3 else custom))
        if is_hinge := kind in (0, 1, 2, _CUSTOM_AXIS) and bool(axis.any()):
            keys = {"axis": rounded(axis), "from": "rest"}
        if cone is None:
            return keys
        half = min(abs(cone.number("angle", math.pi / 2.0)) / 2.0, math.pi)
        centre = self._cone_centre(joint, own.under("limitation"), forward)
        is_offset = vectors.angle_between(centre, forward)[0] > 1e-4
        if cone.text("type") != "JointLimitationCone3D" or (is_offset and not is_hinge):
            bone = self.model.bone_name(joint)
            self.note(f"the limit of {bone} is no cone around the bone, and is not modelled")
            return keys
        if not is_hinge:
            return {"swing": round(math.degrees(half), 4)}
        in_plane = vectors.length(vectors.reject(centre, axis))[0]
        half = math.acos(min(max(math.cos(half) / (in_plane + 1e-12), -1.0), 1.0))
        middle = vectors.angle_about(axis, forward, centre)[0]
        low, high = (round(math.degrees(middle + side * half), 4) for side in (-1.0, 1.0))
        return keys | {"min": low, "max": high}

    def _cone_centre(self, joint: int, own: Properties, forward: Floats) -> Floats:
        """The cone stands on the Y axis of a frame that `rotation_offset` turns."""
        to_file = transforms.rotation_of(self.model.bone_frame(joint))
        y, kind = quaternions.unrotate(to_file, forward), own.integer("right_axis", 0)
        right = _AXES[kind - 1] if 0 < kind < 7 else own.vector("right_axis_vector", vectors.X)
        frame, z = quaternions.between(vectors.Y, y), vectors.unit(vectors.cross(right, y))
        if kind and z.any():
            frame = quaternions.from_matrix(np.stack((vectors.cross(y, z), y, z), axis=1))
        offset = quaternions.normalise(own.vector("rotation_offset", quaternions.IDENTITY))
        turn = quaternions.multiply(to_file, quaternions.multiply(frame, offset))
        return quaternions.rotate(turn, vectors.Y)

    def _extension(self, key: str, always: bool = False) -> Floats | None:
        """The point in the last bone at which the chain ends, if that is not the bone's origin."""
        own, joint = self.setting, self._joint(key)
        length = own.number("end_bone/length", 0.0)
        if joint is None or length <= 0.0 or not (always or own.flag("extend_end_bone")):
            return None
        if (direction := own.integer("end_bone/direction", _FROM_PARENT)) != _FROM_PARENT:
            return self._in_bone(joint, _AXES[direction % 6] * length)
        rest = self.model.rig.skeleton.rest
        onward = quaternions.unrotate(rest.rotation[:, joint], rest.translation[:, joint])
        return vectors.unit(onward) * length * transforms.mean_scale(self.model.bone_frame(joint))

    def _iterations(self, default: int) -> int:
        count = self.node.properties.integer("max_iterations", default)
        return min(max(count, 0), capacity.ITERATIONS.most)

    def _near(self, default: float) -> Keys:
        distance = self.node.properties.number("min_distance", default) * self.scale
        return {"tolerance": float(f"{distance:.6g}")} if distance > 0.0 else {}

    def _written(self, key: str) -> str:
        """A bone's name as the scene has it. Since 4.6 it stands beside an index."""
        own = self.setting
        if self.node.type == "SkeletonIK3D":
            return own.text(key)
        return own.text(f"{key}_name") or self.model.name_at(own.integer(key, -1))

    def _joint(self, key: str) -> int | None:
        return self.model.find_bone(self._written(key))

    def _bone(self, key: str) -> str:
        """A name that matches nothing is passed on, and puts the component in error."""
        joint = self._joint(key)
        return self._written(key) or f"(no {key})" if joint is None else self.model.reference(joint)

    def _in_bone(self, joint: int | None, vector: Floats) -> Floats:
        frame = transforms.IDENTITY if joint is None else self.model.bone_frame(joint)
        return transforms.apply_to_vector(frame, vector)
