"""The objects of a binary FBX and the connections between them, in an editable form."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import count

import numpy as np

from iktools.formats.fbx.records import NodeRecord, encode, read_tree, record

_NAME_END = b"\0\1"  # between an object's name and its class


class Objects:
    """A connection leads from an object to its owner, or to one of the owner's properties."""

    def __init__(self, data: bytes) -> None:
        self.tree = read_tree(data)
        self._objects, self._connections = map(self.tree.root.child, (b"Objects", b"Connections"))
        self._before = Counter(item.name for item in self._objects.children)
        self._by_id = {item.value(0): item for item in self._objects.children}
        self._ids = (it for it in count(1_000_000) if it not in self._by_id)
        self._from: dict[int, list[NodeRecord]] = defaultdict(list)
        self._to: dict[int, list[NodeRecord]] = defaultdict(list)
        for connection in self._connections.children:
            self._index(connection)

    def all(self, kind: bytes) -> list[NodeRecord]:
        return self._objects.all(kind)

    def parts(self, owner: NodeRecord) -> list[NodeRecord]:
        found = dict.fromkeys(connection.value(1) for connection in self._to[owner.value(0)])
        return [self._by_id[it] for it in found if it in self._by_id]

    def targets(self, item: NodeRecord) -> list[tuple[NodeRecord, bytes]]:
        """The (object, property) pairs that `item` is connected to."""
        links = (it for it in self._from[item.value(0)] if it.value(2) in self._by_id)
        return [(self._by_id[it.value(2)], it.value(3)) for it in links if it.value(3)]

    def add(
        self,
        kind: bytes,
        class_: bytes,
        name: bytes,
        children: list[NodeRecord],
        subclass: bytes = b"",
    ) -> NodeRecord:
        return self.add_copy(
            record(kind, 0, name + _NAME_END + class_, subclass, children=children)
        )

    def add_copy(self, item: NodeRecord) -> NodeRecord:
        """With a new id, and no connections."""
        copy = replace(item, fields=[encode(np.int64(next(self._ids))), *item.fields[1:]])
        self._objects.children.append(copy)
        self._by_id[copy.value(0)] = copy
        return copy

    def connect(self, item: NodeRecord, owner: NodeRecord, property_: bytes = b"") -> None:
        ids = np.int64(item.value(0)), np.int64(owner.value(0))
        values = (b"OP", *ids, property_) if property_ else (b"OO", *ids)
        self._connections.children.append(record(b"C", *values))
        self._index(self._connections.children[-1])

    def put_in_place_of(self, new: NodeRecord, old: NodeRecord, kinds: Collection[bytes]) -> None:
        """Replace `old`, and delete its parts of these `kinds` that nothing else owns."""
        gone, pending = {old.value(0)}, self.parts(old)
        for item in pending:  # grows as it goes
            owners = (self._by_id.get(it.value(2)) for it in self._from[item.value(0)])
            kept = (it for it in owners if it and it.value(0) not in gone)
            if item.name in kinds and not any(it.name in kinds for it in kept):
                pending += [] if item.value(0) in gone else self.parts(item)
                gone.add(item.value(0))
        items = (new if item is old else item for item in self._objects.children if item is not new)
        self._objects.children = [item for item in items if item.value(0) not in gone]
        links = self._connections.children
        self._connections.children = [it for it in links if not {it.value(1), it.value(2)} & gone]
        self._by_id = {id_: item for id_, item in self._by_id.items() if id_ not in gone}

    def to_bytes(self) -> bytes:
        """Encode the file, with "Definitions" updated: the Autodesk SDK skips unlisted kinds."""
        definitions = self.tree.root.child(b"Definitions")
        now = Counter(item.name for item in self._objects.children)
        for kind in (it for it in now | self._before if now[it] != self._before[it]):
            listed = [it for it in definitions.all(b"ObjectType") if it.value(0) == kind]
            if not listed:
                listed = [record(b"ObjectType", kind, children=[record(b"Count", 0)])]
                definitions.children += listed
            listed[0].child(b"Count").fields = [encode(now[kind])]
        for total in definitions.all(b"Count"):
            total.fields = [encode(int(total.value(0) or 0) + now.total() - self._before.total())]
        return self.tree.to_bytes()

    def _index(self, connection: NodeRecord) -> None:
        self._from[connection.value(1)].append(connection)
        self._to[connection.value(2)].append(connection)


def name_of(item: NodeRecord) -> bytes:
    name = item.value(1)
    return name.partition(_NAME_END)[0] if isinstance(name, bytes) else b""


def properties_of(item: NodeRecord) -> dict[bytes, NodeRecord]:
    """An object's properties by name. Each holds a name, two types, flags and its values."""
    return {it.value(0): it for block in item.all(b"Properties70") for it in block.children}
