"""The rules on an entity's layers: gaits blended out of step, and clips made for another rig."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from iktools.diagnose.clip_rules.measures import ClipSettings, Measured
from iktools.diagnose.clip_rules.origin import mismatched_rest
from iktools.diagnose.findings import Finding, Thresholds
from iktools.diagnose.ranges import ranges_over
from iktools.diagnose.solve_rules import BLEND_PHASE
from iktools.errors import quoted
from iktools.feet.clip_contacts import contacts_of
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.motion import Motion, TransferredClip
from iktools.rig.pose import Pose, blend
from iktools.scene.model import Entity, Layer, Scene

_SAMPLES = 64  # of a clip, and of a cycle
_LEAST_SHARE = 0.2  # of two layers' weights together; a fainter one hardly shows
_SHORTEST = 0.5  # cycles: a quicker crossfade is over before a step is lost
_SAME_PACE, _IN_STEP = 0.002, np.radians(10.0)


@dataclass(frozen=True, eq=False)
class _Gait:
    """A layer's gait cycle, from the strongest harmonic of its first foot's swing."""

    layer: Layer
    cycle: float  # in the clip's own seconds
    swing: Floats  # (3,): complex amplitudes at the clip's time 0

    @property
    def period(self) -> float:
        """The length of a cycle, in the scene's seconds."""
        return self.cycle / abs(self.layer.speed)

    def lag(self, other: "_Gait", times: Floats) -> Floats:
        """Radians that `other` is behind at the scene's `times`."""
        own, others = (it.layer.clip_times(times) / it.cycle for it in (self, other))
        start = np.angle(np.vdot(other.swing, self.swing))
        return vectors.wrap_angle(start + 2.0 * np.pi * (own - others))


def layer_findings(
    scene: Scene, entity: Entity, times: Floats, thresholds: Thresholds
) -> Iterator[Finding]:
    path = scene.path or (entity.character and entity.character.rig.path)
    found = list(_out_of_step(scene, entity, times, thresholds))
    for layer in entity.layers:
        if entity.character and isinstance(layer.clip, TransferredClip):
            motion, settings = (
                Motion.of_clip(entity.character, layer.clip),
                ClipSettings(thresholds=thresholds),
            )
            found += (
                it.at_rate(scene.fps) for it in mismatched_rest(Measured.of(motion, settings))
            )
    return (replace(it, entity=entity.name, file=str(path) if path else None) for it in found)


def _out_of_step(
    scene: Scene, entity: Entity, times: Floats, thresholds: Thresholds
) -> Iterator[Finding]:
    character, limit = entity.character, BLEND_PHASE.threshold(thresholds)
    if character is None or len(entity.layers) < 2 or not character.legs:
        return
    gaits = filter(None, (_gait(character, layer) for layer in entity.layers))
    for lead, other in combinations(gaits, 2):
        weights = np.broadcast_arrays(
            *(it.layer.weight.at(times)[0] for it in (lead, other)), times
        )
        mixed = np.minimum(weights[0], weights[1]) > _LEAST_SHARE * (weights[0] + weights[1])
        degrees = np.degrees(np.abs(lead.lag(other, times))) * mixed
        for span in ranges_over(limit, degrees, times):
            if span.end - span.start < _SHORTEST * min(lead.period, other.period):
                continue
            foot = character.legs[0].sole.ankle.joint
            shares = [float(it[span.worst_frame]) for it in weights[:2]]
            swing = partial(_swing, character, (lead, other), shares)
            now = swing(span.worst_time - 0.5 * lead.period, mend=False)
            whole = swing(float(times[0]), mend=abs(lead.lag(other, times[:1])[0]) > _IN_STEP)
            names = " and ".join(quoted(it.layer.clip.label) for it in (lead, other))
            yield BLEND_PHASE.finding(
                f"{names}, with cycles of {lead.period:.2f} and {other.period:.2f} s, are "
                f"{span.worst:.0f}° out of step at {span.worst_time:.2f} s. The swing of "
                f"{quoted(character.skeleton.label(foot))} falls from {whole:.3g} to {now:.3g} "
                f"{scene.unit}.",
                _advice(lead, other),
                bone=character.skeleton.label(foot),
                node=character.skeleton.nodes[foot],
                measured=span.worst,
                limit=limit,
                unit="deg",
                **span.keys,
            ).at_rate(scene.fps)


def _gait(character: Character, layer: Layer) -> _Gait | None:
    clip = layer.clip
    if not (layer.loop and layer.speed and clip.duration > 0.0):
        return None
    if not ((contacts := contacts_of(Motion.of_clip(character, clip))) and contacts.is_locomotion):
        return None
    pose = clip.sample(np.linspace(0.0, clip.duration, 4 * _SAMPLES, endpoint=False))
    spectrum = np.fft.rfft(_ankle(character, pose))
    cycles = 1 + int(np.linalg.norm(spectrum[:, 1:], axis=0).argmax())
    return _Gait(layer, clip.duration / cycles, spectrum[:, cycles])


def _ankle(character: Character, pose: Pose) -> Floats:
    """(3, frames): the first leg's tip from its root."""
    points = character.legs[0].chain.points(world_transforms(character.skeleton, pose))
    offset: Floats = points[:, -1] - points[:, 0]
    return offset


def _swing(
    character: Character, gaits: tuple[_Gait, _Gait], shares: list[float], start: float, mend: bool
) -> float:
    """The blended ankle's level swing in the cycle from `start`; with `mend`, if in step."""
    lead, other = gaits
    times = start + np.linspace(0.0, min(lead.period, other.period), _SAMPLES)
    first, second = (it.layer.clip_times(times) for it in gaits)
    if mend:
        second = second + lead.lag(other, times) / (2.0 * np.pi) * other.cycle
    poses = [
        lead.layer.clip.sample(first),
        other.layer.clip.sample(second % other.layer.clip.duration),
    ]
    weights = [np.array([share / (sum(shares) + TINY)]) for share in shares]
    level = _ankle(character, blend(poses, weights, character.skeleton.rest))[::2]
    return float(vectors.length(level[:, :, None] - level[:, None]).max())


def _advice(lead: _Gait, other: _Gait) -> str:
    speed = lead.layer.speed * other.cycle / lead.cycle
    behind = float(lead.lag(other, np.zeros(1))[0]) / (2.0 * np.pi) * other.cycle
    is_same_pace = abs(speed / other.layer.speed - 1.0) <= _SAME_PACE
    keys = [] if is_same_pace else [f'"speed": {speed:.4g}']
    if abs(behind) > 0.01 * other.cycle:
        keys.append(f'"offset": {(other.layer.offset + behind) % other.cycle:.3g}')
    return (
        f"Give {quoted(other.layer.clip.label)} {' and '.join(keys)}." if keys else BLEND_PHASE.fix
    )
