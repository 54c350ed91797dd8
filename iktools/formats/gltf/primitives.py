"""The triangles and vertex attributes of one mesh primitive, plain or Draco-compressed."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, UnsupportedError, located, optional_module
from iktools.formats.fields import Fields
from iktools.formats.gltf.accessors import WIDTHS, normalized, read_accessor, require_finite
from iktools.formats.gltf.document import Document
from iktools.maths.arrays import Floats, Ints

_LIST, _STRIP, _FAN = 4, 5, 6  # the modes before these are points and lines
DRACO = "KHR_draco_mesh_compression"


class Primitive:
    """Its counts come from the JSON alone, so that limits are checked before any data is read."""

    def __init__(self, document: Document, fields: Fields) -> None:
        self.fields = fields
        self.attributes = fields.child("attributes")
        self._document = document
        self._draco = fields.child("extensions").child(DRACO)
        self._mode = fields.integer("mode", _LIST)
        if self._mode > _FAN:
            raise fields.error("mode", f"{self._mode} is not a glTF primitive mode")

    @property
    def vertex_count(self) -> int:
        return self._accessor(self.attributes, "POSITION").integer("count")

    @cached_property
    def triangle_count(self) -> int:
        if self._mode < _LIST or "POSITION" not in self.attributes:
            return 0
        corners = self.vertex_count
        if "indices" in self.fields:
            corners = self._accessor(self.fields, "indices").integer("count")
        return corners // 3 if self._mode == _LIST else max(corners - 2, 0)

    def source(self, name: str) -> tuple[int, str]:
        """A key that is equal for attributes with the same data, which primitives often share."""
        accessor = self._document.index(self.attributes, name, "accessors")
        return accessor, self._draco.place if self._draco.data else ""

    def attribute(self, name: str, expected_type: str) -> Floats:
        """(vertices, width), every number finite."""
        index = self._document.index(self.attributes, name, "accessors")
        if name in self._draco.child("attributes"):
            return require_finite(self._draco_attribute(name, WIDTHS[expected_type]), index)
        return require_finite(read_accessor(self._document, index, expected_type), index)

    def morphed(self, weights: Sequence[float]) -> Floats:
        """(vertices, 3): the positions, with each morph target added at its weight."""
        positions = self.attribute("POSITION", "VEC3")
        for target, weight in zip(self.fields.children("targets"), weights, strict=False):
            if weight and "POSITION" in target:
                index = self._document.index(target, "POSITION", "accessors")
                shifts = require_finite(read_accessor(self._document, index, "VEC3"), index)
                if len(shifts) != len(positions):
                    cause = f"has {len(shifts):,} entries for {len(positions):,} vertices"
                    raise target.error("POSITION", cause)
                positions = positions + weight * shifts.astype(float)
        return positions

    def triangles(self, vertex_count: int) -> Ints:
        """(3, triangles)"""
        if self._draco.data:
            corners, mode = np.ravel(self._decoded.faces), _LIST
        elif "indices" in self.fields:
            index = self._document.index(self.fields, "indices", "accessors")
            corners, mode = read_accessor(self._document, index, "SCALAR")[:, 0], self._mode
        else:
            corners, mode = np.arange(vertex_count), self._mode
        if corners.dtype.kind == "f":
            raise self.fields.error("indices", "are not whole numbers")
        if corners.min() < 0 or corners.max() >= vertex_count:
            raise self.fields.error("indices", f"point outside its {vertex_count:,} vertices")
        return _assemble(corners.astype(np.int32), mode)

    def _accessor(self, owner: Fields, key: str) -> Fields:
        return self._document.item("accessors", self._document.index(owner, key, "accessors"))

    @cached_property
    def _decoded(self) -> Any:
        draco = optional_module("DracoPy", "Draco compression")
        data, _ = self._document.view(
            self._document.index(self._draco, "bufferView", "bufferViews")
        )
        with located(self._draco.place):
            try:
                decoded = draco.decode(bytes(data))
            except Exception as error:  # DracoPy's own errors have no narrower base
                raise UnsupportedError(f"the Draco data is damaged ({error})") from None
            if not len(getattr(decoded, "faces", ())):
                raise InputError("the Draco data holds no triangles")
            capacity.TRIANGLES.require(len(decoded.faces))
        return decoded

    def _draco_attribute(self, name: str, width: int) -> Floats:
        identifiers = self._draco.child("attributes")
        found = self._decoded.get_attribute_by_unique_id(identifiers.integer(name))
        if found is None or np.shape(found["data"])[1:] != (width,):
            raise identifiers.error(name, f"the Draco data has no such attribute of width {width}")
        values: Floats = found["data"]
        if name.startswith("JOINTS_"):  # older encoders stored them as quantised floats
            values = np.rint(values.astype(float))
        if self._accessor(self.attributes, name).data.get("normalized"):
            return normalized(values)
        return values


def _assemble(corners: Ints, mode: int) -> Ints:
    if mode == _LIST:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3).T
    triangles = np.array((corners[:-2], corners[1:-1], corners[2:]))
    if mode == _FAN:
        triangles[0] = corners[0]
    else:  # every second triangle of a strip is wound the other way
        triangles[1:, 1::2] = triangles[:0:-1, 1::2]
    return triangles
