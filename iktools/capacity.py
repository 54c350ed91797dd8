"""How much input iktools accepts. Each limit is checked before anything is allocated for it."""

from dataclasses import dataclass

from iktools.errors import UnsupportedError


@dataclass(frozen=True)
class Capacity:
    what: str
    most: int

    def require(self, amount: float) -> None:
        if not amount <= self.most:
            shown = f"{amount:,.0f}" if amount < 1e15 else "far too many"
            raise UnsupportedError(f"{shown} {self.what}; the limit is {self.most:,}")


MODEL_BYTES = Capacity("bytes in a model file", 2**30)
TEXT_BYTES = Capacity("bytes in a text file", 2**26)
NODES = Capacity("nodes", 100_000)
ACCESSOR_NUMBERS = Capacity("numbers in one accessor", 100_000_000)
CLIP_KEYS = Capacity("keys in one clip", 20_000_000)
BVH_POSES = Capacity("joints × frames in a BVH", 30_000_000)
TRIANGLES = Capacity("triangles", 20_000_000)
# Few triangles can still come with very many primitives or vertices.
PRIMITIVES = Capacity("mesh primitives", 1_000_000)
VERTEX_NUMBERS = Capacity("numbers in vertices and weights", 9 * TRIANGLES.most)
JSON_NESTING = Capacity("levels of nesting", 100)
ENTITIES = Capacity("entities", 10_000)
ENTITY_NESTING = Capacity("entities that hang on or follow one another", 64)
FRAMES = Capacity("frames", 1_000_000)
ITERATIONS = Capacity("iterations", 10_000)

LARGEST_NUMBER = 1e12
"""No coordinate, scale or time may be larger, so that products of them stay finite."""

LARGEST_PRODUCT = 1e30
"""Nor may the scales of nested nodes or entities multiply to more than this."""
