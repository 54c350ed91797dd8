"""The tree of nodes that a Godot scene makes, with instanced and inherited scenes expanded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.godot.project import NO_PROPERTIES, File, Properties
from iktools.formats.godot.text import Section


@dataclass(frozen=True, eq=False)
class Instance:
    """A scene that the text does not spell out: an imported model, or a file that is missing."""

    written: str  # its path, as the scene has it
    folder: Path  # where a relative path starts


@dataclass(eq=False)
class Node:
    """A node inside an `instance` has no type, and is known only once a path leads to it."""

    name: str
    parent: "Node | None" = None
    type: str = ""
    properties: Properties = NO_PROPERTIES
    instance: Instance | None = None
    owner: "Node | None" = None  # the root of the scene that declares it
    children: dict[str, "Node"] = field(default_factory=dict)

    @property
    def lineage(self) -> list["Node"]:
        """From the scene's root down to this node."""
        line = [self]
        while line[-1].parent:
            line.append(line[-1].parent)
        return line[::-1]

    @property
    def path(self) -> str:
        return "/".join(node.name for node in self.lineage[1:]) or self.name

    @property
    def is_inner(self) -> bool:
        """Whether it comes from inside an instance, and is not that instance's root."""
        return bool(self.instance and self.parent and self.parent.instance is self.instance)

    def walk(self) -> Iterator["Node"]:
        """Depth first, which is the order in which Godot runs them."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children.values()))

    def find(self, path: str) -> "Node | None":
        """The node that a NodePath leads to from here."""
        node: Node | None = self
        names = path.partition(":")[0].split("/")
        if names[:3] == ["", "root", self.lineage[0].name]:  # as when this scene is the one run
            node, names = self.lineage[0], names[3:]
        for name in names:
            node = node._step(name) if node and name else None
        return node

    def _step(self, name: str) -> "Node | None":
        if name in (".", ".."):
            return self if name == "." else self.parent
        if name.startswith("%"):  # a name that is unique in its scene
            unique = (node for node in (self.owner or self).walk() if node.name == name[1:])
            # What is unique inside a model, such as GeneralSkeleton, is not marked in the text.
            marked = (
                it for it in unique if it.properties.flag("unique_name_in_owner", it.is_inner)
            )
            return next(marked, None)
        if name not in self.children and self.instance:
            capacity.JSON_NESTING.require(len(self.lineage))
            self.children[name] = Node(name, self, instance=self.instance, owner=self.owner)
        return self.children.get(name)


def read_tree(file: File) -> Node:
    return _Builder().expand(file, None, ())


class _Builder:
    def __init__(self) -> None:
        self._nodes = 0

    def expand(self, file: File, parent: Node | None, within: tuple[Path, ...]) -> Node:
        """The root of `file`'s nodes. `within` are the scenes that instance it."""
        _require_godot_4(file)
        if file.path.resolve() in within:
            raise InputError("the scene instances itself")
        within = (*within, file.path.resolve())
        capacity.ENTITY_NESTING.require(len(within))
        sections = [each for each in file.sections if each.tag == "node"]
        if not sections:
            raise InputError("the scene has no nodes")
        self._nodes += len(sections)
        capacity.NODES.require(self._nodes)
        with located(f"line {sections[0].line}"):
            root = self._create(file, sections[0], parent, within)
        root.properties |= file.properties(sections[0].properties)
        for section in sections[1:]:
            with located(f"line {section.line}"):
                if node := self._child(file, section, root, within):
                    node.properties |= file.properties(section.properties)
        return root

    def _child(
        self, file: File, section: Section, root: Node, within: tuple[Path, ...]
    ) -> Node | None:
        """None for an override of a node that is gone, which Godot drops too."""
        attributes = file.properties(section.attributes)
        parent = root.find(attributes.text("parent"))
        if parent is None or not any(key in attributes for key in ("type", "instance")):
            return parent and parent.find(attributes.text("name"))
        capacity.JSON_NESTING.require(len(parent.lineage))
        node = self._create(file, section, parent, within)
        node.owner = root
        parent.children[node.name] = node
        index = re.fullmatch("[0-9]{1,9}", str(section.attributes.get("index")))
        # An index also counts a model's own nodes, which are not all known here.
        if index and int(index[0]) < len(parent.children) - 1 and not parent.instance:
            siblings = list(parent.children.items())
            siblings.insert(int(index[0]), siblings.pop())
            parent.children = dict(siblings)
        return node

    def _create(
        self, file: File, section: Section, parent: Node | None, within: tuple[Path, ...]
    ) -> Node:
        attributes = file.properties(section.attributes)
        name = attributes.text("name")
        written = file.resource_path(section.attributes.get("instance"))
        if written is None:
            return Node(name, parent, attributes.text("type"))
        if written.lower().endswith(".tscn"):
            path = file.project.locate(written, file.path.parent)
            if path.is_file():
                with located(written):
                    node = self.expand(file.project.read(path), parent, within)
                node.name = name
                return node
        return Node(name, parent, instance=Instance(written, file.path.parent))


def _require_godot_4(file: File) -> None:
    if not file.sections or file.sections[0].tag != "gd_scene":
        raise InputError(f"a Godot scene starts with {quoted('[gd_scene')}")
    if file.properties(file.sections[0].attributes).integer("format", 3) < 3:
        raise InputError("this is a Godot 3 scene. Open it in Godot 4, and save it there.")
