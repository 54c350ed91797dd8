"""Rules on how limbs are built: their parts, their lengths and their sides."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.diagnose.rig_rules.placed import PlacedRig
from iktools.errors import listed, quoted
from iktools.maths import vectors
from iktools.maths.arrays import TINY
from iktools.rig.limbs import LIMB_ROLES
from iktools.rig.references import find_role_name

ZERO_LENGTH_BONE = Rule(
    "zero-length-bone",
    "rig",
    "error",
    summary="A segment of a limb or configured chain has no length.",
    explanation="A solver turns each bone to point somewhere. A bone with no length points "
    "nowhere, so engines divide by zero or spin it at random. Helper bones outside any chain may "
    "have no length.",
    fix="In Blender's Edit Mode, move the next joint away from this one. If the bone is only a "
    "helper, leave it out of the chain.",
    thresholds={"limit": Threshold(1e-4, "L", "the shortest segment")},
)


def zero_length_bones(placed: PlacedRig) -> Iterator[Finding]:
    limit = ZERO_LENGTH_BONE.threshold(placed.thresholds)
    seen = set()
    for chain, words in placed.chains.items():
        lengths = placed.lengths(chain)
        shares = lengths / (lengths.sum() + TINY)
        for segment in np.flatnonzero(shares < limit):
            if (joint := chain.joints[segment]) not in seen:
                seen.add(joint)
                yield ZERO_LENGTH_BONE.finding(
                    f"{placed.name(joint)} has no length to turn: it is {lengths[segment]:.3g} m "
                    f"of the {lengths.sum():.3g} m of the {words}.",
                    measured=float(shares[segment]),
                    limit=limit,
                    unit="L",
                    **placed.at(joint),
                )


DETACHED_TIP = Rule(
    "detached-tip",
    "rig",
    "warning",
    summary="A hand or foot is not below its forearm or shin.",
    explanation="Exports of rigs with IK controls often hang the feet off the root. Turning the "
    "leg then leaves the foot behind, and an engine's two-bone solver will not accept the chain. "
    "iktools solves such a limb to a virtual tip.",
    fix="In Blender, parent the deforming hand or foot to the forearm or shin, let it copy the "
    "control's rotation, and export only deformation bones.",
)


def detached_tips(placed: PlacedRig) -> Iterator[Finding]:
    for chain, words in placed.chains.items():
        if chain.end is not None and chain.tip_kind == "detached":
            end, middle = placed.name(chain.end), placed.name(chain.joints[-1])
            yield DETACHED_TIP.finding(
                f"{end} will not follow the {words}: it is not below {middle}.",
                f"In Blender's Edit Mode, parent {end} to {middle}, and drive it from a separate "
                "IK control. Or move it to the limb's tip in the engine after each solve.",
                **placed.at(chain.end),
            )


MISSING_ROLE = Rule(
    "missing-role",
    "rig",
    "warning",
    summary="A humanoid lacks part of a limb, or a role that the config requires (then an error).",
    explanation="Limb IK needs an upper bone, a lower bone and a hand or foot. With no hand or "
    "foot the tip has to be estimated, and with no upper or lower bone there is no limb to solve.",
    fix="Add the bone in Blender, and check that it is exported. If it is there under an unusual "
    "name, give it its role with a role override.",
)


def missing_roles(placed: PlacedRig) -> Iterator[Finding]:
    roles = placed.character.role_joints
    required = dict.fromkeys(map(find_role_name, placed.required_roles))
    for role in required:
        if role not in roles:
            message = f"No bone has the role {quoted(role)}, which the config requires."
            yield replace(MISSING_ROLE.finding(message), severity="error")
    if not placed.character.body.is_humanoid:
        return
    for limb, parts in LIMB_ROLES.items():
        missing = [role for role in parts if role not in roles and role not in required]
        present = [roles[role] for role in parts if role in roles]
        if missing:
            outcome = "has to guess its tip" if limb in placed.character.limbs else "is incomplete"
            yield MISSING_ROLE.finding(
                f"The {limb[:-3]} {limb[-3:]} {outcome}: no bone has the role {listed(missing)}.",
                **(placed.at(present[-1]) if present else {}),
            )


SWAPPED_SIDES = Rule(
    "swapped-sides",
    "rig",
    "warning",
    summary="Bones named left lie on the character's right, judged by its facing.",
    explanation="Engines map limbs by name, so targets and retargeted clips go to the wrong side. "
    "The facing comes from the toes, the face and the joints' bends: a rig may face any way.",
    fix="In Blender's Edit Mode, select both sides and use Armature > Names > Flip Names. Left "
    "means the character's own left.",
)


def swapped_sides(placed: PlacedRig) -> Iterator[Finding]:
    character = placed.character
    body, positions = character.body, character.rig.rest_world[:, 3]
    swapped = {}
    for kind, part in (("arms", "arm"), ("legs", "upleg")):
        left, right = body.joint("left" + part), body.joint("right" + part)
        if body.is_humanoid and left is not None and right is not None:
            across = vectors.unit(positions[:, left] - positions[:, right])
            if vectors.dot(across, body.left)[0] < -0.5:
                swapped[kind] = left
    if swapped:
        first = next(iter(swapped.values()))
        yield SWAPPED_SIDES.finding(
            f"Left and right are swapped in the {' and '.join(swapped)}: {placed.name(first)} "
            "is on the character's own right.",
            **placed.at(first),
        )


ASYMMETRIC_LIMBS = Rule(
    "asymmetric-limbs",
    "rig",
    "warning",
    summary="The left and the right limb differ in length.",
    explanation="Mirrored clips and targets then suit only one side: one foot floats, or one hand "
    "falls short. It usually comes from moving a joint with X-Axis Mirror off.",
    fix="In Blender's Edit Mode, select the side that is right and use Armature > Symmetrize.",
    thresholds={"limit": Threshold(0.05, "L", "the largest difference, of the shorter limb")},
)


def asymmetric_limbs(placed: PlacedRig) -> Iterator[Finding]:
    limit = ASYMMETRIC_LIMBS.threshold(placed.thresholds)
    limbs = {name: limb.chain for name, limb in placed.character.limbs.items()}
    for kind in ("arm", "leg"):
        left, right = limbs.get("left" + kind), limbs.get("right" + kind)
        if left is None or right is None:
            continue
        # An estimated tip is no evidence, so then only the upper bones are compared.
        compared = 1 if left.end is None or right.end is None else 2
        lengths = [float(placed.lengths(limb)[:compared].sum()) for limb in (left, right)]
        if min(lengths) > 0.0 and (difference := max(lengths) / min(lengths) - 1.0) > limit:
            longer = left if lengths[0] > lengths[1] else right
            parts = f"upper {kind}s" if compared == 1 else f"{kind}s"
            yield ASYMMETRIC_LIMBS.finding(
                f"The {parts} differ in length by {difference:.1%}: "
                f"the left is {lengths[0]:.3g} m and the right {lengths[1]:.3g} m.",
                measured=difference,
                limit=limit,
                unit="L",
                **placed.at(longer.joints[0]),
            )
