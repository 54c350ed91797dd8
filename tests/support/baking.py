"""Baking in a test, and looking at the written file afresh."""

import numpy as np

import iktools
from iktools.diagnose.clip_rules import ClipSettings, check_clips
from iktools.formats.gltf.reading import load_rig
from iktools.formats.gltf.writing import NewClip, glb_of_skeleton
from iktools.rig.character import Character
from iktools.rig.clip import find_clip


def positions(subject, time, **options):
    """(bones, 3) in the world, after IK."""
    report = iktools.bones(subject, time=time, solved=True, **options)
    return np.array([bone.position for bone in report.bones])


def saved(draft, path, times=None):
    """A draft's skeleton and only clip, as a file."""
    rig = draft.rig()
    times = draft.key_times(rig.clips[0].name) if times is None else times
    path.write_bytes(
        glb_of_skeleton(rig.skeleton, NewClip("gait", times, rig.clips[0].sample(times)))
    )
    return path


def faults(path, clip, **settings):
    """The clip rules that fire."""
    rig = load_rig(path)
    judged = [(find_clip(rig.clips, clip), ClipSettings(**settings))]
    return {finding.rule for finding in check_clips(Character(rig), judged)}
