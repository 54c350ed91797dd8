"""The files that a scene refers to, each read once."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from iktools.errors import InputError, listed, located
from iktools.formats import load
from iktools.formats.files import typed_path
from iktools.maths.spaces import GLTF, Space
from iktools.rig.character import Character
from iktools.rig.clip import Clip, find_clip
from iktools.rig.model import UNSTATED, Rig, Stated
from iktools.rig.motion import Motion
from iktools.scene.model import Entity

if TYPE_CHECKING:
    from iktools.feet.rays import Surface


class Library:
    """A cache of loaded files. `stated` and `retargets` are flags, which override the scene."""

    def __init__(self, stated: Stated = UNSTATED, retargets: bool = False) -> None:
        self.stated, self.retargets = stated, retargets
        self.paths: set[Path] = set()  # everything that was read
        self._rigs: dict[tuple[Path, Stated], Rig] = {}
        self._characters: dict[tuple[Rig, tuple[tuple[str, str], ...]], Character] = {}
        self._surfaces: dict[Rig, Surface] = {}

    def rig(self, path: Path, stated: Stated = UNSTATED) -> Rig:
        key = path, Stated(self.stated.unit or stated.unit, self.stated.up or stated.up)
        if key not in self._rigs:
            self._rigs[key] = load(*key)
            self.paths.add(path)
        return self._rigs[key]

    def add(self, rig: Rig) -> None:
        assert rig.path is not None
        self.paths.add(rig.path)
        self._rigs[rig.path, self.stated] = rig

    def notes(self) -> tuple[str, ...]:
        """Notes on flags and keys that had no effect."""
        is_used = any(rig.declared.zero_pose for rig in self._rigs.values())
        is_stated = any(stated != UNSTATED for _, stated in self._rigs)
        names = '"modelUnit" and "modelUp"' if self.stated == UNSTATED else "--unit and --up"
        idle = f"{names} are ignored: they are for a BVH, and none was read."
        return (idle,) if is_stated and not is_used else ()

    def inputs(self, *named: object) -> set[Path]:
        """The files that no output may replace: all that were read, and any paths in `named`."""
        given = {typed_path(it) for it in named if isinstance(it, str | os.PathLike)}
        originals = filter(None, (rig.original for rig in self._rigs.values()))
        return self.paths | given | {path for it in originals for path in it.side_files()}

    def character(
        self, path: Path, roles: Mapping[str, str] | None = None, stated: Stated = UNSTATED
    ) -> Character:
        rig = self.rig(path, stated)
        key = rig, tuple((roles or {}).items())
        if key not in self._characters:
            with located("roles"):
                self._characters[key] = Character(rig, roles)
        return self._characters[key]

    def terrain(self, rig: Rig) -> "Surface":
        from iktools.feet.rays import TriangleMesh
        from iktools.formats.terrain import terrain_triangles

        if rig not in self._surfaces:
            self._surfaces[rig] = TriangleMesh(*terrain_triangles(rig))
        return self._surfaces[rig]

    def clip(
        self,
        character: Character,
        name: str | None,
        source: Path | None,
        stated: Stated = UNSTATED,
        retarget: bool = False,
    ) -> tuple[Clip, tuple[str, ...]]:
        """The character's own clip, or one from the file `source`, with notes for the user."""
        if source is None:
            return _chosen_clip(character.rig, name), ()
        from iktools.edits.transfer import transfer

        owner = self.character(source, None, stated)
        with located(source):
            motion = Motion.of_clip(owner, _chosen_clip(owner.rig, name))
            moved = transfer(motion, character, retarget or self.retargets)
        notes = tuple(f"{source.name}: {note}" for note in (*owner.rig.notes, *moved.notes))
        return moved.motion.as_clip(), notes + _unmatched_note(source, "tracks", moved.unmatched)

    def with_captured_pose(self, entity: Entity, path: Path, space: Space = GLTF) -> Entity:
        """`entity` in the pose or the recording that the file holds."""
        from iktools.formats.pose_file import load_pose
        from iktools.scene.captures import with_capture

        assert entity.character is not None
        self.paths.add(path)
        captured = load_pose(path, entity.character, space)
        notes = (
            *entity.notes,
            *captured.notes,
            *_unmatched_note(path, "bones", captured.unmatched),
        )
        with located(path):
            return with_capture(replace(entity, notes=notes), captured, path.stem)


def _chosen_clip(rig: Rig, name: str | None) -> Clip:
    if name is not None:
        return find_clip(rig.clips, name)
    if not rig.clips:
        raise InputError("the file has no clips")
    # Mixamo's downloads carry an empty take beside the real one.
    playing = [clip for clip in rig.clips if clip.duration > 0.0] or rig.clips
    if len(playing) > 1:
        raise InputError(f"name the clip: {listed(clip.label for clip in rig.clips)}")
    return playing[0]


def _unmatched_note(path: Path, things: str, names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        return ()
    return (f"{path.name}: {len(names)} {things} match no bone of the rig: {listed(names, 'and')}",)
