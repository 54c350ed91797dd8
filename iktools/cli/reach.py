from typing import Annotated, Any

from typer import Argument, Option

import iktools
from iktools.cli.exits import fail_if, print_note
from iktools.cli.options import (
    Clips,
    End,
    Fps,
    Json,
    Start,
    Strict,
    Subject,
    Sweep,
    Time,
    with_pose_flags,
)
from iktools.errors import InputError, quoted

EXAMPLES = """
iktools reach demo/ik_doorknob.json rightarm doorknob
iktools reach demo/humanoid.glb rightarm -0.3,1,0.2 --clip walk --sweep
iktools reach demo/fox.glb Tail1..Tail5
iktools reach demo/humanoid.glb rightarm --envelope
iktools reach hero.glb dwarf.glb rightarm -0.3,1.2,0.3
"""


@with_pose_flags
def command(
    subject: Subject,
    chain: Annotated[
        str, Argument(metavar="CHAIN", help="A limb such as rightarm, a component, or ROOT..TIP.")
    ],
    target: Annotated[
        str | None,
        Argument(metavar="[TARGET]", help="An entity, entity/bone, or x,y,z in the world."),
    ] = None,
    more: Annotated[
        list[str] | None, Argument(metavar="MORE", help="With several rigs, they all come first.")
    ] = None,
    effector: Annotated[
        str | None,
        Option(
            metavar="BONE|X,Y,Z", help="What must arrive: a bone below the tip, or a point in it."
        ),
    ] = None,
    envelope: Annotated[
        bool, Option("--envelope", help="Show how far ahead the tip gets, at each height.")
    ] = False,
    pole: Annotated[
        str | None, Option(metavar="TARGET", help="Where the bend should point.")
    ] = None,
    time: Time = 0.0,
    sweep: Sweep = False,
    clips: Clips = None,
    fps: Fps = None,
    start: Start = None,
    end: End = None,
    strict: Strict = False,
    json: Json = False,
    **pose: Any,
) -> None:
    """Measure how far a chain reaches, and whether it gets to a target.

    SUBJECT may also be several rigs, or a folder of them.
    """
    from iktools.render.clip_sweeps import print_clip_sweeps
    from iktools.render.json_output import print_json
    from iktools.render.reach import print_reach, print_reach_sweep
    from iktools.render.reach_groups import print_reach_group
    from iktools.render.terminal import Terminal
    from iktools.scene.codes import MISSES

    subjects, words = _split([subject, chain, *([] if target is None else [target]), *(more or ())])
    pose |= {"sweep": sweep, "clips": clips, "time": time, "fps": fps, "start": start, "end": end}
    pose |= {"pole": pole, "effector": effector, "envelope": envelope}
    report: iktools.ReachReport | iktools.ReachSweep | iktools.ReachClips | iktools.ReachGroup
    report = iktools.reach(subjects if subjects[1:] else subject, *words, **pose)
    if (strict or pole) and not report.codes:
        print_note(f"{'--strict' if strict else '--pole'} does nothing without a TARGET.")
    if json:
        print_json(report)
    elif isinstance(report, iktools.ReachGroup):
        print_reach_group(report, Terminal())
    elif isinstance(report, iktools.ReachClips):
        print_clip_sweeps(report, Terminal())
    elif isinstance(report, iktools.ReachSweep):
        print_reach_sweep(report, Terminal())
    else:
        print_reach(report, Terminal())
    is_partial = isinstance(report, iktools.ReachGroup) and any(it.error for it in report.rigs)
    fail_if(strict and (is_partial or bool(report.codes & MISSES)))


def _split(words: list[str]) -> tuple[Any, list[str]]:
    """The subjects, then the chain and its target."""
    from iktools.formats import RIG_SUFFIXES
    from iktools.formats.files import is_folder

    def is_subject(word: str) -> bool:
        return word.lower().endswith((*RIG_SUFFIXES, ".json")) or is_folder(word)

    count = 1
    while count < len(words) - 1 and is_subject(words[count]):
        count += 1
    if words[count].lower().endswith(RIG_SUFFIXES):
        raise InputError("name a CHAIN after the rigs, such as rightarm")
    if extra := words[count + 2 :]:
        raise InputError(f"unexpected argument {quoted(extra[0].strip())}. Write a point as x,y,z.")
    return words[:count], words[count:]
