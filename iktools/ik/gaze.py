"""Turning a line of sight as a neck does. Vectors are (3, frames); `forward` and `up` are unit."""

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Bools, Floats

_BEHIND, _WELL_BEHIND = np.radians(90.0), np.radians(60.0)


def allowed_direction(forward: Floats, wanted: Floats, up: Floats, max_angle: float) -> Floats:
    """`wanted`, normalised and clamped to within `max_angle` of `forward`.

    The shortest arc to a target behind passes over the head or between the feet. So the further
    behind the target is, the more the turn goes over a shoulder instead.
    """
    wanted = vectors.unit_or(wanted, forward, 0.0)
    angle = vectors.angle_between(forward, wanted)
    side = vectors.unit_or(vectors.cross(up, forward), vectors.perpendicular(forward), 1e-6)
    yaw = vectors.angle_about(up, forward, wanted)
    pitch = vectors.angle_between(up, forward) - vectors.angle_between(up, wanted)
    round_about = vectors.unit_or(side * yaw + vectors.cross(forward, side) * pitch, side)
    shortest = vectors.unit_or(vectors.reject(wanted, forward), round_about, 1e-9)
    behind = vectors.smoothstep((angle - max(max_angle, _BEHIND)) / _WELL_BEHIND)
    way = vectors.unit_or(shortest + (round_about - shortest) * behind, round_about)
    return np.where(
        angle > max_angle, forward * np.cos(max_angle) + way * np.sin(max_angle), wanted
    )


def level_turn(forward: Floats, facing: Floats, up: Floats) -> Floats:
    """The rotation vector from `forward` to `facing` that yaws, then pitches, and never rolls."""
    # Straight up or down there is no heading, and there the yaw fades out.
    flatness = np.minimum(*(vectors.length(vectors.reject(v, up)) for v in (forward, facing)))
    angle = vectors.angle_about(up, forward, facing) * vectors.smoothstep(flatness / 0.2)
    yaw = quaternions.about(np.broadcast_to(up, forward.shape), angle)
    pitch = quaternions.between(quaternions.rotate(yaw, forward), facing)
    return quaternions.to_rotation_vector(quaternions.multiply(pitch, yaw))


def rate_limited(turns: Floats, most: float) -> tuple[Floats, Bools]:
    """`turns` (4, joints, frames), changing by at most `most` radians a frame; and where they lag.

    A shared turn unwinds through the front, and a single joint takes the short way.
    """
    wanted = quaternions.to_rotation_vector(turns)
    held, lagging = wanted.copy(), np.zeros(wanted.shape[-1], dtype=bool)
    is_quick = vectors.length(np.diff(wanted)).sum(axis=0) > most
    for frame in range(1, len(lagging)):
        if not (lagging[frame - 1] or is_quick[frame - 1]):
            continue
        before = held[..., frame - 1]
        step = wanted[..., frame] - before
        if is_single := turns.shape[1] == 1:
            start = quaternions.from_rotation_vector(before)
            step = quaternions.to_rotation_vector(quaternions.relative(start, turns[..., frame]))
        size = vectors.length(step).sum()
        if size > most:
            lagging[frame], held[..., frame] = True, before + step * (most / size)
            if is_single:
                moved = quaternions.slerp(start, turns[..., frame], most / size)
                held[..., frame] = quaternions.to_rotation_vector(moved)
    return quaternions.from_rotation_vector(held), lagging
