"""Writing a GLB, with all of its buffers and images in the one binary chunk."""

import re
from collections.abc import Sequence
from dataclasses import replace

from iktools import __version__
from iktools.errors import InputError, listed
from iktools.formats import Encoded
from iktools.formats.fields import Fields
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.draft import Draft, Json
from iktools.formats.gltf.extensions import MESHOPT_EXTENSIONS
from iktools.formats.gltf.keying import animation_of
from iktools.formats.gltf.meshes import write_weights
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.motion import Motion

_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"RIFF....WEBP",
    "image/ktx2": rb"\xabKTX 20",
    "image/avif": rb"....ftypavi[fs]",
    "image/vnd-ms.dds": rb"DDS ",
}


def refusal(rig: Rig, clips: int) -> str:
    """Always "": a GLB holds any rig, with any number of clips."""
    return ""


def write(rig: Rig, motions: Sequence[Motion], suffix: str) -> Encoded:
    """A GLB: a copy of the rig's own glTF, or else a new file."""
    if suffix == ".vrma" and not rig.declared.clips_by_role:
        from iktools.formats.gltf import vrma

        note = "A .vrma holds only VRM's humanoid bones, and players take its first clip."
        return Encoded(vrma.draft_of(motions, f"iktools {__version__}").to_glb(), (note,))
    if isinstance(rig.original, Document):
        written = _copy(rig.original, rig, motions, suffix)
    else:
        written = _new_file(rig, motions)
    if suffix == ".vrm" and not rig.declared.roles:
        note = "The model is no VRM, so this is a plain GLB, which VRM apps will not open."
        return replace(written, notes=(*written.notes, note))
    return written


def _copy(document: Document, rig: Rig, motions: Sequence[Motion], suffix: str) -> Encoded:
    """Every index keeps its meaning, so extensions that we do not know stay right.

    With no `suffix` it keeps its form and its side files: a .gltf holds the new data as text.
    """
    is_text = not (suffix or document.is_binary)
    draft = Draft(document.root.data, document.count("buffers") if is_text else 0)
    for key in ("accessors", "animations"):
        document.root.array(key)  # refuses anything that cannot be appended to
    if not is_text:
        _merge_buffers(draft, document)
    if suffix:
        _embed_images(draft, document)
    write_weights(draft, document, rig)
    new = []
    for motion in motions:
        animation = animation_of(draft, motion)
        if motion.replaces:
            draft.json["animations"][motion.replaces.index] = animation
        else:
            draft.append("animations", animation)
        new.append(animation)
    if suffix == ".vrma" and new:  # players take its first clip
        draft.json["animations"].sort(key=lambda it: it not in new)
    if is_text:
        return Encoded(draft.to_text())
    lost = listed(_missing_images(document), "and") if suffix else ""
    note = f"The copy still refers to images that could not be read: {lost}."
    return Encoded(draft.to_glb(), (note,) if lost else ())


def _new_file(rig: Rig, motions: Sequence[Motion]) -> Encoded:
    from iktools.formats.gltf.building import draft_of  # pygltflib is slow to import

    draft, character = draft_of(rig, f"iktools {__version__}"), Character(rig)
    new = {motion.replaces: motion for motion in motions}
    own = [new.get(clip) or Motion.of_clip(character, clip) for clip in rig.clips]
    for motion in (*own, *(it for it in motions if it not in own)):
        if motion.tracks:
            draft.append("animations", animation_of(draft, motion))
    note = (
        "The GLB has the skeleton, skins, meshes, base colours and clips, with smooth normals."
        " Textures, blend shapes, cameras and lights are left out."
    )
    return Encoded(draft.to_glb(), (note,) if rig.meshes else ())


def _embed_images(draft: Draft, document: Document) -> None:
    """Move every image that can be read into the buffer."""
    for index, image in enumerate(document.root.children("images")):
        if found := _read_image(document, image):
            mime_type, data = found
            embedded = {"mimeType": mime_type, "bufferView": draft.add_view(data)}
            draft.json["images"][index] = _without(image.data, "uri") | embedded


def _missing_images(document: Document) -> list[str]:
    """The URIs that a written copy still refers to: URLs, and files that gave no image."""
    images = document.root.children("images")
    outside = (image for image in images if not image.text("uri", "data:").startswith("data:"))
    return list(dict.fromkeys(i.text("uri") for i in outside if not _read_image(document, i)))


def _read_image(document: Document, image: Fields) -> tuple[str, bytes] | None:
    """An image's MIME type and bytes. Other content is refused, so no stray file is embedded."""
    if "uri" not in image:
        return None
    try:
        data = document.read_uri(image)
    except InputError:
        return None
    kinds = (kind for kind, start in _IMAGE_SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(((kind, data) for kind in kinds), None)


def _merge_buffers(draft: Draft, document: Document) -> None:
    """All data goes into buffer 0. Meshopt's placeholders, which have none, follow it."""
    merged: list[Json] = []
    placeholders: list[Json] = []
    places: list[tuple[int, int, int]] = []  # for each old buffer: new index, start and size
    for index, buffer in enumerate(document.root.children("buffers")):
        data = _buffer_data(document, index, buffer)
        if data is None:
            placeholders.append(buffer.data)
            places.append((len(placeholders), 0, buffer.integer("byteLength")))
        else:
            # A fallback that has real data becomes ordinary data, and must lose its mark.
            merged.append({} if _is_fallback(buffer) else _without(buffer.data, "uri"))
            places.append((0, draft.add_bytes(data), len(data)))

    def moved(span: Fields) -> Json:
        index, start, size = places[document.index(span, "buffer", "buffers")]
        offset = span.integer("byteOffset", 0)
        # Once buffers lie end to end, a view that overruns its own would read the next.
        if index == 0 and offset + span.integer("byteLength") > size:
            raise InputError(f"{span.place}: runs past the end of its buffer. Is it cut short?")
        return span.data | {"buffer": index} | ({"byteOffset": start + offset} if start else {})

    draft.json["buffers"] = [merged[0] if merged else {}, *placeholders]
    draft.json["bufferViews"] = []
    for view in document.root.children("bufferViews"):
        extensions = view.child("extensions")
        packed = {
            key: moved(extensions.child(key)) for key in MESHOPT_EXTENSIONS if key in extensions
        }
        changes = {"extensions": extensions.data | packed} if packed else {}
        draft.append("bufferViews", moved(view) | changes)


def _buffer_data(document: Document, index: int, buffer: Fields) -> memoryview | None:
    try:
        return document.buffer(index)
    except InputError:
        if _is_fallback(buffer) or ("uri" not in buffer and _is_compressed(document)):
            return None
        raise


def _is_fallback(buffer: Fields) -> bool:
    extensions = buffer.child("extensions")
    return any(extensions.child(key).data.get("fallback") for key in MESHOPT_EXTENSIONS)


def _is_compressed(document: Document) -> bool:
    """Whether the file uses meshopt, whose placeholders need not be marked `fallback`."""
    return any(key in document.root.array("extensionsUsed") for key in MESHOPT_EXTENSIONS)


def _without(data: Json, *keys: str) -> Json:
    return {key: value for key, value in data.items() if key not in keys}
