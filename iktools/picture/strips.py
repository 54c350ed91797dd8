"""Choosing the moments of a motion to show, and laying them out: `draw`'s sheet and a preview."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from iktools.diagnose.findings import Finding, Repeats, fold_repeats
from iktools.maths import transforms
from iktools.maths.arrays import Floats, spread
from iktools.picture.sheet import Block, Framing, Note, draw_sheet
from iktools.picture.shots import Figure, Mark, Shot, rest_floor
from iktools.rig.motion import Motion

_COLUMNS = 6
_PANEL, _LARGEST_PANEL, _PREVIEW_PANEL = 280, 520, 240  # pixels
_MOST_NOTES = 12
_MOST_PREVIEWS = 8


def moments(times: Floats, count: int, findings: Sequence[Finding] = ()) -> Floats:
    """`count` of `times`, evenly spread. The moment of each fault replaces the nearest."""
    even = np.linspace(times[0], times[-1], count)
    picked = np.unique(times[np.rint(np.interp(even, times, np.arange(len(times)))).astype(int)])
    own = {it.worst.time for it in _faults(findings) if it.worst.time is not None}
    spare = [time for time in picked.tolist() if time not in own]
    for time in sorted(own - set(picked.tolist())):
        if spare:
            spare.pop(int(np.abs(np.array(spare) - time).argmin()))
    return np.array(sorted(own.union(spare)))


def motion_shots(motion: Motion, times: Floats) -> list[Shot]:
    """Its frames that are nearest to `times`, over the floor of its rest pose."""
    frames = np.rint(np.interp(times, motion.times, np.arange(len(motion.times)))).astype(int)
    placement = spread(motion.placement, len(motion.times))[:, :, None, frames]
    world = transforms.multiply(placement, motion.world(frames))
    shots = []
    for index, time in enumerate(times.tolist()):
        figure = Figure(motion.character, world[..., index], placement[..., index])
        shots.append(
            Shot(caption(time, motion.frame_rate), [figure], rest_floor(figure), time=time)
        )
    return shots


def caption(time: float, frame_rate: float) -> str:
    return f"{time:.2f} s · frame {round(time * frame_rate)}"


def marked(shots: Sequence[Shot], findings: Sequence[Finding], numbered: bool = True) -> list[Shot]:
    """With a ring on the bone of each fault, in the shot of its moment or else in the first."""
    shots = list(shots)
    for number, fault in enumerate(_faults(findings), start=1):
        worst = fault.worst
        index = int(np.argmin([abs(shot.time - (worst.time or 0.0)) for shot in shots]))
        shot = shots[index]
        figure = next((it for it in shot.figures if it.name == worst.entity), shot.figures[0])
        joint = figure.character.skeleton.joint_of_node.get(
            -1 if worst.node is None else worst.node
        )
        if joint is not None:
            mark = Mark(figure.world[:, 3, joint], str(number) * numbered, worst.severity)
            shots[index] = replace(shot, marks=(*shot.marks, mark))
    return shots


def _faults(findings: Sequence[Finding]) -> list[Repeats]:
    return fold_repeats(findings)[:_MOST_NOTES]


def _notes(findings: Sequence[Finding]) -> list[Note]:
    faults = fold_repeats(findings)
    notes = [
        Note(str(number), fault.worst.severity, f"{fault.worst.rule}: {fault.worst.message}")
        for number, fault in enumerate(faults[:_MOST_NOTES], start=1)
    ]
    more = len(faults) - _MOST_NOTES
    if more > 0:
        notes.append(Note("+", "note", f"{more} more, which `iktools check` lists."))
    return notes


def contact_sheet(title: str, shots: Sequence[Shot], findings: Sequence[Finding]) -> Image.Image:
    shots = marked(shots, findings)
    strips = [{"": shots[start : start + _COLUMNS]} for start in range(0, len(shots), _COLUMNS)]
    pixels = min(max(_PANEL * _COLUMNS // len(shots), _PANEL), _LARGEST_PANEL)
    return draw_sheet([Block(title, strips, Framing(shots, pixels))], _notes(findings))


def preview(
    pairs: Sequence[tuple[Motion, Motion]],
    findings: Sequence[Finding] = (),
    settings: Sequence[Callable[[Floats], Sequence[Shot]]] = (),
) -> Image.Image:
    """Before above after, at the same phases. The two may be of different characters.

    Of `findings`, those in a clip of the name of `before` choose moments and are ringed on it.
    Each pair's entry of `settings` gives shots, whose ground and targets are drawn in both rows.
    """
    sections = []
    for index, (before, after) in enumerate(pairs[:_MOST_PREVIEWS]):
        own = [it for it in findings if it.clip == before.label]
        times = moments(before.times, _COLUMNS, own)
        later = np.interp(times, before.times[[0, -1]], after.times[[0, -1]])
        rows = {
            "before": marked(motion_shots(before, times), own, numbered=False),
            "after": motion_shots(after, later),
        }
        for shots in rows.values() if settings and (places := settings[index](times)) else ():
            shots[:] = [
                replace(shot, ground=place.ground, targets=place.targets)
                for shot, place in zip(shots, places, strict=True)
            ]
        title = " to ".join(dict.fromkeys(filter(None, (before.label, after.label))))
        framing = Framing([*rows["before"], *rows["after"]], _PREVIEW_PANEL)
        sections.append(Block(title, [rows], framing))
    more = len(pairs) - _MOST_PREVIEWS
    return draw_sheet(
        sections, [Note("+", "note", f"{more} more clips are not shown.")] if more > 0 else []
    )
