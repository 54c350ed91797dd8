"""A glTF, GLB or VRM file as a Rig."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from iktools.errors import located
from iktools.formats.gltf.animations import read_clips
from iktools.formats.gltf.document import Document, open_document
from iktools.formats.gltf.nodes import read_skeleton
from iktools.formats.gltf.vrm import read_declared
from iktools.rig.model import Rig
from iktools.rig.skeleton import Skeleton
from iktools.rig.skin import Mesh


def load_rig(path: Path) -> Rig:
    return read_rig(open_document(path))


def read_rig(document: Document) -> Rig:
    with located(document.path), np.errstate(all="ignore"):
        skeleton, has_skin = read_skeleton(document)
        rig = Rig(
            skeleton=skeleton,
            clips=read_clips(document, skeleton),
            path=document.path,
            has_skin=has_skin,
            declared=read_declared(document, skeleton),
            read_meshes=partial(_meshes, document, skeleton),
        )
        rig.require_sane_size()
    return rig


def _meshes(document: Document, skeleton: Skeleton) -> Sequence[Mesh]:
    from iktools.formats.gltf.meshes import read_meshes

    with located(document.path):
        return read_meshes(document, skeleton)
