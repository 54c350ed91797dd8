"""Where a rig's soles are at rest. The floor of a model need not be at Y = 0."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.model import Rig
from iktools.rig.skin import posed_vertices

_THICKEST_SOLE = 0.5  # of the leg's length: a cartoon's boots are that high
_DEEPEST_JOINT = 0.05  # end joints are often placed a little under the floor


def sole_level(rig: Rig, legs: Sequence[BoneChain], up: Floats = vectors.UP) -> float:
    """The height along `up`, in the file's own space, of the floor that the rest pose stands on."""
    world, skeleton = rig.rest_world, rig.skeleton
    points = [leg.points(world) for leg in legs]
    leg_length = max(float(segment_lengths(leg).sum()) for leg in points)
    in_feet = {leg.end for leg in legs if leg.end is not None}
    for joint in skeleton.bones:
        if skeleton.parents[joint] in in_feet:
            in_feet.add(joint)
    low_points = [world[:, 3, sorted(in_feet), 0], *(leg[:, -1] for leg in points)]
    lowest_joint = float(vectors.dot(np.concatenate(low_points, axis=1), up).min())

    def plausible(level: float) -> bool:
        return -_DEEPEST_JOINT <= (lowest_joint - level) / (leg_length or 1.0) <= _THICKEST_SOLE

    estimated = any(leg.end is None for leg in legs)
    if plausible(0.0) or (estimated and abs(lowest_joint) < 0.25 * leg_length):
        return 0.0
    skinned = [mesh for mesh in rig.meshes if mesh.skin and mesh.vertices.size]
    bottoms = [
        float(vectors.dot(posed_vertices(mesh, world[..., 0]), up).min()) for mesh in skinned
    ]
    # Legs that the user ends at the knees stand on the mesh's bottom all the same.
    bottom = min(bottoms, default=lowest_joint)
    return bottom if lowest_joint - 2.0 * leg_length < bottom < lowest_joint else lowest_joint
