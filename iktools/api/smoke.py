"""`iktools smoke`: one rig through every stage, to prove the rig and the installation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from iktools.api.arguments import PathLike, Roles
from iktools.api.reports import Report
from iktools.api.samples import samples_folder
from iktools.api.subjects import open_subject
from iktools.diagnose.harm import replay_error
from iktools.diagnose.units import Units
from iktools.errors import InputError, quoted
from iktools.formats import load, save
from iktools.ik.chain import reachable_band
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.records import Record
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.character import Character
from iktools.rig.kinematics import world_position, world_transforms
from iktools.rig.motion import Motion
from iktools.scene.baking import record
from iktools.scene.components.body.component import full_body
from iktools.scene.components.body.setup import effector_for
from iktools.scene.keyed import Keyed, constant
from iktools.scene.model import Entity, Scene, frame_times
from iktools.scene.stage import Playback

# Shares of the body's size. A hand may miss by 1e-2 m on a body of 1.7 m.
_HAND_LIMIT = 1e-2 / 1.7
_REPLAY_LIMIT = 1e-3
_UNMOVED = 1e-6

_CLIP = "smoke"
_FADE_IN = Keyed(np.array([0.0, 0.5]), np.array([[0.0, 1.0]]), np.array([[1.0, 0.0]]))


@dataclass(frozen=True)
class SmokeStep(Record):
    name: str
    passed: bool
    message: str
    measured: float | None = None
    limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class SmokeReport(Report):
    command: str = "smoke"
    rig: str
    passed: bool
    steps: Sequence[SmokeStep]  # up to the first that failed


StepResult = tuple[str] | tuple[str, float, float]
"""What a step did, and perhaps an error with its limit."""


def smoke(
    rig: PathLike | None = None,
    *,
    roles: Roles = None,
    unit: str | float | None = None,
    up: str | None = None,
) -> SmokeReport:
    """Pose, solve, bake and reload a humanoid; by default the one that comes with iktools."""
    opened = open_subject(
        samples_folder() / "humanoid.glb" if rig is None else rig, roles=roles, unit=unit, up=up
    )
    character = opened.rigged().character
    assert character is not None
    steps = []
    with TemporaryDirectory(prefix="iktools-") as folder:
        for name, run in _Trial(character, Path(folder, "smoke.glb")).steps().items():
            steps.append(_attempt(name, run))
            if not steps[-1].passed:
                break
    label = "humanoid.glb" if rig is None else str(rig)
    return SmokeReport(rig=label, passed=steps[-1].passed, steps=steps)


def _attempt(name: str, run: Callable[[], StepResult]) -> SmokeStep:
    try:
        message, *figures = run()
    except InputError as error:
        return SmokeStep(name, False, str(error))
    return SmokeStep(name, not figures or figures[0] <= figures[1], message, *figures)


class _Trial:
    def __init__(self, character: Character, output: Path) -> None:
        self._character, self._output = character, output
        self._rig, self._skeleton = character.rig, character.skeleton

    def steps(self) -> dict[str, Callable[[], StepResult]]:
        return {
            "rest pose": self._rest_pose,
            "forward kinematics": self._forward_kinematics,
            "solve: hands": self._hands,
            "solve: hips": self._hips,
            "bake": self._bake,
            "reload": self._reload,
        }

    @cached_property
    def _arms(self) -> dict[str, BoneChain]:
        return {
            side + "hand": self._character.limb(side + "arm").chain for side in ("left", "right")
        }

    @cached_property
    def _size(self) -> float:
        """The longest side of the box round the bones that have a role."""
        joints = list(self._character.role_joints.values())
        return vectors.extent(self._rig.rest_world[:, 3, joints])

    def _rest_pose(self) -> StepResult:
        for limb in (*map(self._character.limb, ("leftarm", "rightarm")), *self._character.legs):
            lengths = segment_lengths(limb.chain.points(self._rig.rest_world))
            if lengths.min() <= _UNMOVED * self._size:
                raise InputError(f"a bone of the {limb.words} has no length")
        if problem := self._rig.mesh_problem:
            raise InputError(problem)
        for clip in self._rig.clips:
            clip.sample(np.zeros(1))  # which decodes it, and refuses a damaged one
        bones, roles = len(self._skeleton.bones), len(self._character.role_joints)
        return (f"{bones} bones, {roles} with a role, spanning {self._size:.3g} m",)

    def _forward_kinematics(self) -> StepResult:
        """Turning an upper arm must swing its hand as one rigid piece."""
        arm, rest, world = self._arms["lefthand"], self._skeleton.rest, self._rig.rest_world
        root, turn = arm.joints[0], quaternions.about(vectors.unit(np.ones((3, 1))), np.ones(1))
        turned = rest.with_rotation(root, quaternions.multiply(turn, rest.rotation[:, root]))
        found = arm.points(world_transforms(self._skeleton, turned))[:, -1]
        above = self._skeleton.parents[root]
        parent = world[:, :, above] if above >= 0 else transforms.IDENTITY
        shoulder, hand = world[:, 3, root], arm.points(world)[:, -1]
        span = transforms.apply_to_vector(transforms.inverse(parent), hand - shoulder)
        expected = shoulder + transforms.apply_to_vector(parent, quaternions.rotate(turn, span))
        return "the hand follows a turn of its arm", _gap(found, expected), _UNMOVED * self._size

    @cached_property
    def _targets(self) -> dict[str, Floats]:
        """Ahead of each shoulder and a little lower, most of the way out through its reach."""
        body, targets = self._character.body, {}
        for hand, arm in self._arms.items():
            points = arm.points(self._rig.rest_world)
            band = reachable_band(segment_lengths(points))
            distance = band.near + 0.7 * (band.far - band.near)
            targets[hand] = points[:, 0] + vectors.unit(body.forward - 0.3 * body.up) * distance
        return targets

    @cached_property
    def _motion(self) -> Motion:
        effectors = [
            effector_for(self._character, hand, constant(target[:, 0]))
            for hand, target in self._targets.items()
        ]
        solve = replace(full_body(self._character, effectors), weight=_FADE_IN)
        scene = Scene((Entity(_CLIP, character=self._character, components=(solve,)),))
        times = frame_times(0.0, scene.duration, scene.fps)
        take = record(Playback(scene), _CLIP, times, Units(), search=False)
        return replace(take.motion, name=_CLIP)

    def _hands(self) -> StepResult:
        pose = self._motion.pose(slice(None))
        worst = max(
            _gap(
                world_position(self._skeleton, pose, arm.tip)[:, -1:],
                self._targets[hand],
            )
            for hand, arm in self._arms.items()
        )
        return "both hands to targets ahead", worst, _HAND_LIMIT * self._size

    def _hips(self) -> StepResult:
        if (hips := self._character.body.joint("hips")) is None:
            raise InputError('no bone has the role "hips". Override the roles.')
        solved = world_transforms(self._skeleton, self._motion.pose(slice(None)))[:, 3, hips]
        moved = _gap(solved, self._rig.rest_world[:, 3, hips])
        return f"{quoted(self._skeleton.label(hips))} stays put", moved, _UNMOVED * self._size

    def _bake(self) -> StepResult:
        data = save(self._rig, [self._motion], self._output).data
        return (f"{len(self._motion.times)} frames, in a file of {len(data):,} bytes",)

    def _reload(self) -> StepResult:
        error = replay_error(self._motion, load(self._output))
        return "the file replays the solve", error, _REPLAY_LIMIT * self._size


def _gap(one: Floats, other: Floats) -> float:
    return float(vectors.length(one - other).max())
