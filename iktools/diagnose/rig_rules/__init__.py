"""The rules that judge a rig in its rest pose."""

from collections.abc import Mapping, Sequence

from iktools.diagnose.findings import Finding, Rule, Skipped, run_rules
from iktools.diagnose.rig_rules import bends, data, limbs, scales, skin
from iktools.diagnose.rig_rules.placed import PlacedRig
from iktools.maths.arrays import Floats
from iktools.maths.transforms import IDENTITY
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character

_TESTS = (
    (data.DAMAGED_MESH, data.damaged_mesh),
    (limbs.ZERO_LENGTH_BONE, limbs.zero_length_bones),
    (scales.MIRRORED_SCALE, scales.mirrored_scales),
    (scales.NON_UNIFORM_SCALE, scales.non_uniform_scales),
    (limbs.DETACHED_TIP, limbs.detached_tips),
    (limbs.MISSING_ROLE, limbs.missing_roles),
    (limbs.SWAPPED_SIDES, limbs.swapped_sides),
    (limbs.ASYMMETRIC_LIMBS, limbs.asymmetric_limbs),
    (data.DUPLICATE_BONE_NAME, data.duplicate_bone_names),
    (data.SKIN_WEIGHTS, data.unbalanced_weights),
    (skin.BIND_MISMATCH, skin.misbound_skin),
    (skin.STRAY_VERTICES, skin.stray_vertices),
    (scales.IMPLAUSIBLE_SIZE, scales.implausible_size),
    (bends.REVERSED_REST_BEND, bends.reversed_knees),
    (scales.MODEL_UNITS, scales.model_units),
    (bends.STRAIGHT_LIMB, bends.straight_limbs),
    (skin.EXTRA_INFLUENCES, skin.extra_influences),
)

RIG_RULES: tuple[Rule, ...] = tuple(rule for rule, _ in _TESTS)


def check_rig(
    character: Character,
    thresholds: Mapping[str, Mapping[str, float]] = {},
    required_roles: Sequence[str] = (),
    chains: Sequence[BoneChain] = (),
    placement: Floats = IDENTITY,
    skipped: list[Skipped] | None = None,
) -> list[Finding]:
    """`chains` are judged like limbs. `placement` (3, 4, 1) is where the model stands."""
    if not chains and is_prop(character):
        return []
    placed = PlacedRig(character, thresholds, required_roles, chains, placement)
    return run_rules(_TESTS, placed, skipped)


def is_prop(character: Character) -> bool:
    """Whether this is a file of plain nodes: no skin, and no body that could be recognised."""
    rig = character.rig
    return rig.path is not None and not rig.has_skin and not character.body.roles
