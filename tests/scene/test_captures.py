"""Captured poses and recordings are judged as they are, before anything is solved again."""

import json

import numpy as np
import pytest

import iktools
from iktools.formats import load
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import column
from iktools.rig.kinematics import world_transforms
from tests.support import cli
from tests.support.godot import WALKER, project
from tests.support.real_rigs import SAMPLES, SHARED, needs_shared
from tests.support.scenes import HUMANOID, hero, limb, scene_file

RIG = load(SAMPLES / "humanoid.glb")
NAMES = RIG.skeleton.names
FOOT = NAMES.index("mixamorig:LeftFoot")
WALK = next(clip for clip in RIG.clips if clip.name == "walk")
UNEVEN = np.cumsum(np.random.default_rng(1).uniform(0.012, 0.04, 80))
UNEVEN -= UNEVEN[0]


def frames_of(pose, times, **more):
    """Each frame's local pose, with a target on its left foot. `more` are functions of the time."""
    world = world_transforms(RIG.skeleton, pose)
    return [
        {
            "time": time,
            "bones": {
                name: {
                    "position": pose.translation[:, joint, frame],
                    "rotation": pose.rotation[:, joint, frame],
                }
                for joint, name in enumerate(NAMES)
            },
            "targets": {"foot": {"position": world[:, 3, FOOT, frame]}},
        }
        | {key: make(time) for key, make in more.items()}
        for frame, time in enumerate(times)
    ]


def walk(**more):
    return frames_of(WALK.sample(UNEVEN % WALK.duration), UNEVEN, **more)


@pytest.fixture
def pose_file(tmp_path):
    def write(**document):
        (tmp_path / "take.json").write_text(json.dumps(document, default=np.ndarray.tolist))
        return str(tmp_path / "take.json")

    return write


def faults(scene):
    return [it for it in iktools.check(scene, isolated=True).findings if it.severity != "note"]


@pytest.mark.parametrize(
    ("target", "keys", "rules"),
    [
        ([0.09, 0.4, 0.1], {}, ["engine-miss"]),
        ([0.09, 0.4, 0.1], {"weight": 0.5}, []),
        ([0.09, -0.5, 0], {}, ["out-of-reach"]),
        (
            [0.09, 0.5, 0],
            {"constraints": {"leftleg": {"min": 0, "max": 20}}},
            ["limit-blocks-target"],
        ),
    ],
)
def test_a_captured_miss_is_the_engines_only_if_we_arrive(pose_file, target, keys, rules):
    pose = pose_file(bones={"hips": {}})
    report = iktools.state(scene_file(hero(limb("leftleg", target, **keys), pose=pose)))
    miss = np.linalg.norm(RIG.rest_world[:, 3, FOOT, 0] - target)
    assert report.entities[0].components[0].captured.distance_to_target == pytest.approx(miss)
    assert [finding.rule for finding in report.findings] == rules


@needs_shared("cases")
def test_the_captured_miss_is_printed_first():
    folder = SHARED / "cases/engines"
    command = "reach", folder / "rig.glb", "leftleg", "0.31,0.109,0"
    command += "--pose-file", folder / "captured-miss.json"
    assert "CAPTURED with the tip 0.896 m" in cli.iktools(*command).out.splitlines()[1]
    report = cli.iktools(*command, "--json").json
    assert report["captured"]["distanceToTarget"] == pytest.approx(0.896, abs=1e-3)
    assert report["findings"][0]["rule"] == "engine-miss"


def test_a_recording_is_swept_on_its_own_frames(pose_file):
    frames = [frame | {"time": frame["time"] + 500} for frame in walk()]
    sweep = iktools.reach(
        HUMANOID, "leftleg", "foot", pose_file=pose_file(frames=frames), sweep=True
    )
    assert [frame.time for frame in sweep.frames] == pytest.approx(UNEVEN)
    assert max(frame.captured.distance_to_target for frame in sweep.frames) < 1e-5
    assert not [finding for finding in sweep.findings if finding.severity != "note"]


def test_recorded_targets_override_entities_in_the_world(pose_file):
    frames = walk()
    for frame in frames[30:40]:
        frame["targets"]["foot"]["position"] = frame["targets"]["foot"]["position"] + (0, 0.1, 0)
    entities = {"name": "cart", "position": [9, 9, 9]}, {"name": "foot", "parent": "cart"}
    subject = hero(limb("leftleg", "foot"), pose=pose_file(frames=frames))
    (miss,) = faults(scene_file(subject, *entities))
    assert (miss.rule, miss.measured) == ("engine-miss", pytest.approx(0.1, abs=1e-4))
    assert (miss.from_, miss.to) == pytest.approx(UNEVEN[[30, 39]])


def test_a_target_that_was_not_recorded_is_named(pose_file):
    subject = hero(limb("leftleg", "Foot"), pose=pose_file(frames=walk()))
    assert 'but not "Foot"' in iktools.state(scene_file(subject, {"name": "Foot"})).notes[0]


def test_feet_slide_when_the_game_moves_faster_than_the_clip(pose_file):
    speed = iktools.clips(HUMANOID, "walk").clips[0].ground_speed

    def moving(factor):
        frames = walk(placement=lambda time: {"position": [5, -3, factor * speed * time]})
        return {it.rule for it in faults(scene_file(hero(pose=pose_file(frames=frames))))}

    assert moving(1.0) == set()
    assert moving(1.4) == {"foot-slide"}


@pytest.mark.parametrize(
    ("bone", "axis", "span", "rule"),
    [
        ("LeftArm", (1, 0, 0), slice(40, 41), "rotation-pop"),
        ("LeftHand", (0, 1, 0), slice(None), "joint-twist"),
    ],
)
def test_pops_and_twists_are_found_in_a_recording(pose_file, bone, axis, span, rule):
    frames, turn = walk(), quaternions.about(column(axis), np.array([2.6]))
    for frame in frames[span]:
        entry = frame["bones"][f"mixamorig:{bone}"]
        entry["rotation"] = quaternions.multiply(entry["rotation"][:, None], turn)[:, 0]
    found = faults(scene_file(hero(pose=pose_file(frames=frames))))
    assert (rule, "hero") in {(it.rule, it.entity) for it in found}


def test_check_takes_a_recording_for_a_rig_or_a_godot_scene(pose_file, tmp_path):
    frames = walk()
    for frame in frames:
        frame["targets"] = {"Foot": frame["targets"]["foot"]["position"] + (0, 0.1, 0)}
    frames[40]["bones"]["mixamorig:LeftArm"]["rotation"] = [1, 0, 0, 0]
    take, scene = pose_file(frames=frames), project(tmp_path, WALKER)

    def found(path):
        report = cli.iktools("check", path, "--pose-file", take, "--isolated", "--json").json
        return {it["rule"] for it in report["findings"]} & {"engine-miss", "rotation-pop"}

    assert found(HUMANOID) == {"rotation-pop"}
    assert found(scene) == {"engine-miss", "rotation-pop"}
    assert "one rig or scene" in cli.refusal("check", scene, HUMANOID, "--pose-file", take)


def test_an_engines_own_bone_axes_and_names_are_turned_back(pose_file):
    random, bones = np.random.default_rng(2), list(RIG.skeleton.bones)
    axes = quaternions.normalise(random.normal(size=(4, len(NAMES), 1)))
    placement = transforms.compose(
        column((1, 2, 3)), column((0, 0.6, 0, 0.8)), np.full((3, 1), 2.0)
    )
    renamed = {"mixamorig:LeftUpLeg": "LeftUpperLeg", "mixamorig:LeftLeg": "LeftLowerLeg"}

    def as_the_engine_has(pose):
        world = world_transforms(RIG.skeleton, pose, placement)
        turns = quaternions.multiply(transforms.rotation_of(world), axes)
        return {
            renamed.get(NAMES[it], NAMES[it]): {
                "position": world[:, 3, it, 0],
                "rotation": turns[:, it, 0],
            }
            for it in bones
        }

    pose = WALK.sample(np.array([0.3]))
    path = pose_file(
        world=True, rest=as_the_engine_has(RIG.skeleton.rest), bones=as_the_engine_has(pose)
    )
    report = iktools.bones(HUMANOID, pose_file=path)
    assert not report.notes
    for bone, joint in zip(report.bones, bones, strict=True):
        assert abs(np.dot(bone.local.rotation, pose.rotation[:, joint, 0])) == pytest.approx(1)
        assert bone.local.translation == pytest.approx(pose.translation[:, joint, 0], abs=1e-3)


HIPS = {"hips": {"position": [0, 90, 0]}}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"frames": []}, "frames: expected at least one"),
        ({"frames": [{"bones": HIPS}]}, "frames[0].time: expected"),
        (
            {"frames": [{"time": t, "bones": HIPS} for t in (1, 0)]},
            "frames[1].time: 0 s comes before",
        ),
        ({"frames": [{"time": 0, "bones": HIPS, "targets": {"a": [1]}}]}, 'targets["a"].position'),
        ({"frames": [{"time": 0, "bones": HIPS}], "bones": HIPS}, "each frame has its own"),
        ({"bones": HIPS, "rest": HIPS}, '"world": true'),
    ],
)
def test_a_bad_recording_is_refused(pose_file, document, cause):
    assert cause in cli.refusal("bones", HUMANOID, "--pose-file", pose_file(**document))
