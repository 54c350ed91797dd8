"""The humanoid's three loops, in centimetres and degrees."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.motion import Motion

from .figure import Bone
from .puppet import Puppet, turn, vector, wave

WALK_SECONDS = 1.0
WALK_SPEED = 120.0  # at which a planted foot moves backwards
HEEL = 6.0  # how far the sole reaches behind the ankle

_SIDES = (("Left", 1.0), ("Right", -1.0))
_STANCE = 0.6  # the share of the cycle, from heel strike on, in which a foot is on the ground
_STRIKE_AHEAD = 29.0
_FOOT_LIFT = 6.0
# The foot's pitch through the cycle, where positive lifts the heel.
_ROLL_PHASES = (-0.04, 0.12, 0.3, 0.67, 0.96, 1.12)
_ROLL_ANGLES = (-17.0, 0.0, 0.0, 58.0, -17.0, 0.0)


def idle(bones: Sequence[Bone]) -> Motion:
    puppet = Puppet(bones, duration=4.0, fps=15)
    sway, breath = wave(puppet.phase), wave(2.0 * puppet.phase)
    puppet.shift(vector(1.2 * sway, -0.7 + 0.1 * breath))
    puppet.bend("Hips", turn(z=0.8 * sway))
    puppet.bend("Spine", turn(x=1.0, z=-1.2 * sway))
    puppet.bend("Spine2", turn(x=-1.0 * breath))
    puppet.orient("Head", turn(x=0.5 * breath, y=4.0 * sway))
    for side, sign in _SIDES:
        _hang_arm(puppet, side, sign, forwards=-3.0 + breath, elbow=14.0 + 1.5 * breath)
        _stand(puppet, side, pole=vectors.Z)
    return puppet.clip("idle")


def crouch(bones: Sequence[Bone]) -> Motion:
    puppet = Puppet(bones, duration=2.0, fps=15)
    breath = wave(puppet.phase)
    puppet.shift(vector(0.0, -32.0 + 0.3 * breath, -15.0))
    puppet.bend("Hips", turn(x=20.0))
    puppet.bend("Spine", turn(x=6.0))
    puppet.bend("Spine1", turn(x=5.0))
    puppet.bend("Spine2", turn(x=3.0 - 0.7 * breath))
    puppet.bend("Neck", turn(x=-14.0))
    puppet.orient("Head", turn(x=5.0 + 0.6 * breath))
    for side, sign in _SIDES:
        _hang_arm(puppet, side, sign, forwards=34.0 + breath, elbow=56.0 + breath)
        _stand(puppet, side, pole=vector(0.2 * sign, 0.0, 1.0))
    return puppet.clip("crouch")


def walk(bones: Sequence[Bone]) -> Motion:
    """In place. The left heel strikes at 0 s."""
    puppet = Puppet(bones, WALK_SECONDS, fps=60)
    phase = puppet.phase
    left_ahead, over_left = wave(phase + 0.25), wave(phase - 0.04)
    puppet.shift(vector(1.6 * over_left, -1.9 - 1.3 * wave(2.0 * phase + 0.25)))
    puppet.bend("Hips", turn(x=2.0, y=-5.0 * left_ahead, z=1.5 * over_left))
    puppet.bend("Spine", turn(x=1.0, y=3.0 * left_ahead, z=-2.0 * over_left))
    puppet.bend("Spine1", turn(y=3.0 * left_ahead))
    puppet.bend("Spine2", turn(y=3.0 * left_ahead))
    puppet.orient("Head", turn(x=1.0 + 0.7 * wave(2.0 * phase)))
    for side, sign in _SIDES:
        own = (phase + (0.0 if sign > 0 else 0.5)) % 1.0
        forwards, elbow = -2.0 - 18.0 * wave(own + 0.24), 22.0 - 11.0 * wave(own + 0.19)
        _hang_arm(puppet, side, sign, forwards, elbow)
        _step(puppet, side, own)
    return puppet.clip("walk")


def _hang_arm(puppet: Puppet, side: str, sign: float, forwards: Floats, elbow: Floats) -> None:
    puppet.bend(f"{side}Shoulder", turn(z=-5.0 * sign))
    puppet.bend(f"{side}Arm", turn(x=-forwards, z=-75.0 * sign))
    puppet.bend(f"{side}ForeArm", turn(y=-elbow * sign))
    puppet.bend(f"{side}Hand", turn(z=-6.0 * sign))


def _leg(side: str) -> list[str]:
    return [f"{side}UpLeg", f"{side}Leg", f"{side}Foot"]


def _stand(puppet: Puppet, side: str, pole: Floats) -> None:
    puppet.reach(_leg(side), puppet.rest(f"{side}Foot"), pole)
    puppet.orient(f"{side}Foot", turn())


def _step(puppet: Puppet, side: str, phase: Floats) -> None:
    """The foot rolls about its heel and then its ball, so what touches the ground never slides."""
    swing = np.maximum(phase - _STANCE, 0.0) / (1.0 - _STANCE)
    travel = WALK_SPEED * WALK_SECONDS * (vectors.smoothstep(swing) - phase)
    carried = vector(0.0, _FOOT_LIFT * np.sin(np.pi * swing), _STRIKE_AHEAD + travel)
    pitch = _eased(phase, _ROLL_PHASES, _ROLL_ANGLES)
    ankle, ball = puppet.rest(f"{side}Foot"), puppet.rest(f"{side}ToeBase")
    heel = ankle * vector(1.0, 0.0, 1.0) - vector(z=HEEL)
    on_heel = np.where(phase < _ROLL_PHASES[2], 1.0, vectors.smoothstep((swing - 0.35) / 0.55))
    pivot = ball + (heel - ball) * on_heel
    rolled = pivot + quaternions.rotate(turn(x=pitch), ankle - pivot)
    puppet.reach(_leg(side), rolled + carried, vectors.Z)
    puppet.orient(f"{side}Foot", turn(x=pitch))
    toes_flat = np.maximum(pitch, 0.0) * (1.0 - vectors.smoothstep(swing / 0.75))
    puppet.bend(f"{side}ToeBase", turn(x=-toes_flat))


def _eased(phase: Floats, phases: Sequence[float], values: Sequence[float]) -> Floats:
    """A curve through keys that comes to rest at each."""
    keys = np.arange(len(phases))
    between, before = np.modf(np.interp(phase, phases, keys))
    curve: Floats = np.interp(before + vectors.smoothstep(between), keys, values)
    return curve
