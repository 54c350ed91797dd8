"""`iktools export`: what an engine needs to set up a rig's IK."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from iktools.api.arguments import PathLike, Roles
from iktools.api.clips import ClipFacts, clips_of
from iktools.api.outputs import require_new, write_output
from iktools.api.reports import Report
from iktools.api.subjects import Opened, one_time, open_subject
from iktools.checking.config import Configs
from iktools.checking.settings import Section
from iktools.diagnose.units import Units
from iktools.errors import InputError, located, unknown
from iktools.exporting.limbs import JointRange, LimbSetup, limb_setup
from iktools.formats.files import shown
from iktools.maths import transforms
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, Point, Record
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.scene.components.chain.component import chains_among
from iktools.scene.model import Entity
from iktools.scene.stage import Playback

Engine = Literal["json", "blender", "three", "godot"]


@dataclass(frozen=True)
class ExportedHinge(Record):
    """Angles are in degrees from straight. A positive turn about `axis` bends the joint."""

    bone: str
    axis: Point  # in the bone's own glTF frame
    source: str
    rest: float
    min: float | None  # of the clips; None if none keys the bone
    max: float | None


@dataclass(frozen=True)
class ExportedLimb(Record):
    """Points are in the model's own space, at rest."""

    name: str
    bones: Sequence[str]
    tip_kind: str
    reach_world: float
    target: Point
    pole: Point | None  # None for a zigzag, which keeps the bend that it is given
    hinges: Sequence[ExportedHinge]


@dataclass(frozen=True, kw_only=True)
class ExportReport(Report):
    command: str = "export"
    for_: Engine
    output: str | None  # None if nothing was written
    space: str
    unit: str
    bone_map: Mapping[str, str]  # role: bone
    limbs: Sequence[ExportedLimb]
    clips: Sequence[ClipFacts]
    notes: Sequence[str]
    text: str = field(default="", metadata=NOT_IN_JSON)


def export(
    subject: PathLike,
    for_: str,
    output: PathLike,
    *,
    clips: str | Sequence[str] | None = None,
    force: bool = False,
    scene: PathLike | None = None,
    model: PathLike | None = None,
    roles: Roles = None,
    space: str = "gltf",
    unit: str | float | None = None,
    up: str | None = None,
) -> ExportReport:
    """Write the set-up for "json", "blender", "three" or "godot". An `output` of "-" is none."""
    engine: Engine | None = next((it for it in get_args(Engine) if it == for_.casefold()), None)
    if engine is None:
        raise InputError(f"--for: {unknown('engine', for_, get_args(Engine))}")
    opened = open_subject(
        subject, scene=scene, model=model, roles=roles, space=space, unit=unit, up=up
    )
    entity, path, units = opened.rigged(), Path(output), opened.units
    assert entity.character is not None
    character, is_written = entity.character, path != Path("-")
    inputs = opened.library.inputs(roles)
    if is_written:
        require_new([path], inputs, force)
    facts = clips_of(opened, clips, None, Configs(None, Section())).clips
    with located(opened.path):
        limbs = list(_limbs(entity, character, _poles(opened, entity)))
        told = [limb.note for limb in limbs if limb.note]
        report = ExportReport(
            for_=engine,
            output=shown(path) if is_written else None,
            space=units.space.name,
            unit=units.name,
            bone_map={role: character.reference(at) for role, at in character.role_joints.items()},
            limbs=[_record(character, limb, units) for limb in limbs],
            clips=facts,
            notes=(*character.rig.caveats, *opened.library.notes(), *told),
        )
        notes: list[str] = []
        if engine == "json":
            text = json.dumps(report.to_dict(), indent=2) + "\n"
        else:
            from iktools.exporting.engines import engine_file

            text, notes = engine_file(engine, character, limbs, path)
    if is_written:
        write_output(path, text, inputs)
    return replace(report, text=text, notes=(*report.notes, *notes))


def _poles(opened: Opened, entity: Entity) -> dict[BoneChain, Floats]:
    """The poles that the scene gives its chains, in model space."""
    chains = chains_among(entity.components)
    if not (poles := {it.setup.bones: it.pole for it in chains if it.pole}):
        return {}
    stage = Playback(opened.scene, paused=True).at(one_time(0.0), frozenset(opened.scene.by_name))
    to_model = transforms.inverse(stage.placement(entity.name))
    return {
        chain: transforms.apply_to_point(to_model, stage.position(pole))
        for chain, pole in poles.items()
    }


def _limbs(
    entity: Entity, character: Character, poles: Mapping[BoneChain, Floats]
) -> Iterator[LimbSetup]:
    """The chains that a scene solves, and the body's limbs that share no bone with those."""
    own = {limb.chain: limb.name for limb in character.limbs.values()}
    named = {
        chain: own.get(chain, component.name)
        for component in entity.components
        for chain in component.chains
        if chain in own or len(component.chains) == 1
    }
    taken = {joint for chain in named for joint in chain.joints}
    spare = {it: name for it, name in own.items() if it in named or taken.isdisjoint(it.joints)}
    names: set[str] = set()
    for chain, name in (spare | named).items():
        while name in names:
            name += "_"
        names.add(name)
        yield limb_setup(character, name, chain, poles.get(chain))


def _record(character: Character, limb: LimbSetup, units: Units) -> ExportedLimb:
    def hinge(it: JointRange) -> ExportedHinge:
        x, y, z = it.axis[:, 0].tolist()
        low, high = map(math.degrees, it.in_clips) if it.in_clips else (None, None)
        bone = character.reference(it.joint)
        return ExportedHinge(bone, (x, y, z), it.source, math.degrees(it.at_rest), low, high)

    return ExportedLimb(
        name=limb.name,
        bones=[character.reference(joint) for joint in limb.chain.bones],
        tip_kind=limb.chain.tip_kind,
        reach_world=units.length(limb.length),
        target=units.point(limb.points[:, -1]),
        pole=None if limb.pole is None else units.point(limb.pole[:, 0]),
        hinges=[*map(hinge, limb.hinges)],
    )
