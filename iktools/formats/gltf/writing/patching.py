"""A copy of a user's file with one more clip."""

from iktools.errors import InputError, located
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.writing.carrying import carry_other_channels
from iktools.formats.gltf.writing.clips import NewClip, write_poses
from iktools.formats.gltf.writing.embedding import self_contained_draft
from iktools.rig.skeleton import Skeleton


def glb_with_clip(
    document: Document, skeleton: Skeleton, clip: NewClip, replace: int | None = None
) -> bytes:
    """`document` as a GLB, with `clip` after its other clips or in place of the one at `replace`.

    Every index in the file keeps its meaning, so extensions that we do not know stay right.
    """
    with located(document.path):
        if not len(skeleton):
            raise InputError("there is no node to animate")
        draft = self_contained_draft(document)
        writer = write_poses(draft, skeleton, clip)
        if clip.morph_source is not None:
            source = document.item("animations", clip.morph_source)
            carry_other_channels(writer, document, skeleton, source, clip.morph_times)
        if replace is None:
            draft.append("animations", writer.json)
        else:
            draft.json["animations"][replace] = writer.json
        return draft.to_glb()
