"""Accessors as arrays: strided, sparse and normalized ones too."""

from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.fields import Fields
from iktools.formats.gltf.document import Document
from iktools.maths.arrays import Floats, is_finite

COMPONENT_TYPES: dict[int, "np.dtype[Any]"] = {
    5120: np.dtype("i1"),
    5121: np.dtype("u1"),
    5122: np.dtype("<i2"),
    5123: np.dtype("<u2"),
    5125: np.dtype("<u4"),
    5126: np.dtype("<f4"),
}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def read_accessor(document: Document, index: int, expected_type: str) -> Floats:
    """(count, width), in the stored number type unless normalized. It may be a read-only view.

    The values are not checked: see `require_finite`.
    """
    accessor = document.item("accessors", index)
    if accessor.data.get("type") != expected_type:
        raise accessor.error("type", f"is {quoted(accessor.text('type'))}, not {expected_type}")
    dtype, count, width = _number_type(accessor), accessor.integer("count"), WIDTHS[expected_type]
    if count * width > capacity.ACCESSOR_NUMBERS.most:
        with located(accessor.place):
            capacity.ACCESSOR_NUMBERS.require(count * width)
    if "bufferView" in accessor:
        values = _elements(document, accessor, dtype, (count, width))
    else:
        values = np.broadcast_to(np.zeros((), dtype), (count, width))
    if "sparse" in accessor:
        values = _with_sparse(document, accessor.child("sparse"), values)
    return normalized(values) if accessor.data.get("normalized") else values


def normalized(values: Floats) -> Floats:
    """Integers as fractions of their type's largest value."""
    if values.dtype.kind == "f":
        return values
    fractions: Floats = np.maximum(values / np.iinfo(values.dtype).max, -1.0)
    return fractions


def require_finite(values: Floats, index: int) -> Floats:
    if not is_finite(values):
        raise InputError(f"accessors[{index}]: holds NaN, infinity or an absurdly large number")
    return values


def _number_type(owner: Fields) -> "np.dtype[Any]":
    code = owner.integer("componentType")
    if code not in COMPONENT_TYPES:
        raise owner.error("componentType", f"{code} is not a glTF component type")
    return COMPONENT_TYPES[code]


def _elements(
    document: Document, owner: Fields, dtype: "np.dtype[Any]", shape: tuple[int, int]
) -> Floats:
    data, stride = document.view(document.index(owner, "bufferView", "bufferViews"))
    offset, element_size = owner.integer("byteOffset", 0), shape[1] * dtype.itemsize
    stride = stride or element_size
    if stride < element_size:
        raise InputError(f"{owner.place}: its view's byteStride is less than one element")
    end = offset + (shape[0] - 1) * stride + element_size if shape[0] else offset
    if end > len(data):
        raise InputError(f"{owner.place}: needs {end:,} bytes, but its view has {len(data):,}")
    return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))


def _with_sparse(document: Document, sparse: Fields, base: Floats) -> Floats:
    count, indices = sparse.integer("count"), sparse.child("indices")
    index_type = _number_type(indices)
    rows = _elements(document, indices, index_type, (count, 1))[:, 0]
    if index_type.kind != "u" or (count and rows.max() >= len(base)):
        raise sparse.error("indices", "are not indices into the accessor")
    values = base.copy()
    values[rows] = _elements(document, sparse.child("values"), base.dtype, (count, base.shape[1]))
    return values
