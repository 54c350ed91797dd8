"""One difference between two rigs, and the kinds that there are."""

from dataclasses import dataclass

from iktools.records import Record


@dataclass(frozen=True)
class Change(Record):
    """`bone` and `clip` are the old rig's names, unless only the new rig has them."""

    kind: str
    breaking: bool
    bone: str | None = None
    clip: str | None = None
    old: str | float | tuple[float, ...] | None = None
    new: str | float | tuple[float, ...] | None = None
    message: str = ""
    file: str | None = None


CHANGE_KINDS = (
    "bone-added",
    "bone-removed",
    "bone-renamed",
    "bone-reparented",
    "role",
    "model-scale",
    "size",
    "facing",
    "reach",
    "bone-moved",
    "bone-axes",
    "rest-pose",
    "socket",
    "hinge",
    "bend-side",
    "bind-matrix",
    "skin-weights",
    "clip-added",
    "clip-removed",
    "clip-renamed",
    "clip-duration",
    "clip-motion",
)
"""In the order in which they are reported. docs/ci.md says what each means."""
