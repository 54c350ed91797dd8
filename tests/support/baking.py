"""Baking in a test, and looking at the written file afresh."""

import numpy as np

import iktools
from iktools.diagnose.clip_rules import ClipSettings
from iktools.formats import load, save
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from tests.support.faults import check_clips


def positions(subject, time, **options):
    """(bones, 3) in the world, after IK."""
    report = iktools.bones(subject, time=time, solved=True, **options)
    return np.array([bone.position for bone in report.bones])


def saved(draft, path, times=None):
    """A draft's skeleton and only clip, as a file."""
    rig = draft.rig()
    times = draft.key_times(rig.clips[0].name) if times is None else times
    bare = Rig(rig.skeleton)
    save(bare, [Motion.of_poses(Character(bare), times, rig.clips[0].sample(times), "gait")], path)
    return path


def faults(path, clip, **settings):
    """The clip rules that fire."""
    rig = load(path)
    judged = [(find_clip(rig.clips, clip), ClipSettings(**settings))]
    return {finding.rule for finding in check_clips(Character(rig), judged)}
