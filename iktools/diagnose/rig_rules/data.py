"""Rules on what the file says: bone names, meshes and skin weights."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.diagnose.rig_rules.placed import PlacedRig
from iktools.errors import UnsupportedError, listed, quoted
from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.skeleton import Skeleton

DUPLICATE_BONE_NAME = Rule(
    "duplicate-bone-name",
    "rig",
    "warning",
    summary="Two bones of one skeleton share a name.",
    explanation="Engines find bones by name. They take the first, or rename the second on import, "
    "so a chain or a track may end up on the wrong bone.",
    fix="Give each bone a name of its own before exporting.",
)


def duplicate_bone_names(placed: PlacedRig) -> Iterator[Finding]:
    skeleton, rig = placed.skeleton, placed.character.rig
    namesakes: dict[tuple[int, str], list[int]] = {}
    for bone, owner in skeleton_of_bones(skeleton).items():
        if skeleton.names[bone]:
            namesakes.setdefault((owner, skeleton.names[bone]), []).append(bone)
    # With no skin to say what a bone is, leaves are as likely to be end markers or meshes.
    leaves_count = rig.has_skin or rig.path is None
    for (_, name), bones in namesakes.items():
        if len(bones) > 1 and (leaves_count or sum(bool(skeleton.children[b]) for b in bones) > 1):
            nodes = listed((f"@{skeleton.nodes[bone]}" for bone in bones), "and")
            yield DUPLICATE_BONE_NAME.finding(
                f"{len(bones)} bones are called {quoted(name)}: {nodes}.",
                measured=len(bones),
                limit=1,
                unit="bones",
                **placed.at(bones[1]),
            )


def skeleton_of_bones(skeleton: Skeleton) -> dict[int, int]:
    """For each bone, a number that all of its skeleton share.

    Roots under one node are one skeleton, unless they are namesakes: those are two characters.
    """
    roots = skeleton.top_bones
    trunks = Counter(skeleton.names[root] for root in roots if skeleton.children[root])
    owners: dict[int, int] = {}
    for bone in skeleton.bones:
        if (parent := skeleton.parent_bone(bone)) is not None:
            owners[bone] = owners[parent]
        else:
            owners[bone] = bone if trunks[skeleton.names[bone]] > 1 else skeleton.parents[bone]
    return owners


DAMAGED_MESH = Rule(
    "damaged-mesh",
    "rig",
    "error",
    summary="The mesh of a skinned model breaks its format.",
    explanation="Its data is cut short, holds NaN, or names a vertex or joint that is not there. "
    "An engine refuses the file or draws it wrong. The rules that need no mesh still run.",
    fix="Export the file again, and check any step that rewrites it, such as an optimiser.",
)


def damaged_mesh(placed: PlacedRig) -> Iterator[Finding]:
    rig = placed.character.rig
    if rig.has_skin and rig.mesh_problem and not isinstance(rig.mesh_error, UnsupportedError):
        yield DAMAGED_MESH.finding(f"T{rig.mesh_problem[1:]}.")


SKIN_WEIGHTS = Rule(
    "skin-weights",
    "rig",
    "warning",
    summary="A vertex's skin weights do not sum to 1.",
    explanation="Engines that do not normalise weights pull such a vertex towards the model's "
    "origin, or push it away. The bones then arrive while the mesh seems not to.",
    fix="In Blender's Weight Paint mode, use Weights > Limit Total (4) and then Weights > "
    "Normalize All, and give every vertex some weight.",
    thresholds={"limit": Threshold(0.05, "weight", "how far the sum may be from 1")},
)


def unbalanced_weights(placed: PlacedRig) -> Iterator[Finding]:
    limit, rig = SKIN_WEIGHTS.threshold(placed.thresholds), placed.skinned
    sums: dict[tuple[int, str], dict[int, Floats]] = {}
    for mesh in rig.meshes:
        if mesh.skin is not None:  # the primitives of a mesh may share their weights
            weights = mesh.skin.weights
            sums.setdefault((mesh.joint, mesh.name), {})[id(weights)] = weights.sum(axis=0)
    for (joint, name), parts in sums.items():
        totals = np.concatenate(list(parts.values()))
        errors = np.abs(totals - 1.0)
        if faulty := int((errors > limit).sum()):
            yield SKIN_WEIGHTS.finding(
                f"The weights of {quoted(name)} do not sum to 1 at {faulty:,} of {len(totals):,} "
                f"vertices: the worst sum is {totals[errors.argmax()]:.3g}.",
                node=placed.skeleton.nodes[joint],
                measured=float(errors.max()),
                limit=limit,
                unit="weight",
            )


def normalise_weights(rig: Rig, joint: int) -> Rig:
    """With the meshes of that node scaled to sums of 1. A vertex with no weight stays so."""
    meshes, scaled = list(rig.meshes), dict[int, Floats]()
    for index, mesh in enumerate(meshes):
        if mesh.joint == joint and (skin := mesh.skin):
            totals = skin.weights.sum(axis=0)
            weights = scaled.setdefault(
                id(skin.weights), skin.weights / np.where(totals > 0.0, totals, 1.0)
            )
            meshes[index] = replace(mesh, skin=replace(skin, weights=weights))
    return replace(rig, read_meshes=meshes.copy, reweighted=rig.reweighted | {joint})
