import json
from dataclasses import replace

import numpy as np
import pytest

from iktools.diagnose.rig_diff import CHANGE_KINDS, diff_rigs
from iktools.maths import quaternions
from iktools.rig.character import Character
from tests.support.faults import AHEAD, LEFT, PARTS, UP, Draft, tiny_body, turn_of
from tests.support.gltf import GltfBuilder
from tests.support.real_rigs import each_real_rig, each_sound_rig, real_rig

SECOND = np.linspace(0.0, 1.0, 31)
HUMP = np.sin(np.pi * SECOND)


def animated_body():
    draft = tiny_body()
    draft.key_turns("wave", "leftforearm", UP, SECOND, -70 * HUMP)
    draft.key_turns("nod", "head", LEFT, SECOND, 20 * HUMP)
    draft.key_shifts("nod", "hips", SECOND, 0.1 * UP * HUMP)
    return draft


def changes_after(edit, draft):
    old = draft.character()
    edit(draft)
    return diff_rigs(old, draft.character())


def verdicts(changes):
    return [(change.kind, change.breaking) for change in changes]


def rename(draft, bone, name):
    draft[bone]["name"] = name


def insert_twist(draft):
    draft.reparent("leftforearm", draft.add("LeftArmTwist", "leftarm"))


def add_tail(draft):
    draft.add("Cape2", draft.add("Cape1", "spine", (0, 0, -0.1)), (0, -0.2, 0))


def prefix_names(draft):
    for bone in draft.bones:
        bone["name"] = "export:" + bone["name"]


def lengthen(draft, bone, factor):
    """In the clips too."""
    draft[bone]["translation"] *= factor
    key = draft.index(bone), "translation"
    for _, tracks in draft.clips:
        tracks[:] = [
            replace(it, values=it.values * factor) if (it.joint, it.property) == key else it
            for it in tracks
        ]


def enlarge(draft):
    for bone in range(len(draft.bones)):
        lengthen(draft, bone, 2.0)


def roll_all(draft):
    for bone in range(len(draft.bones)):
        if draft[bone]["is_bone"]:
            draft.roll(bone, turn_of(UP + AHEAD, 120))


def rename_clip(draft):
    draft.clips[0][0] = "take 2"


def slow_clip(draft):
    draft.clips[0][1] = [replace(it, times=it.times * 1.5) for it in draft.clips[0][1]]


def edit_clip(draft):
    times = draft.key_times(clip := draft.clips[0][0])
    draft.key_turns(clip, "spine", UP, times, 15.0 * (np.arange(len(times)) == 3))


EDITS = {
    "branch added": (add_tail, [("bone-added", False)]),
    "twist inserted": (insert_twist, [("bone-added", True)]),
    "renamed": (lambda it: rename(it, "leftforearm", "elbow.L"), [("bone-renamed", True)]),
    "namespace": (prefix_names, [("bone-renamed", True)]),
    "scaled": (lambda it: it.wrap(scale=[100] * 3), [("model-scale", True)]),
    "mirrored": (lambda it: it.wrap(scale=(-1, 1, 1)), [("model-scale", True)]),
    "enlarged": (enlarge, [("size", True), *[("reach", True)] * 4]),
    "turned": (lambda it: it.wrap(turn_of(UP, 180)), [("facing", True)]),
    "tipped": (lambda it: it.wrap(turn_of(LEFT, 90)), [("facing", True)]),
    "longer forearm": (lambda it: lengthen(it, "lefthand", 1.2), [("reach", True)]),
    "a hair longer": (lambda it: lengthen(it, "lefthand", 1.01), [("reach", False)]),
    "rolled": (lambda it: it.roll("leftarm", turn_of(UP, 90)), [("bone-axes", True)]),
    "A-pose": (lambda it: it.turn("leftarm", AHEAD, -20), [("rest-pose", True)]),
    "knee reversed": (
        lambda it: it.turn("leftleg", it.left, -30),
        [("rest-pose", True), ("bend-side", True)],
    ),
    "clip added": (lambda it: it.key_turns("new", "head", UP, [0], [9]), [("clip-added", False)]),
    "clip removed": (lambda it: it.clips.pop(0), [("clip-removed", True)]),
    "clip renamed": (rename_clip, [("clip-renamed", True)]),
    "clip slowed": (slow_clip, [("clip-duration", False)]),
    "clip edited": (edit_clip, [("clip-motion", False)]),
}
TINY_EDITS = {
    "removed": (lambda it: it.remove("lefttoebase"), [("bone-removed", True), ("role", True)]),
    "reparented": (lambda it: it.reparent("leftarm", "neck"), [("bone-reparented", True)]),
    "longer neck": (lambda it: lengthen(it, "head", 2.0), [("bone-moved", True)]),
    "elbow rolled": (
        lambda it: it.roll("leftforearm", turn_of(LEFT, 90)),
        [("bone-axes", True), ("hinge", True)],
    ),
}


def test_every_kind_has_a_fixture():
    edits = [*EDITS.values(), *TINY_EDITS.values()]
    elsewhere = {"socket", "bind-matrix", "skin-weights"}  # each has tests of its own
    assert {kind for _, expected in edits for kind, _ in expected} | elsewhere == set(CHANGE_KINDS)


@pytest.mark.parametrize("edit", [*EDITS, *TINY_EDITS])
def test_one_cause_gives_its_own_changes_only(edit):
    apply, expected = (EDITS | TINY_EDITS)[edit]
    changes = changes_after(apply, animated_body())
    assert verdicts(changes) == expected
    json.dumps([change.to_dict() for change in changes], allow_nan=False)


@each_sound_rig
@pytest.mark.parametrize("edit", EDITS)
def test_a_change_is_found_in_a_real_rig(name, edit):
    apply, expected = EDITS[edit]
    draft = Draft(real_rig(name))
    del draft.clips[3:]
    if not draft.clips:
        draft.key_turns("wave", "leftarm", UP, SECOND, 30 * HUMP)
    assert verdicts(changes_after(apply, draft)) == expected


@each_real_rig(lambda entry: entry["name"] != "sparse-anim")  # a draft keeps no morph tracks
def test_reordering_and_noise_are_no_change(name):
    draft, random = Draft(real_rig(name)), np.random.default_rng(1)

    def noisy(values):
        return values * random.normal(1.0, 1e-6, values.shape)

    for bone in draft.bones:
        bone.update({part: noisy(bone[part]) for part in PARTS})
        bone["rotation"] = -quaternions.normalise(bone["rotation"])
    draft.clips = [
        [clip, [replace(it, values=noisy(it.values)) for it in tracks]]
        for clip, tracks in reversed(draft.clips)
    ]
    new = draft.character(random.permutation(len(draft.bones)).tolist())
    assert diff_rigs(Character(real_rig(name)), new) == []


@each_sound_rig
def test_new_axes_on_every_bone_are_one_change_and_leave_the_clips_alone(name):
    kinds = [change.kind for change in changes_after(roll_all, Draft(real_rig(name)))]
    assert kinds.count("bone-axes") == 1
    assert set(kinds) <= {"bone-axes", "hinge"}


def test_a_change_says_what_it_was_and_is():
    (renamed,) = changes_after(EDITS["renamed"][0], animated_body())
    assert (renamed.bone, renamed.old, renamed.new) == ("LeftForeArm", "LeftForeArm", "elbow.L")
    (reach,) = changes_after(EDITS["longer forearm"][0], animated_body())
    assert (reach.bone, reach.new / reach.old) == ("LeftForeArm", pytest.approx(1.1))
    (facing,) = changes_after(EDITS["turned"][0], animated_body())
    assert (facing.old, facing.new) == ("+Z", "-Z")
    (motion,) = changes_after(edit_clip, animated_body())
    assert (motion.clip, motion.bone) == ("wave", "Spine")
    assert "15° at 0.10 s" in motion.message


def test_clips_that_now_bend_an_elbow_backwards():
    def reverse(draft):
        draft.key_turns("wave", "leftforearm", UP, SECOND, 140 * HUMP)

    changes = changes_after(reverse, animated_body())
    assert verdicts(changes) == [("bend-side", True), ("clip-motion", False)]


def rope(links, name):
    draft = Draft()
    for link in range(links):
        draft.add(name.format(link), link - 1 if link else None, (0, -0.1, 0))
    return draft


def test_bones_with_no_roles_are_matched_by_place():
    changes = diff_rigs(rope(5000, "a{}").character(), rope(5001, "b{}").character())
    assert [(it.kind, it.new) for it in changes] == [
        ("bone-added", "b5000"),
        ("bone-renamed", "b0"),
    ]


def test_a_bone_that_went_and_another_elsewhere_are_not_a_rename():
    old, new = rope(3, "a{}"), rope(3, "a{}")
    old.add("left", 1, (0.1, 0, 0))
    new.add("right", 1, (-0.1, 0, 0))
    kinds = [change.kind for change in diff_rigs(old.character(), new.character())]
    assert kinds == ["bone-added", "bone-removed"]


def test_an_empty_file():
    empty = Character(GltfBuilder().rig())
    assert diff_rigs(empty, empty) == []
    kinds = {change.kind for change in diff_rigs(animated_body().character(), empty)}
    assert kinds == {"bone-removed", "role", "clip-removed"}


def test_flipped_names_are_renames_and_one_change_of_roles():
    def flip(draft):
        for bone in draft.bones:
            left = bone["name"].startswith("Left")
            bone["name"] = bone["name"].replace(*(("Left", "Right") if left else ("Right", "Left")))

    changes = changes_after(flip, animated_body())
    assert {change.kind for change in changes} == {"bone-renamed", "role"}
    (roles,) = (change for change in changes if change.kind == "role")
    assert roles.breaking
    assert "changed places" in roles.message
