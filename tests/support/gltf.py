"""Tiny glTF files, built in a few lines.

gltf = GltfBuilder()
hip, knee = gltf.chain({"hip": (0, 1, 0), "knee": (0, -0.5, 0)})
gltf.skin([hip, knee])
gltf.clip("bend", (knee, "rotation", [0, 1], [(0, 0, 0, 1), (1, 0, 0, 0)]))
rig = load(gltf.save(tmp_path / "leg.glb"))

Arrays are in glTF's order, one row an element. Anything else goes straight into `gltf.json`.
"""

import base64
import json
import struct
from pathlib import Path

import numpy as np

from iktools.errors import located
from iktools.formats.gltf.document import Document, unpack
from iktools.formats.gltf.reading import read_rig

COMPONENT_TYPES = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 0, 1)]


class GltfBuilder:
    """Each method that adds something returns its index. `fields` go into its JSON as given."""

    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.binary = bytearray()

    def add(self, collection, **fields):
        self.json.setdefault(collection, []).append(fields)
        return len(self.json[collection]) - 1

    def node(self, name=None, parent=None, **fields):
        index = self.add("nodes", **({} if name is None else {"name": name}), **fields)
        if parent is not None:
            self.json["nodes"][parent].setdefault("children", []).append(index)
        return index

    def chain(self, translations, parent=None):
        """Nodes from {name: translation}, each the child of the one before."""
        nodes = []
        for name, translation in translations.items():
            parent = self.node(name, parent, translation=list(translation))
            nodes.append(parent)
        return nodes

    def view(self, data, **fields):
        offset = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **fields)

    def accessor(self, values, dtype="f4", **fields):
        rows = np.array(values, dtype=f"<{dtype}").reshape(len(values), -1)
        described = {
            "bufferView": self.view(rows.tobytes()),
            "componentType": COMPONENT_TYPES[dtype],
            "count": len(rows),
            "type": TYPES[rows.shape[1]],
        }
        if np.isfinite(rows).all():
            described |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        return self.add("accessors", **described | fields)

    def skin(self, joints, inverse_binds=None):
        """`inverse_binds` are 4 × 4 matrices with the translation in the last column."""
        fields = {"joints": list(joints)}
        if inverse_binds is not None:
            fields["inverseBindMatrices"] = self.accessor(np.swapaxes(inverse_binds, 1, 2))
        return self.add("skins", **fields)

    def mesh(self, positions=TRIANGLE, indices=None, joints=None, weights=None, **fields):
        """One primitive, which takes `fields`. `joints` and `weights` have 4, 8, … columns."""
        attributes = {"POSITION": self.accessor(positions)}
        for n in range(0 if joints is None else len(joints[0]) // 4):
            slots = np.s_[:, 4 * n : 4 * n + 4]
            attributes[f"JOINTS_{n}"] = self.accessor(np.array(joints)[slots], "u2")
            attributes[f"WEIGHTS_{n}"] = self.accessor(np.array(weights)[slots])
        if indices is not None:
            fields["indices"] = self.accessor(np.ravel(indices), "u4")
        return self.add("meshes", primitives=[{"attributes": attributes, **fields}])

    def clip(self, name, *tracks, interpolation="LINEAR"):
        """A track is (node, path, times, values), where values may be an accessor's index."""
        samplers, channels = [], []
        for node, path, times, values in tracks:
            output = values if isinstance(values, int) else self.accessor(values)
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append(
                {"input": self.accessor(times), "output": output, "interpolation": interpolation}
            )
        return self.add("animations", name=name, samplers=samplers, channels=channels)

    def glb(self):
        text = json.dumps(self._with_buffer()).encode()
        chunks = _chunk(b"JSON", text + b" " * (-len(text) % 4))
        chunks += _chunk(b"BIN\0", bytes(self.binary)) if self.binary else b""
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def save(self, path, uri=None):
        """A .gltf embeds its buffer, or names `uri` without writing it. Other files are binary."""
        if path.suffix == ".gltf":
            embedded = "data:application/octet-stream;base64,"
            embedded += base64.b64encode(self.binary).decode()
            path.write_text(json.dumps(self._with_buffer(uri=uri or embedded)))
        else:
            path.write_bytes(self.glb())
        return path

    def document(self):
        """The file as if opened from "model.glb", without touching the disk."""
        data = json.loads(json.dumps(self._with_buffer()))
        return Document(Path("model.glb"), data, memoryview(bytes(self.binary)))

    def rig(self):
        return read_rig(self.document())

    def _with_buffer(self, **fields):
        buffers = {"buffers": [{"byteLength": len(self.binary), **fields}]} if self.binary else {}
        return buffers | self.json


def _chunk(kind, data):
    return struct.pack("<I4s", len(data), kind) + data


def open_document(path):
    with located(path):
        return Document(path, *unpack(path.read_bytes()))
