from dataclasses import replace

import numpy as np
import pytest

from iktools.diagnose.clip_rules import CLIP_RULES, ClipSettings
from iktools.errors import InputError
from iktools.maths import quaternions
from iktools.rig import motion
from iktools.rig.character import Character
from tests.support.faults import (
    AHEAD,
    LEFT,
    UP,
    Draft,
    check_clips,
    sample_walker,
    tiny_body,
    turn_of,
)
from tests.support.real_rigs import (
    MANIFEST,
    REAL_WALKS,
    each_real_walk,
    needs_real_rigs,
    real_rig,
)

SECOND = np.linspace(0.0, 1.0, 31)
HUMP = np.sin(np.pi * SECOND)


def check(draft, **settings):
    character = draft.character()
    return check_clips(character, [(it, ClipSettings(**settings)) for it in character.rig.clips])


def rules(draft, **settings):
    return {finding.rule for finding in check(draft, **settings)}


def walker(name):
    return Draft(real_rig(name)).keep(REAL_WALKS[name])


def phases(draft):
    """The only clip's name, its key times, and those as 0 to 1."""
    clip = draft.clips[0][0]
    times = draft.key_times(clip)
    return clip, times, (times - times[0]) / np.ptp(times)


def leg_length(draft):
    points = [draft.world("left" + part)[:, 3] for part in ("upleg", "leg", "foot")]
    return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()


def wobble(draft):
    clip, times, phase = phases(draft)
    sway = 0.12 * leg_length(draft) * np.sin(8 * np.pi * phase)
    draft.key_shifts(clip, "hips", times, draft.left * sway)


def sink(draft):
    clip, times, _ = phases(draft)
    draft.key_shifts(clip, "hips", times, -0.3 * leg_length(draft) * UP * np.ones(len(times)))


def reverse_knee(draft):
    clip, times, _ = phases(draft)
    rest, keys = draft["leftleg"]["rotation"], draft.sample(clip, "leftleg", "rotation", times)
    mirrored = quaternions.multiply(rest, quaternions.relative(keys, rest))
    draft.key(clip, "leftleg", "rotation", times, mirrored)
    draft.key_turns(clip, "leftleg", draft.left, times, np.full(len(times), -25.0))


def spike(draft):
    clip, times, _ = phases(draft)
    draft.key_turns(clip, "rightarm", AHEAD, times, 50.0 * (np.arange(len(times)) == 7))


def open_loop(draft):
    clip, times, phase = phases(draft)
    draft.key_turns(clip, "head", UP, times, 30.0 * phase)


def stretch(draft):
    clip, times, phase = phases(draft)
    places = draft["leftforearm"]["translation"] * (1.0 + 0.2 * np.sin(np.pi * phase))
    draft.key(clip, "leftforearm", "translation", times, places)


def hover(draft):
    clip, times, _ = phases(draft)
    draft.key_shifts(clip, "hips", times, 0.3 * leg_length(draft) * UP * np.ones(len(times)))


def wring(draft):
    clip, times, phase = phases(draft)
    shin = draft.world("leftfoot")[:, 3] - draft.world("leftleg")[:, 3]
    draft.key_turns(clip, "leftfoot", shin, times, 170.0 * np.sin(np.pi * phase))


def tremble(draft, degrees=1.0):
    clip, times, _ = phases(draft)
    noise = np.random.default_rng(0).normal(0.0, degrees / np.sqrt(3), (4, 3, len(times)))
    for bone, angles in zip(("spine", "head", "leftarm", "rightforearm"), noise, strict=True):
        for axis, about_axis in zip((LEFT, UP, AHEAD), angles, strict=True):
            draft.key_turns(clip, bone, axis, times, about_axis)


def face_aside(draft, degrees=90.0, travel=2.0):
    clip, times, phase = phases(draft)
    draft.key_turns(clip, "hips", UP, times, np.full(len(times), degrees))
    draft.key_shifts(clip, "hips", times, travel * leg_length(draft) * draft.left * phase)


def start_late(draft):
    """Squeezed into the last four fifths, so that it lasts as long."""
    tracks = draft.clips[0][1]
    end = max(track.times[-1] for track in tracks)
    tracks[:] = [replace(it, times=0.2 * end + 0.8 * it.times) for it in tracks]


def flip_sign(draft):
    clip, times, _ = phases(draft)
    keys = quaternions.unroll(draft.sample(clip, "head", "rotation", times))
    draft.key(clip, "head", "rotation", times, keys * np.where(np.arange(len(times)) < 7, 1, -1))


FAULTS = {
    "foot-slide": wobble,
    "foot-penetration": sink,
    "foot-float": hover,
    "hyperextension": reverse_knee,
    "joint-twist": wring,
    "rotation-pop": spike,
    "jitter": tremble,
    "loop-seam": open_loop,
    "bone-stretch": stretch,
    "root-heading": face_aside,
    "late-start": start_late,
    "sign-flip": flip_sign,
}


def test_every_rule_has_a_fixture():
    elsewhere = {"self-penetration", "rest-pose-mismatch"}
    assert {rule.name for rule in CLIP_RULES} == {*FAULTS, *elsewhere}


@pytest.mark.parametrize("scale", [1, 100, 0.01])
@pytest.mark.parametrize("rule", [None, *FAULTS])
def test_a_fault_is_found_at_any_size_and_its_twin_is_silent(rule, scale):
    draft = sample_walker()
    if rule:
        FAULTS[rule](draft)
    findings = check(draft.wrap(turn_of(UP, 130), [scale] * 3), loops=True)
    assert rule in {it.rule for it in findings} if rule else not findings
    for finding in findings:
        assert finding.measured > finding.limit
        assert 0.0 <= finding.from_ <= finding.to <= 1.0
        assert finding.clip == "walk"
        assert None not in (finding.bone, finding.node, finding.unit, finding.frame)
        assert finding.from_ <= finding.time <= finding.to


@each_real_walk
@pytest.mark.parametrize("rule", FAULTS)
def test_a_fault_is_found_in_a_real_walk(name, rule):
    draft = walker(name)
    before = [it for it in check(draft, loops=True) if it.rule == rule and it.severity != "note"]
    FAULTS[rule](draft)
    assert before == []
    assert rule in rules(draft, loops=True)


@pytest.mark.parametrize("rule", [it for it in FAULTS if it != "sign-flip"])
def test_thresholds_can_be_overridden(rule):
    FAULTS[rule](draft := sample_walker())
    wide = {rule: {"limit": 200.0, "unplaced": 1.0}}
    assert rule not in rules(draft, loops=True, thresholds=wide)


@needs_real_rigs
def test_few_real_clips_get_a_warning():
    clips = warned = 0
    for rig in map(real_rig, MANIFEST):
        findings = check_clips(Character(rig), [(clip, ClipSettings()) for clip in rig.clips])
        clips += len(rig.clips)
        warned += len({it.clip for it in findings if it.severity != "note"})
    assert warned <= 0.15 * clips


def test_the_config_says_what_is_locomotion():
    wobble(walk := sample_walker())
    assert "foot-slide" not in rules(walk, locomotion=False)
    glide = tiny_body()
    glide.key_shifts("glide", "hips", SECOND, AHEAD * SECOND)
    assert rules(glide) == set()
    slides = check(glide, locomotion=True)
    assert [it.measured for it in slides] == pytest.approx([1.0 / 0.902] * 2, abs=0.01)


@pytest.mark.parametrize(("degrees", "found"), [(60, False), (-12, False), (-30, True)])
def test_a_knee_is_judged_by_the_facing_not_by_its_only_clip(degrees, found):
    draft = tiny_body()
    draft.key_turns("kick", "leftleg", LEFT, SECOND, degrees * HUMP)
    findings = check(draft, locomotion=False)
    assert [it.bone for it in findings] == ["LeftLeg"] * found
    for finding in findings:
        assert finding.measured == pytest.approx(30 - 7.6, abs=0.1)
        assert (finding.from_, finding.to) == pytest.approx((7 / 30, 23 / 30), abs=0.04)


@pytest.mark.parametrize(
    ("axis", "degrees", "found"), [(UP, -90, False), (UP, 40, True), (AHEAD, 90, False)]
)
def test_an_elbow(axis, degrees, found):
    draft = tiny_body()
    draft.key_turns("wave", "leftforearm", axis, SECOND, degrees * HUMP)
    assert rules(draft) == ({"hyperextension"} if found else set())


@pytest.mark.parametrize(("bone", "found"), [("leftupleg", True), ("hips", False)])
def test_a_knee_points_backwards_if_its_thigh_rolls_round_but_not_if_the_body_does(bone, found):
    draft = tiny_body()
    draft.key_turns("twirl", "leftleg", LEFT, SECOND, 40 * HUMP)
    draft.key_turns("twirl", bone, UP, SECOND, 180 * HUMP)
    assert ("hyperextension" in rules(draft)) == found


def test_a_mirrored_walk_is_healthy():
    assert rules(sample_walker().wrap(scale=(-1, 1, 1))) == set()


@pytest.mark.parametrize("rate", [24, 30, 60, 120])
@pytest.mark.parametrize("key", [5, 6, 7])
def test_a_spike_of_one_key_is_found_at_any_rate(rate, key):
    draft, times = tiny_body(), np.arange(rate + 1) / rate
    draft.key_turns("idle", "leftarm", AHEAD, times, 30.0 * (np.arange(rate + 1) == key))
    draft.key_turns("idle", "rightarm", AHEAD, np.linspace(0, 1, 200), np.zeros(200))
    (pop,) = check(draft)
    assert (pop.rule, pop.bone) == ("rotation-pop", "LeftArm")
    assert (pop.measured, pop.from_) == pytest.approx((30.0, key / rate), abs=1e-3)


@pytest.mark.parametrize(
    ("times", "degrees", "interpolation", "found"),
    [
        (SECOND, 90.0 * (SECOND > 0.5), "LINEAR", True),
        (SECOND, 90.0 * (SECOND > 0.0), "LINEAR", True),
        ([0, 0.5, 1], [0, 90, 90], "STEP", True),
        ([0, 0.5, 1], [0, 90, 0], "LINEAR", False),
        (SECOND[:6], [0, 0, 30, 110, 140, 140], "LINEAR", False),
        (np.arange(17) / 120, np.interp(np.arange(17), [4, 8, 12], [0, 40, 0]), "LINEAR", True),
    ],
)
def test_jumps_and_fast_motion(times, degrees, interpolation, found):
    draft = tiny_body()
    draft.key_turns("swing", "leftarm", AHEAD, times, degrees, interpolation)
    assert [it.rule for it in check(draft)] == ["rotation-pop"] * found


def test_a_flipped_quaternion_sign_is_no_pop():
    draft = tiny_body()
    draft.key("idle", "leftarm", "rotation", SECOND, quaternions.IDENTITY * (-1.0) ** np.arange(31))
    assert rules(draft, loops=True) == {"sign-flip"}


def test_a_seam_needs_a_declared_loop():
    open_loop(draft := sample_walker())
    assert rules(draft) == set()
    (seam,) = check(draft, loops=True)
    assert (seam.bone, seam.measured) == (draft["head"]["name"], pytest.approx(30.0, abs=0.1))


@pytest.mark.parametrize(("direction", "found"), [(AHEAD, False), (UP, True)])
def test_root_motion_is_no_seam_but_a_rise_is(direction, found):
    draft = sample_walker()
    clip, times, _ = phases(draft)
    draft.key_shifts(clip, "hips", times, direction * 1.2 * times)
    assert rules(draft, loops=True) == ({"loop-seam"} if found else set())


def test_a_loop_may_leave_out_its_repeated_frame():
    draft = tiny_body()
    draft.key_turns("swing", "leftarm", AHEAD, SECOND[:-1], 50 * np.sin(2 * np.pi * SECOND[:-1]))
    assert rules(draft, loops=True) == set()


@pytest.mark.parametrize(
    ("bones", "found"), [((), True), (("hips",), False), (("leftupleg", "rightupleg"), False)]
)
def test_lying_and_sitting_may_go_under_the_floor(bones, found):
    draft = tiny_body()
    draft.key_shifts("down", "hips", SECOND, -1.2 * UP * HUMP)
    for bone in bones:
        draft.key_turns("down", bone, LEFT, SECOND, -80 * HUMP)
    assert ("foot-penetration" in rules(draft)) == found


def test_frames_merge_into_a_few_ranges():
    draft, times = tiny_body(), np.arange(1801) / 30
    draft.key_turns("long", "leftleg", LEFT, times, -30 * np.sin(np.pi * times) ** 2)
    findings = check(draft, locomotion=False)
    assert 1 < len(findings) <= 8
    assert (findings[0].from_, findings[-1].to) == pytest.approx((0.3, 59.7), abs=0.04)


def test_chunks_do_not_change_the_findings(monkeypatch):
    draft = sample_walker()
    for plant in FAULTS.values():
        plant(draft)
    whole = [(it.rule, it.from_, it.to, round(it.measured, 6)) for it in check(draft)]
    monkeypatch.setattr(motion, "_JOINT_FRAMES_AT_ONCE", 20)
    assert [(it.rule, it.from_, it.to, round(it.measured, 6)) for it in check(draft)] == whole


@pytest.mark.parametrize("keys", [0, 1, 2])
def test_the_shortest_clips(keys):
    draft = tiny_body()
    draft.tracks("pose")
    if keys:
        draft.key_turns("pose", "leftleg", LEFT, SECOND[:keys], [20] * keys)
    assert rules(draft, loops=True, locomotion=True) == set()


def test_a_body_that_a_clip_scales_away_is_only_squashed():
    draft = tiny_body()
    draft.key("vanish", "hips", "scale", [0, 1], np.zeros((3, 2)))
    assert rules(draft, loops=True, locomotion=True) == {"bone-stretch"}


def test_an_absurd_duration_is_refused():
    draft = tiny_body()
    draft.key_turns("aeon", "leftleg", LEFT, [0, 1e9], [0, 20])
    with pytest.raises(InputError, match=r'clip "aeon": .* frames'):
        check(draft)


def test_a_clip_that_never_comes_near_the_floor_is_not_judged_by_it():
    draft = tiny_body()
    draft.key_shifts("tread water", "hips", SECOND, -(1.2 + 0.1 * HUMP) * UP)
    assert rules(draft) == set()
