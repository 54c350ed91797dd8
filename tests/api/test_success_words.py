"""What could be wrong while a command prints its word of success."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import iktools
from iktools import capacity
from iktools.formats import load
from tests.support import cli
from tests.support.faults import UP, tiny_body
from tests.support.gltf import GltfBuilder, open_document
from tests.support.projects import healthy, prop, reversed_knee, save, scene, write
from tests.support.real_rigs import SAMPLES
from tests.support.scenes import HUMANOID, hero, scene_file


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_collapsed_leg():
    draft = tiny_body()
    draft["leftleg"]["translation"] *= 0.0
    return save("hero.glb", draft)


def test_diff_names_a_changed_prop_that_it_did_not_compare():
    for path in ("old/same.glb", "new/same.glb", "old/arm.glb", "old/gone.glb", "new/fresh.glb"):
        prop(path)
    gltf = GltfBuilder()
    gltf.chain({"base": (0, 0, 0), "boom": (0, 1, 0)})
    gltf.save(Path("new/arm.glb"))
    assert [it.file for it in iktools.diff("old", "new").skipped] == ["new/arm.glb", "new/gone.glb"]
    text = cli.iktools("diff", "old", "new").out
    assert (text.count("not compared"), "in 2 files" in text) == (2, True)


def test_smoke_fails_a_rig_whose_leg_has_no_length():
    report = iktools.smoke(with_collapsed_leg())
    assert (report.passed, report.steps[-1].message) == (
        False,
        "a bone of the left leg has no length",
    )


def test_retarget_refuses_a_body_whose_leg_has_no_length():
    draft = tiny_body()
    draft["leftupleg"]["scale"] *= 0.0
    for pair in ((save("hero.glb", draft), HUMANOID), (HUMANOID, "hero.glb")):
        assert "hero.glb: its left leg has no" in cli.refusal("retarget", *pair, "-o", "out.glb")


def test_export_warns_of_a_limb_that_no_solver_can_aim():
    assert "leftleg has no length" in iktools.export(with_collapsed_leg(), "three", "-").notes[0]


def with_damaged_mesh():
    model = SAMPLES / "rough.glb"
    first = load(model).meshes[0].vertices.T[:4].astype("<f4").tobytes()
    return write(
        "hero.glb", model.read_bytes().replace(first, np.full(12, np.nan, "<f4").tobytes())
    )


def test_smoke_fails_a_rig_whose_mesh_is_damaged():
    report = iktools.smoke(with_damaged_mesh())
    assert not report.passed
    assert "NaN" in report.steps[-1].message


def test_check_fails_a_rig_whose_mesh_is_damaged_and_still_judges_its_clips():
    report = iktools.check(with_damaged_mesh())
    found = {it.rule: it.message for it in report.findings}
    assert not report.passed
    assert "NaN" in found["damaged-mesh"]
    assert "foot-slide" in found


def test_a_mesh_past_a_limit_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(capacity, "TRIANGLES", capacity.Capacity("triangles", 10))
    report = iktools.check(HUMANOID)
    assert report.passed
    assert "the limit is 10" in report.skipped[0].reason


def with_camera_take():
    document = open_document(Path(HUMANOID))
    gltf = GltfBuilder()
    gltf.json = {"asset": gltf.json["asset"], "nodes": document.root.data["nodes"]}
    for node in gltf.json["nodes"]:
        node.pop("mesh", None), node.pop("skin", None)
    gltf.skin(document.root.data["skins"][0]["joints"])
    gltf.clip("pan", (gltf.node("Camera"), "translation", [0, 2], [[0, 1, 0], [1, 1, 0]]))
    return write("take.glb", gltf.glb())


def test_a_clip_that_moves_only_a_camera_is_said_to_move_no_bone():
    skipped = iktools.check(with_camera_take()).skipped
    assert ("pan", "it moves no bone") in [(it.clip, it.reason) for it in skipped]
    baking = "bake", HUMANOID, "--clip-file", "take.glb", "--retarget", "-o", "out.glb"
    assert "moves no bone" in cli.refusal(*baking)
    report = iktools.clips("take.glb")
    assert report.notes == ['"pan" moves no bone.']
    assert report.clips[0].contacts == {"leftleg": [(0, 2)], "rightleg": [(0, 2)]}


@pytest.mark.parametrize(
    "command", ["clips", "export --for json -o -", "bake --clip walk --lock-feet -o a.glb"]
)
def test_a_unit_for_a_file_that_has_its_own_is_said_to_be_ignored(command):
    notes = cli.iktools(*command.split(), HUMANOID, "--unit", "cm", "--json").json["notes"]
    assert any("--unit and --up are ignored" in it for it in notes)


def test_fix_says_that_it_drew_no_preview():
    assert "p.png was not" in cli.iktools("fix", HUMANOID, "--dry-run", "--preview", "p.png").err


def test_init_shows_the_errors_for_which_check_will_fail_its_scene():
    result = cli.iktools("init", with_collapsed_leg())
    assert not iktools.check("hero.scene.json").passed
    assert "zero-length-bone" in result.out


def test_init_never_writes_over_its_roles_file():
    roles = write("roles.json", {"head": "Head"})
    cli.refusal("init", healthy("hero.glb"), "--roles", roles, "-o", roles, "--force")
    assert "entities" not in roles.read_text()


def test_bones_says_when_the_solved_pose_lacks_a_solve():
    broken = {"type": "IKLimb", "role": "rightarm", "target": "nowhere"}
    path = scene("reach.json", healthy("hero.glb"), broken)
    assert "is in error" in " ".join(iktools.bones(path, solved=True).notes)
    assert "no IK components" in " ".join(iktools.bones("hero.glb", solved=True).notes)
    assert not iktools.bones(path).notes


def test_the_command_that_samples_suggests_runs_as_printed():
    line = cli.iktools("samples", "my demo").out.partition("Try: iktools ")[2]
    assert cli.iktools(*shlex.split(line)).code == 0


def with_socket(path, name="Grip", shift=0.1, arm_turn=0):
    draft = tiny_body()
    draft.add(name, "righthand", (shift, 0, 0))
    draft.bones[-1]["is_bone"] = False
    draft.turn("rightarm", UP, arm_turn)
    return save(path, draft)


@pytest.mark.parametrize(
    ("old", "new", "verdicts"),
    [
        ({}, {"name": "Other"}, [True]),
        ({}, {"shift": 0.3}, [True]),
        ({}, {"shift": 0.11}, [False]),
        ({}, {"arm_turn": 40}, []),
        ({"name": "RightHand_end"}, {}, []),
    ],
)
def test_diff_sees_a_socket_that_moved_or_went(old, new, verdicts):
    changes = iktools.diff(with_socket("old.glb", **old), with_socket("new.glb", **new)).changes
    assert [it.breaking for it in changes if it.kind == "socket"] == verdicts


def test_check_does_not_call_accepted_findings_none():
    result = cli.iktools("check", reversed_knee("a.glb"), "--write-baseline", "base.json")
    assert "PASSED: no new findings" in result.out


def test_diff_says_that_it_could_not_compare_a_damaged_mesh():
    text = " ".join(cli.iktools("diff", SAMPLES / "rough.glb", with_damaged_mesh()).out.split())
    assert "not compared hero.glb: in the new file, the mesh cannot be read" in text


@pytest.mark.parametrize("flags", ["--from 0 --to 0.5", "--fps 10", "--name cut"])
def test_a_conversion_refuses_the_flags_of_one_clip(flags):
    refusal = cli.refusal("bake", SAMPLES / "humanoid.fbx", "-o", "out.glb", *flags.split())
    assert "need a clip" in refusal


def test_a_range_past_the_end_of_the_clip_is_said_to_hold_still():
    def notes(start):
        times = {"clip": "walk", "start": start, "end": 6}
        baked = iktools.bake(HUMANOID, "out.glb", force=True, **times)
        reports = baked, iktools.state(HUMANOID, sweep=True, **times)
        return [any("holds still" in note for note in it.notes) for it in reports]

    assert (notes(5), notes(0.5)) == ([True, True], [False, False])


@pytest.mark.parametrize(
    "command", [("bake", HUMANOID, "--clip", "walk", "--lock-feet"), ("fix", HUMANOID)]
)
def test_a_plain_rig_is_not_passed_off_as_a_vrma(command):
    assert 'call it "out.glb"' in cli.refusal(*command, "-o", "out.vrma")
    assert not Path("out.vrma").exists()


def test_a_mended_clip_keeps_its_extras():
    document = open_document(SAMPLES / "rough.glb")
    gltf = GltfBuilder()
    gltf.json, gltf.binary = document.root.data, bytes(document.buffer(0))
    for animation in gltf.json["animations"]:
        animation["extras"] = {"events": [animation["name"]]}
    assert iktools.fix(write("in.glb", gltf.glb()), output="out.glb").fixes
    kept = [it["extras"] for it in open_document(Path("out.glb")).root.data["animations"]]
    assert kept == [{"events": ["idle"]}, {"events": ["walk"]}]


def test_bake_says_how_far_the_holding_arm_was_drawn_in():
    grip = {"name": "grip", "parent": "hero/righthand", "position": [0, 0, 0]}
    hands = {"type": "IKRig", "targets": {"lefthand": "grip"}}
    both = scene_file(hero(hands), grip, duration=0.1)
    drawn = iktools.state(both).entities[0].components[0].drawn_in
    assert drawn > 0.1
    assert any(f"drawn in by up to {drawn:.3f} m" in it for it in iktools.bake(both, "o.glb").notes)


def test_a_clip_that_matches_no_limb_is_shown_with_a_note_and_never_written():
    data = Path(HUMANOID).read_bytes().replace(b"rig:Left", b"rig:Port")
    source = write("other.glb", data.replace(b"rig:Right", b"rig:Other"))
    played = scene_file(hero(animation={"clip": "walk", "source": str(Path(source).absolute())}))
    assert "matches no limb" in iktools.bones(played).notes[0]
    assert any("matches no limb" in it.reason for it in iktools.check(played).skipped)
    assert "matches no limb" in cli.refusal("bake", played, "-o", "out.glb")
    assert not iktools.check(HUMANOID, clip_file=source).passed


def test_a_scenes_unit_for_a_file_that_has_its_own_is_said_to_be_ignored():
    assert '"modelUnit"' in iktools.state(scene_file(hero(modelUnit="cm"))).notes[-1]


def test_a_plain_rig_is_not_passed_off_as_a_vrm():
    report = iktools.bake(HUMANOID, "out.vrm", clip="walk", lock_feet=True)
    assert any("plain GLB" in note for note in report.notes)
