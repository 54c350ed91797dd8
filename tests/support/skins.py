"""An editable copy of a rig with its skin, for planting faults in the weights and bind matrices."""

from dataclasses import replace

import numpy as np

from iktools.formats import load
from iktools.maths import transforms
from iktools.maths.arrays import column
from iktools.rig.character import Character
from iktools.rig.skin import posed_vertices
from tests.support.faults import Draft
from tests.support.real_rigs import SAMPLES


class Skinned:
    """Vertices are numbered as in `rig.skin`. `draft` starts with no clips; add no bones to it."""

    def __init__(self, rig=None):
        self.source = rig or load(SAMPLES / "humanoid.glb")
        self.draft = Draft(self.source)
        self.draft.clips = []
        self.meshes = list(self.source.skin.meshes)

    def vertices_of(self, bone):
        return np.flatnonzero(self.source.skin.leaders == self.draft.index(bone))

    def _edit(self, vertices, edit):
        first = 0
        for index, mesh in enumerate(self.meshes):
            own = vertices[(vertices >= first) & (vertices < first + mesh.vertices.shape[1])]
            self.meshes[index] = edit(mesh, own - first) if len(own) else mesh
            first += mesh.vertices.shape[1]

    def move(self, vertices, shift):
        """By `shift` in the model's space, at rest."""

        def edit(mesh, own):
            world = self.source.rest_world[:, :, mesh.skin.joints[0]]
            to_model = transforms.multiply(world, mesh.skin.inverse_binds[:, :, :1])
            moved = mesh.vertices.copy()
            moved[:, own] += transforms.apply_to_vector(transforms.inverse(to_model), column(shift))
            return replace(mesh, vertices=moved)

        self._edit(vertices, edit)

    def weigh(self, vertices, bone, share=1.0, slot=0):
        """Give `share` of their weight to `bone`. A `slot` past the fourth is added."""

        def edit(mesh, own):
            spare = (0, max(slot + 1 - len(mesh.skin.weights), 0)), (0, 0)
            influences, weights = (
                np.pad(mesh.skin.influences, spare),
                np.pad(mesh.skin.weights, spare),
            )
            weights[:, own] *= 1.0 - share
            weights[slot, own] = share
            influences[slot, own] = mesh.skin.joints.tolist().index(self.draft.index(bone))
            return replace(mesh, skin=replace(mesh.skin, influences=influences, weights=weights))

        self._edit(vertices, edit)

    def misbind(self, scale, bone=None):
        """As if the skeleton had been `scale` times as large when the mesh was bound."""
        for index, mesh in enumerate(self.meshes):
            binds = mesh.skin.inverse_binds.copy()
            own = slice(None) if bone is None else mesh.skin.joints == self.draft.index(bone)
            binds[:, 3, own] *= scale
            self.meshes[index] = replace(mesh, skin=replace(mesh.skin, inverse_binds=binds))

    def character(self):
        return Character(replace(self.draft.rig(), read_meshes=self.meshes.copy))

    def posed(self, world):
        return np.hstack([posed_vertices(mesh, world) for mesh in self.meshes])
