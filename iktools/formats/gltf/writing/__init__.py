"""Writing a clip into a copy of a glTF, or into a new file."""

from iktools.formats.gltf.writing.clips import NewClip
from iktools.formats.gltf.writing.embedding import missing_images
from iktools.formats.gltf.writing.new_file import glb_of_skeleton
from iktools.formats.gltf.writing.patching import glb_with_clip

__all__ = ["NewClip", "glb_of_skeleton", "glb_with_clip", "missing_images"]
