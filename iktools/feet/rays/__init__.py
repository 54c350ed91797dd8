"""Surfaces that rays are cast at, in batches, each in its own space."""

from iktools.feet.rays.mesh import TriangleMesh
from iktools.feet.rays.shapes import Box, Sphere
from iktools.feet.rays.surface import Hits, Surface

__all__ = ["Box", "Hits", "Sphere", "Surface", "TriangleMesh"]
