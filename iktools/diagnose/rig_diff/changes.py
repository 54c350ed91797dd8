"""One difference between two rigs, and the kinds that there are."""

from collections.abc import Mapping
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


@dataclass(frozen=True)
class ChangeKind:
    meaning: str
    breaking: str  # when


CHANGE_KINDS: Mapping[str, ChangeKind] = {
    "bone-added": ChangeKind("A bone or a branch is new.", "if it lies inside a limb"),
    "bone-removed": ChangeKind("A bone or a branch is gone.", "always"),
    "bone-renamed": ChangeKind(
        "The bone in the same place has another name.", "unless it had no name"
    ),
    "bone-reparented": ChangeKind("A bone hangs from another bone.", "always"),
    "role": ChangeKind("A role is new, lost or on another bone.", "unless it is new"),
    "model-scale": ChangeKind("modelToWorld differs, or a mirror came or went.", "always"),
    "size": ChangeKind("The whole skeleton is larger or smaller.", "over 1%"),
    "facing": ChangeKind("The body faces another way, or has another way up.", "always"),
    "reach": ChangeKind("A limb is longer or shorter.", "over 1%"),
    "bone-moved": ChangeKind(
        "A bone outside the limbs sits elsewhere on its parent.",
        "over 2% of the rig's size, if IK may use the bone",
    ),
    "bone-axes": ChangeKind(
        "A bone lies as it did, but its own axes point elsewhere.", "if IK may use the bone"
    ),
    "rest-pose": ChangeKind(
        "A bone points another way at rest.", "over 10°, if IK may use the bone"
    ),
    "socket": ChangeKind(
        "A named node on a bone, which is no bone or mesh, has moved or is gone.",
        "if it is gone, or moved over 2% of the rig's size",
    ),
    "hinge": ChangeKind("A knee or elbow bends about another axis.", "always"),
    "bend-side": ChangeKind(
        "A knee or elbow bends to the other side, or became straight or bent.",
        "unless it now bends the natural way and was straight",
    ),
    "bind-matrix": ChangeKind(
        "A bone stays where it was, and a new bind matrix moves its skin.",
        "over 2% of the rig's size",
    ),
    "skin-weights": ChangeKind("Vertices follow other bones.", "if that leaves `stray-vertices`"),
    "clip-added": ChangeKind("A clip is new.", "never"),
    "clip-removed": ChangeKind("A clip is gone.", "always"),
    "clip-renamed": ChangeKind("The same motion has another name.", "unless it had no name"),
    "clip-duration": ChangeKind("A clip is longer or shorter.", "never"),
    "clip-motion": ChangeKind("A clip moves its bones differently.", "never"),
}
"""IK may use a humanoid's bones that have a role, and any bone of another rig."""
