"""Surfaces that rays are cast at, in batches, each in its own space."""

from iktools.feet.rays.mesh import TriangleMesh
from iktools.feet.rays.surface import Box, Hits, Sphere, Surface

__all__ = ["Box", "Hits", "Sphere", "Surface", "TriangleMesh"]
