"""The rows about retargeting."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks import fixtures
from benchmarks.measuring import best_of, in_three
from benchmarks.needs import real_rig
from benchmarks.rows import Row, Timing, race
from iktools.edits.retarget import Retargeter
from iktools.edits.retarget.measures import direction_error
from iktools.feet.clip_contacts import contacts_of
from iktools.formats import load, save
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from iktools.rig.tracks import Property, Track

_FRAMES = 10_000
_PROPERTIES: dict[str, Property] = {"position": "translation", "quaternion": "rotation"}


def retarget() -> Iterator[Row]:
    """A long walk, from keys to keys. Both results are judged alike, as they play."""
    soldier, path = load(real_rig("soldier")), fixtures.scratch("long-walk.glb")
    cycle = Motion.of_clip(Character(soldier), find_clip(soldier.clips, "Walk"))
    frames = np.arange(_FRAMES)
    looped = cycle.picked(frames % (len(cycle.times) - 1), frames / cycle.frame_rate)
    save(soldier, [replace(looped, name="long", source=None)], path)
    source, target = Character(load(path)), Character(load(real_rig("vincent")))
    clip = find_clip(source.rig.clips, "long")
    retargeter = Retargeter(source, target)
    done = retargeter.retarget(Motion.of_clip(source, clip))

    def slide(motion: Motion) -> float:
        contacts = contacts_of(motion, locomotion=True)
        assert contacts is not None
        return contacts.slide / contacts.leg_length

    def judged(seconds: float, played: Motion) -> Timing:
        error = direction_error(replace(done, motion=played))
        assert error is not None
        note = f"slide {slide(played):.1%} of the leg, limbs {error:.1f}° off"
        return Timing(seconds / _FRAMES, note, is_right=error <= 10.0)

    def ours(lock_feet: bool) -> Timing:
        def work() -> Motion:
            motion = Motion.of_clip(source, clip)
            return Retargeter(source, target).retarget(motion, lock_feet).motion.rekeyed()

        return judged(*best_of(work))

    @cache
    def three() -> Timing:
        given, wanted = source.skeleton.nodes, target.skeleton.nodes
        task = {
            "source": str(path),
            "target": str(target.rig.path),
            "clip": clip.name,
            "pairs": [(wanted[to], given[at]) for to, at in retargeter.partners.items()],
            "hips": given[source.role_joints["hips"]],
            "scale": retargeter.pairing.scale,
        }
        answer = in_three("retarget.js", task)
        tracks = [
            Track(
                target.skeleton.joint_of_node[it["node"]],
                _PROPERTIES[it["property"]],
                "LINEAR",
                np.array(it["times"]),
                np.reshape(it["values"], (len(it["times"]), -1)),
            )
            for it in answer["tracks"]
        ]
        theirs = replace(clip, rest=target.skeleton.rest, read_tracks=tracks.copy)
        return judged(answer["seconds"], Motion.sampling(target, theirs, done.motion.times))

    work = f"Retargeting a walk that slides {slide(cycle):.1%} from `soldier` to `vincent`, a frame"
    yield race(f"{work}: `--no-lock-feet`", ours(False), "three.js's retargetClip", three, 4)
    yield race(f"{work}: everything on", ours(True), "three.js's retargetClip", three, 1)
