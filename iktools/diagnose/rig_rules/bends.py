"""Rules on how limbs are bent at rest."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.diagnose.folds import rest_bend_degrees
from iktools.diagnose.rig_rules.limbs import ZERO_LENGTH_BONE
from iktools.diagnose.rig_rules.placed import PlacedRig
from iktools.maths import vectors
from iktools.rig.chains import BoneChain

REVERSED_REST_BEND = Rule(
    "reversed-rest-bend",
    "rig",
    "warning",
    summary="At rest a humanoid's knee bends the wrong way.",
    explanation="A solver with no pole keeps the bend that it is given, so this knee will fold "
    "forwards like a bird's. The right way comes from the body's facing.",
    fix="In Blender's Edit Mode, move the knee joint a little in front of the line from hip to "
    "ankle. Or give the leg a pole in front of the knee in the engine.",
    thresholds={"limit": Threshold(3.0, "deg", "the largest bend the wrong way")},
)


def reversed_knees(placed: PlacedRig) -> Iterator[Finding]:
    limit = REVERSED_REST_BEND.threshold(placed.thresholds)
    character = placed.character
    for limb in character.legs if character.body.is_humanoid else ():
        if not _has_shape(placed, leg := limb.chain):
            continue
        if (backwards := -rest_bend_degrees(character, leg)) > limit:
            yield REVERSED_REST_BEND.finding(
                f"The {limb.joint_words}, {placed.name(leg.joints[1])}, bends the wrong way "
                f"at rest, by {backwards:.1f}°.",
                measured=backwards,
                limit=limit,
                unit="deg",
                **placed.at(leg.joints[1]),
            )


STRAIGHT_LIMB = Rule(
    "straight-limb",
    "rig",
    "note",
    summary="A limb or chain is straight at rest, so an engine needs a pole for it.",
    explanation="A straight limb does not show which way it folds. Solved from the rest pose with "
    "no pole, it locks straight or bends to a side that rounding errors choose.",
    fix="Give the limb a pole or a preferred angle in the engine, or bend the joint by a few "
    "degrees in Blender's Edit Mode.",
    thresholds={"limit": Threshold(2.0, "deg", "the least bend that shows a direction")},
)


def straight_limbs(placed: PlacedRig) -> Iterator[Finding]:
    limit = STRAIGHT_LIMB.threshold(placed.thresholds)
    for chain, words in placed.chains.items():
        if len(chain.joints) < 2 or not _has_shape(placed, chain):
            continue
        segments = np.diff(chain.points(placed.world)[..., 0], axis=1)
        bend = float(np.degrees(vectors.angle_between(segments[:, :-1], segments[:, 1:]).max()))
        if bend < limit:
            yield STRAIGHT_LIMB.finding(
                f"The {words} needs a pole: at rest it bends by only {bend:.1f}° at "
                f"{placed.name(chain.joints[1])}.",
                measured=bend,
                limit=limit,
                unit="deg",
                **placed.at(chain.joints[1]),
            )


def _has_shape(placed: PlacedRig, chain: BoneChain) -> bool:
    """A segment with no length has no direction, and is reported as such."""
    lengths = placed.lengths(chain)
    return bool(lengths.min() > ZERO_LENGTH_BONE.threshold(placed.thresholds) * lengths.sum())
