"""An immutable hierarchy as flat arrays.

A *joint* is an index into these arrays, and a *node* is the index that the file gave it. Every
node becomes a joint; the *bones* among them are the ones that users see.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.errors import InputError, quoted
from iktools.maths.arrays import Ints
from iktools.rig.pose import Pose

NO_PARENT = -1


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Joints are sorted by depth, so parents come before children and each level is a slice."""

    names: tuple[str, ...]  # "" for a node with no name
    nodes: tuple[int, ...]
    parents: tuple[int, ...]
    is_bone: tuple[bool, ...]
    rest: Pose  # one frame

    def __len__(self) -> int:
        return len(self.nodes)

    def label(self, joint: int) -> str:
        """The joint's name, or its `@node` reference if it has none."""
        return self.names[joint] or f"@{self.nodes[joint]}"

    @cached_property
    def joint_of_node(self) -> dict[int, int]:
        return {node: joint for joint, node in enumerate(self.nodes)}

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        children: list[list[int]] = [[] for _ in self.nodes]
        for joint, parent in enumerate(self.parents):
            if parent != NO_PARENT:
                children[parent].append(joint)
        return tuple(map(tuple, children))

    @cached_property
    def depths(self) -> tuple[int, ...]:
        depths: list[int] = []
        for parent in self.parents:
            depths.append(0 if parent == NO_PARENT else depths[parent] + 1)
        return tuple(depths)

    @cached_property
    def subtree_sizes(self) -> tuple[int, ...]:
        """For each joint, the number of joints below it, itself included."""
        sizes = [1] * len(self)
        for joint, parent in reversed(list(enumerate(self.parents))):
            if parent != NO_PARENT:
                sizes[parent] += sizes[joint]
        return tuple(sizes)

    @cached_property
    def levels(self) -> tuple[tuple[slice, Ints], ...]:
        """The joints at each depth, with their parents."""
        ends = np.cumsum(np.bincount(self.depths)).tolist() if self.nodes else []
        spans = map(slice, [0, *ends], ends)
        return tuple((span, np.array(self.parents[span])) for span in spans)

    @cached_property
    def depth_first(self) -> tuple[int, ...]:
        """All joints, as a tree is printed."""
        order = []
        pending = [joint for joint, parent in enumerate(self.parents) if parent == NO_PARENT][::-1]
        while pending:
            order.append(pending.pop())
            pending.extend(reversed(self.children[order[-1]]))
        return tuple(order)

    @cached_property
    def bones(self) -> tuple[int, ...]:
        """The joints that are bones, depth first."""
        return tuple(joint for joint in self.depth_first if self.is_bone[joint])

    @property
    def top_bones(self) -> list[int]:
        return [bone for bone in self.bones if self.parent_bone(bone) is None]

    def parent_bone(self, joint: int) -> int | None:
        """The nearest bone above. A reader's helper node may lie between the two."""
        parent = self.parents[joint]
        while parent != NO_PARENT and not self.is_bone[parent]:
            parent = self.parents[parent]
        return None if parent == NO_PARENT else parent

    def lineage(self, joint: int) -> list[int]:
        """The joints from the top of the hierarchy down to `joint`, itself included."""
        line = []
        while joint != NO_PARENT:
            line.append(joint)
            joint = self.parents[joint]
        return line[::-1]

    def is_below(self, joint: int, ancestor: int) -> bool:
        """Whether `joint` is a child of `ancestor`, or a child's child, and so on."""
        while joint > ancestor:
            joint = self.parents[joint]
            if joint == ancestor:
                return True
        return False

    def common_ancestor(self, joints: Iterable[int]) -> int | None:
        """The lowest joint that all of `joints` are below."""
        lines = [set(self.lineage(joint)[:-1]) for joint in joints]
        return max(set.intersection(*lines), default=None) if lines else None

    def path(self, top: int, bottom: int) -> list[int]:
        """The joints from `top` down to `bottom`, both included."""
        return self.lineage(bottom)[self.depths[top] :]


def build_skeleton(
    names: Sequence[str],
    parents: Sequence[int],
    rest: Pose,
    skin_joints: Collection[int] | None = None,
    roots: Collection[int] | None = None,
) -> Skeleton:
    """Sort nodes into a skeleton. Every argument is by node index.

    The bones are `skin_joints` and the nodes between them, or with no skin every node. With
    `roots`, only the trees that start at those nodes are kept.
    """
    order = _by_depth(names, parents)
    if roots is not None:
        kept = set(roots)
        for node in order:
            if parents[node] in kept:
                kept.add(node)
        order = [node for node in order if node in kept]
    joint_of = {node: joint for joint, node in enumerate(order)}
    bones = set(order) if skin_joints is None else _with_nodes_between(skin_joints, order, parents)
    return Skeleton(
        names=tuple(names[node] for node in order),
        nodes=tuple(order),
        parents=tuple(joint_of.get(parents[node], NO_PARENT) for node in order),
        is_bone=tuple(node in bones for node in order),
        rest=Pose(rest.translation[:, order], rest.rotation[:, order], rest.scale[:, order]),
    )


def _by_depth(names: Sequence[str], parents: Sequence[int]) -> list[int]:
    children: dict[int, list[int]] = {}
    for node, parent in enumerate(parents):
        children.setdefault(parent, []).append(node)
    order = children.get(NO_PARENT, [])
    for node in order:  # grows as it goes: a breadth-first walk
        order.extend(children.get(node, ()))
    if len(order) < len(parents):
        node = min(set(range(len(parents))) - set(order))
        for _ in parents:  # a node that no root leads to is in a cycle, or hangs below one
            node = parents[node]
        named = f" ({quoted(names[node])})" if names[node] else ""
        raise InputError(f"node {node}{named} is its own ancestor: the hierarchy has a cycle")
    return order


def _with_nodes_between(
    joints: Collection[int], order: Sequence[int], parents: Sequence[int]
) -> set[int]:
    at_or_below, at_or_above = set(joints), set(joints)
    for node in order:
        if parents[node] in at_or_below:
            at_or_below.add(node)
    for node in reversed(order):
        if node in at_or_above:
            at_or_above.add(parents[node])
    return at_or_below & at_or_above


def nearest_above(skeleton: Skeleton, among: Collection[int]) -> dict[int, int]:
    """For each joint, and for NO_PARENT: itself or its nearest ancestor `among` those given."""
    nearest = {NO_PARENT: NO_PARENT}
    for joint, parent in enumerate(skeleton.parents):
        nearest[joint] = joint if joint in among else nearest[parent]
    return nearest
