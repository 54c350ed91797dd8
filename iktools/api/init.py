"""`iktools init`: a first scene for a rig, which is solved before it is written."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from iktools.api.arguments import PathLike, Roles, stated_by
from iktools.api.outputs import require_new, write_output
from iktools.api.reports import Report
from iktools.api.starters import Json, Starter, Starters
from iktools.api.subjects import read_roles
from iktools.diagnose.rig_rules import check_rig
from iktools.diagnose.units import Units
from iktools.errors import InputError, located
from iktools.formats import SceneFile, is_engine_scene, load_rig_or_scene
from iktools.formats.files import shown, typed_path
from iktools.records import NOT_IN_JSON
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.scene.codes import CODES, MISSES
from iktools.scene.library import Library
from iktools.scene.loading import build_scene
from iktools.scene.model import frame_times
from iktools.scene.spec import FORMAT_VERSION
from iktools.scene.stage import Playback
from iktools.scene.survey import findings_of, survey

_ENTITY = "hero"
_LONGEST_IDLE = 60.0  # seconds


@dataclass(frozen=True, kw_only=True)
class InitReport(Report):
    command: str = "init"
    output: str | None  # None if nothing was written
    scene: Mapping[str, Any]
    text: str = field(metadata=NOT_IN_JSON)


def init(
    rig: PathLike,
    output: PathLike | None = None,
    *,
    force: bool = False,
    roles: Roles = None,
    unit: str | float | None = None,
    up: str | None = None,
    model: PathLike | None = None,
) -> InitReport:
    """Write a scene for `rig`: by default NAME.scene.json, and with the `output` "-" nothing.

    `rig` may be a Godot scene, whose own model `model` then replaces.
    """
    source = typed_path(rig)
    path = Path(output or f"{source.stem}.scene.json")
    is_written = path != Path("-")
    library, overrides = Library(stated_by(unit, up)), read_roles(roles)
    is_godot = is_engine_scene(source)
    if model and not is_godot:
        raise InputError(f"{source}: --model swaps the rig of a Godot scene, and this is not one")
    if not is_godot:
        library.rig(source)
    if is_written:
        require_new([path], library.inputs(source, roles), force)
    with located(source):
        if is_godot:
            scene = _translated(source, typed_path(model) if model else None, library, overrides)
        else:
            draft = _Draft(library, source, overrides)
            scene = draft.scene(*draft.choose(), source.name)
    for entity in scene["entities"]:
        if "model" in entity:
            file = source.parent / entity["model"]
            entity["model"] = shown(file.parent.resolve() / file.name, path.parent.resolve())
    text = _laid_out(scene) + "\n"
    if is_written:
        write_output(path, text, library.inputs(source, roles))
    # The scene solves, but `check` judges its rig too.
    faults = [] if is_godot else check_rig(library.character(source, overrides))
    return InitReport(
        output=shown(path) if is_written else None,
        scene=scene,
        text=text,
        findings=[replace(it, file=shown(source)) for it in faults if it.severity == "error"],
    )


def _translated(path: Path, model: Path | None, library: Library, roles: Mapping[str, str]) -> Json:
    """The scene that the other commands make of a Godot scene."""
    file = load_rig_or_scene(path, model=model)
    if not isinstance(file, SceneFile) or not file.translated_from:
        raise InputError("this is not a Godot scene")
    for entity in file.data["entities"] if roles else ():
        if entity.get("components"):
            entity["roles"] = entity.get("roles", {}) | dict(roles)
    build_scene(file.data, path, library)
    library.paths |= file.translated_from
    return {"description": f"The IK of {path.name}.", **file.data}


class _Draft:
    """Tries starters on one rig, and keeps those that solve."""

    def __init__(self, library: Library, model: Path, roles: Mapping[str, str]) -> None:
        self._library = library
        self._model = model
        self._roles = roles
        self._character: Character = library.character(model, roles)

    def choose(self) -> tuple[Clip | None, list[Starter]]:
        """Pick the components, and an idle clip if a limb can hold its target throughout it."""
        character, skeleton = self._character, self._character.skeleton
        if not skeleton.bones:
            raise InputError("it has no bones to solve")
        idles = [it for it in character.rig.clips if "idle" in it.name.casefold()]
        idle = min(idles, key=lambda clip: len(clip.name), default=None)
        for clip in [idle, None] if idle and idle.duration < _LONGEST_IDLE else [None]:
            pose = clip.sample(np.zeros(1)) if clip else skeleton.rest
            starters = Starters(character, world_transforms(skeleton, pose))
            reaching = starters.reaching() if clip is None else starters.limbs()
            if chosen := self._with_first_that_solves(clip, [], reaching):
                return clip, self._with_first_that_solves(clip, chosen, starters.grounding())
        raise InputError("none of its bones can be turned to a target. Is their scale zero?")

    def scene(self, clip: Clip | None, starters: Sequence[Starter], model: str) -> Json:
        entity: Json = {"name": _ENTITY, "model": model}
        if (stated := self._library.stated).unit:
            entity["modelUnit"] = stated.unit
        if stated.up:
            entity["modelUp"] = stated.up
        if self._roles:
            entity["roles"] = dict(self._roles)
        if clip:
            is_clear = sum(it.name == clip.name for it in self._character.rig.clips) == 1
            entity["animation"] = {"clip": clip.name if is_clear else f"@{clip.index}"}
        entity["components"] = [starter.component for starter in starters]
        return {
            "version": FORMAT_VERSION,
            "description": 'Move "target", and run `iktools state` on this file again.',
            "entities": [entity, *(each for starter in starters for each in starter.entities)],
        }

    def _with_first_that_solves(
        self, clip: Clip | None, kept: list[Starter], choices: Iterable[Starter]
    ) -> list[Starter]:
        return next(([it, *kept] for it in choices if self._solves(clip, [it, *kept])), kept)

    def _solves(self, clip: Clip | None, starters: Sequence[Starter]) -> bool:
        data = self.scene(clip, starters, str(self._model))
        scene = build_scene(data, Path("scene"), self._library)
        times = frame_times(0.0, scene.duration, scene.fps)
        surveyed = survey(Playback(scene, horizon=float(times[-1])), times, Units(), search=False)
        codes = {CODES[code] for each in surveyed for code in each.reading.code}
        return not codes & MISSES and not any(it.is_fault for it in findings_of(surveyed))


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON as a person would type it: whatever fits on a line stays on one."""
    flat, inner = json.dumps(value), indent + "  "
    if len(inner + flat) <= 100 or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        items, brackets = [_laid_out(item, inner) for item in value], "[]"
    else:
        items, brackets = [f'"{k}": {_laid_out(v, inner)}' for k, v in value.items()], "{}"
    lines = ",\n".join(inner + item for item in items)
    return f"{brackets[0]}\n{lines}\n{indent}{brackets[1]}"
