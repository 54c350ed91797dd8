"""The file that a bake copies, and reading the copy back."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from iktools.baking.takes import Take, in_parts
from iktools.errors import InputError, quoted
from iktools.formats.gltf import writing
from iktools.formats.gltf.document import Document, open_document
from iktools.formats.subjects import STANDARD_INPUT
from iktools.maths import transforms, vectors
from iktools.rig.kinematics import world_transforms
from iktools.rig.model import Rig
from iktools.rig.skeleton import Skeleton
from iktools.scene.model import Layer


class ModelFile:
    """A rig with the glTF that it came from. An inline skeleton has none."""

    def __init__(self, rig: Rig) -> None:
        if rig.path == STANDARD_INPUT:
            raise InputError("a bake copies the rig's file, so the rig cannot be piped in")
        self.rig = rig
        self._document = None if rig.path is None else open_document(rig.path)

    def clip_called(self, name: str) -> int | None:
        return next((clip.index for clip in self.rig.clips if clip.name == name), None)

    def missing_images(self) -> list[str]:
        return writing.missing_images(self._document) if self._document else []

    def is_skinned(self) -> dict[int, bool]:
        """For each joint that holds a mesh."""
        nodes = self._document.root.children("nodes") if self._document else []
        joints = self.rig.skeleton.joint_of_node
        return {
            joints[index]: "skin" in node
            for index, node in enumerate(nodes)
            if "mesh" in node and index in joints
        }

    def with_clip(
        self, name: str, take: Take, layers: tuple[Layer, ...], start: float = 0.0
    ) -> bytes:
        """A GLB in which `take` replaces any clip of that name. Its time `start` becomes 0."""
        times, source, source_times = take.times - start, None, None
        if own := [layer for layer in layers if layer.clip in self.rig.clips]:
            layer = max(own, key=lambda each: each.weight.at(take.times).mean())
            source, played = layer.clip.index, layer.clip_times(take.times)
            source_times = None if np.array_equal(played, times) else played
        clip = writing.NewClip(name, times, take.pose, source, source_times)
        if self._document is None:
            return writing.glb_of_skeleton(self.rig.skeleton, clip)
        replaced = self.clip_called(name)
        return writing.glb_with_clip(self._document, self.rig.skeleton, clip, replaced)


def side_files(document: Document) -> Iterator[Path]:
    """The buffers and images that a glTF keeps beside it."""
    for owner in (*document.root.children("buffers"), *document.root.children("images")):
        if not owner.text("uri", "data:").startswith("data:"):
            with suppress(InputError):  # a URL, or a file that we may not read
                yield document.side_file(owner.text("uri"))


def round_trip_error(
    written: Rig, name: str, skeleton: Skeleton, take: Take, start: float
) -> float:
    """The furthest, in the world, that the clip in `written` puts any node from `take`."""
    clip = next((clip for clip in written.clips if clip.name == name), None)
    if clip is None:
        raise InputError(f"{written.path}: the clip {quoted(name)} is not in the written file")
    joints = [written.skeleton.joint_of_node[node] for node in skeleton.nodes]
    worst = 0.0
    for part, pose in in_parts(skeleton, take.pose):
        replayed = world_transforms(written.skeleton, clip.sample(take.times[part] - start))
        gaps = replayed[:, 3, joints] - world_transforms(skeleton, pose)[:, 3]
        in_world = transforms.apply_to_vector(take.placement[:, :, None, part], gaps)
        worst = max(worst, float(vectors.length(in_world).max()))
    return worst
