"""Rules on scale: mirrors, squashes and units."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold
from iktools.diagnose.rig_rules.placed import PlacedRig
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.skeleton import NO_PARENT

_ANKLE_TO_HEAD = 0.85  # of a body's height
_FLATTEST = 1e-9  # a scale of zero counts as this share of the largest, to keep figures finite

MIRRORED_SCALE = Rule(
    "mirrored-scale",
    "rig",
    "warning",
    summary="The world matrix of a limb or chain bone has a negative determinant.",
    explanation="Under a mirror every rotation runs the other way. Solvers that work with "
    "quaternions bend the joint away from its pole, or miss the target.",
    fix="In Blender, apply the scale (Ctrl+A > Scale), and build the other side with Armature > "
    "Symmetrize rather than with a scale of −1.",
)


def mirrored_scales(placed: PlacedRig) -> Iterator[Finding]:
    determinants = transforms.determinant(placed.world)[:, 0]
    by_entity = bool(transforms.determinant(placed.placement)[0] < 0.0)
    for source, bones in _by_source(placed, determinants < 0.0, by_entity).items():
        yield MIRRORED_SCALE.finding(
            f"{_affected(placed, bones)} mirrored by {_scale_of(placed, source)}.",
            "Turn the entity round instead of scaling it by −1." if source == NO_PARENT else None,
            measured=float(determinants[bones[0]]),
            limit=0.0,
            unit="determinant",
            **placed.at(bones[0]),
        )


NON_UNIFORM_SCALE = Rule(
    "non-uniform-scale",
    "rig",
    "warning",
    summary="A limb or chain bone is scaled more along one axis than along another.",
    explanation="Turning a bone under such a scale shears its children and changes its length, so "
    "the tip lands beside the target. A uniform scale is harmless.",
    fix="In Blender, apply the scale (Ctrl+A > Scale on the armature, or Pose > Apply > Apply "
    "Pose as Rest Pose for a bone), and export again.",
    thresholds={
        "limit": Threshold(0.01, "ratio", "how far the largest scale may exceed the least")
    },
)


def non_uniform_scales(placed: PlacedRig) -> Iterator[Finding]:
    limit = NON_UNIFORM_SCALE.threshold(placed.thresholds)
    unevenness = _unevenness(placed.world[..., 0])
    by_entity = bool(_unevenness(placed.placement)[0] > limit)
    for source, bones in _by_source(placed, unevenness > limit, by_entity).items():
        worst = float(unevenness[bones].max())
        amount = f"by {worst:.1%}" if worst < 1e3 else "and flattened"
        yield NON_UNIFORM_SCALE.finding(
            f"{_affected(placed, bones)} scaled unevenly, {amount}, under "
            f"{_scale_of(placed, source)}.",
            "Give the entity the same scale on all three axes." if source == NO_PARENT else None,
            measured=worst,
            limit=limit,
            unit="ratio",
            **placed.at(bones[0]),
        )


def _unevenness(matrices: Floats) -> Floats:
    """(count,): how far the largest singular value of (3, 4, count) exceeds the smallest."""
    largest, _, smallest = np.linalg.svd(np.moveaxis(matrices[:, :3], 2, 0), compute_uv=False).T
    ratio: Floats = (largest - smallest) / np.maximum(smallest, _FLATTEST * largest + 1e-300)
    return ratio


def _by_source(placed: PlacedRig, faulty: Bools, placement_is_faulty: bool) -> dict[int, list[int]]:
    """The faulty chain bones, under the node where their fault starts: NO_PARENT is the entity."""
    sources = {NO_PARENT: NO_PARENT} if placement_is_faulty else {}
    for joint in np.flatnonzero(faulty).tolist():
        sources[joint] = sources.get(placed.skeleton.parents[joint], joint)
    groups: dict[int, list[int]] = {}
    for bone in dict.fromkeys(bone for chain in placed.chains for bone in chain.bones):
        if bone in sources:
            groups.setdefault(sources[bone], []).append(bone)
    return groups


def _affected(placed: PlacedRig, bones: list[int]) -> str:
    first = placed.name(bones[0])
    return f"{first} is" if len(bones) == 1 else f"{first} and {len(bones) - 1} more IK bones are"


def _scale_of(placed: PlacedRig, source: int) -> str:
    if source == NO_PARENT:
        return "the entity's scale"
    scale = ", ".join(f"{value:.4g}" for value in placed.skeleton.rest.scale[:, source, 0])
    return f"the scale ({scale}) of {placed.name(source)}"


IMPLAUSIBLE_SIZE = Rule(
    "implausible-size",
    "rig",
    "warning",
    summary="A humanoid is far too small or too tall: a unit conversion went missing.",
    explanation="glTF is in metres. A body exported in centimetres is 180 m tall, and every "
    "target, ray and step height that is given in metres misses it.",
    fix="Set the unit scale in the exporter (0.01 for centimetres), or scale the armature in "
    "Blender and apply it (Ctrl+A > Scale).",
    thresholds={
        "limit": Threshold(20.0, "m", "the tallest body"),
        "smallest": Threshold(0.1, "m", "the smallest body"),
    },
)


def implausible_size(placed: PlacedRig) -> Iterator[Finding]:
    height, hips = _body_height(placed), placed.character.scale_joint
    tallest = IMPLAUSIBLE_SIZE.threshold(placed.thresholds)
    smallest = IMPLAUSIBLE_SIZE.threshold(placed.thresholds, "smallest")
    if height is not None and hips is not None and not smallest <= height <= tallest:
        if placed.character.rig.declared.lacks_unit:
            raise NotJudged("the file has no unit, which --unit gives")
        verdict, limit = ("large", tallest) if height > tallest else ("small", smallest)
        yield IMPLAUSIBLE_SIZE.finding(
            f"The body is too {verdict} to be in metres: it is about {height:.3g} m tall.",
            measured=height,
            limit=limit,
            unit="m",
            **placed.at(hips),
        )


def _body_height(placed: PlacedRig) -> float | None:
    """Measured along the legs and the trunk, so that a crouched rest pose counts in full."""
    character, positions = placed.character, placed.world[:, 3, :, 0]
    if not character.body.is_humanoid:
        return None
    roles = character.role_joints
    legs = [leg.chain for leg in character.legs]
    if not legs:
        return vectors.extent(positions[:, list(roles.values())])
    pelvis = positions[:, [leg.joints[0] for leg in legs]].mean(axis=1, keepdims=True)
    upper = [roles[role] for role in ("head", "neck", "leftarm", "rightarm") if role in roles]
    trunk = vectors.length(positions[:, upper] - pelvis).max(initial=0.0)
    return float(max(placed.lengths(leg).sum() for leg in legs) + trunk) / _ANKLE_TO_HEAD


MODEL_UNITS = Rule(
    "model-units",
    "rig",
    "note",
    summary="The skeleton's units are not world units: modelToWorld is not 1.",
    explanation="Engines report bone lengths in the model's units and take targets in the "
    "world's. An arm of 61 under a 0.01 node reaches 0.61 m, and comparing the two directly is "
    "the commonest reason for a target that seems in reach.",
    fix="Multiply bone lengths by modelToWorld before comparing them with distances. To be rid of "
    "it, apply the armature's scale in Blender (Ctrl+A > Scale).",
    thresholds={"limit": Threshold(0.001, "ratio", "how far modelToWorld may be from 1")},
)


def model_units(placed: PlacedRig) -> Iterator[Finding]:
    limit, joint = MODEL_UNITS.threshold(placed.thresholds), placed.character.scale_joint
    if joint is None:
        return
    scale = float(transforms.mean_scale(placed.world[:, :, joint])[0])
    if abs(scale - 1.0) > limit:
        yield MODEL_UNITS.finding(
            f"Bone lengths are not in metres: one model unit is {scale:.4g} m.",
            measured=abs(scale - 1.0),
            limit=limit,
            unit="ratio",
            **placed.at(joint),
        )
