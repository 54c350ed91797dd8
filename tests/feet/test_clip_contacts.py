import numpy as np
import pytest

from iktools.feet.clip_contacts import find_contacts, track_feet
from iktools.formats import load
from iktools.maths import transforms, vectors
from iktools.rig.kinematics import world_transforms
from tests.support.creatures import lunge
from tests.support.faults import AHEAD, LEFT, UP, Draft, sample_walker, tiny_body, turn_of
from tests.support.real_rigs import REAL_WALKS, SAMPLES, each_real_rig, real_rig

TIMES = np.linspace(0.0, 1.0, 61)


def measure_planting(character, pose, times, **options):
    tracks = track_feet(character.legs, world_transforms(character.skeleton, pose))
    return find_contacts(tracks, times, character, **options)


def planting_of(draft, times=TIMES):
    character = draft.character()
    return measure_planting(character, character.rig.clips[0].sample(times), times)


def shifted_walk(shifts):
    draft = sample_walker()
    draft.key_shifts("walk", "hips", TIMES, shifts)
    return draft


@pytest.mark.parametrize("fps", [24, 30, 60])
def test_a_walk_in_place_implies_its_ground_speed(fps):
    contacts = planting_of(sample_walker(), np.linspace(0.0, 1.0, fps + 1))
    assert contacts.is_locomotion and contacts.in_place and contacts.is_cycle
    assert contacts.ground_velocity[:, 0] == pytest.approx((0.0, 0.0, -1.2), abs=0.05)
    assert contacts.planted.mean(axis=1) == pytest.approx([0.65, 0.65], abs=0.05)
    assert contacts.slide < 0.025 * contacts.leg_length


def test_a_contact_runs_on_across_the_seam_of_a_cycle():
    left, right = planting_of(sample_walker()).footfalls
    assert (left.foot, right.foot) == (0, 1)
    assert right.frames[0] > right.frames[-1]
    assert left.slide == pytest.approx(right.slide, abs=5e-3)


@pytest.mark.parametrize("speed", [1.2, 1.4, 1.6])
def test_a_travelling_walk_slides_by_what_its_speed_is_off(speed):
    contacts = planting_of(shifted_walk(AHEAD * speed * TIMES))
    assert contacts.is_locomotion and not contacts.in_place
    assert not contacts.ground_velocity.any()
    assert contacts.slide == pytest.approx(abs(speed - 1.2) * 0.62, abs=0.035)


def test_sliding_does_not_change_which_frames_are_planted():
    contacts = planting_of(shifted_walk(LEFT * 0.05 * np.sin(8 * np.pi * TIMES)))
    assert (contacts.planted == planting_of(sample_walker()).planted).all()
    assert contacts.slide == pytest.approx(0.1, abs=0.02)


def test_taking_off_the_drift_pins_the_feet():
    draft = shifted_walk(AHEAD * 1.2 * TIMES + LEFT * 0.3 * TIMES)
    character, contacts = draft.character(), planting_of(draft)
    world = world_transforms(character.skeleton, character.rig.clips[0].sample(TIMES))
    pinned = track_feet(character.legs, world).markers - contacts.drift[:, None]
    speeds = vectors.length(np.diff(pinned[::2])).min(axis=0)
    for contact in contacts.footfalls:
        inner = contact.frames[1:-2]  # without touching down and lifting off
        assert speeds[contact.foot, inner[inner < len(TIMES) - 1]].max() < 1e-9
    assert not contacts.drift[:, ~contacts.planted].any()


def test_holding_still_before_the_first_key_is_no_slide():
    contacts = planting_of(sample_walker(), np.arange(-6, 61) / 60)
    assert contacts.slide < 0.025 * contacts.leg_length


def test_a_body_with_another_up():
    contacts = planting_of(sample_walker().wrap(turn_of(LEFT, 90)))
    assert contacts.is_locomotion
    assert contacts.ground_velocity[:, 0] == pytest.approx((0.0, 1.2, 0.0), abs=0.05)


def test_swaying_on_the_spot_is_no_locomotion_and_keeps_both_feet_down():
    draft = tiny_body()
    draft.key_turns("sway", "hips", UP, TIMES, 30 * np.sin(2 * np.pi * TIMES))
    contacts = planting_of(draft)
    assert not contacts.is_locomotion
    assert contacts.planted.all()
    assert not contacts.ground_velocity.any()


def test_half_a_stride_has_a_moving_ground_if_it_is_declared_as_locomotion():
    character, times = sample_walker().character(), TIMES[10:26]
    pose = character.rig.clips[0].sample(times)
    assert not measure_planting(character, pose, times).is_locomotion
    declared = measure_planting(character, pose, times, locomotion=True)
    assert declared.is_locomotion
    assert declared.ground_velocity[2, 0] < -0.5


@each_real_rig(lambda entry: entry["name"] in ("soldier", "vincent"))  # the metres suit these
@pytest.mark.parametrize(
    ("travels", "added", "slides"),
    [
        (False, lambda t: 0.0 * LEFT * t, False),
        (True, lambda t: 0.0 * LEFT * t, False),
        (True, lambda t: 0.2 * LEFT * t, True),
        (True, lambda t: 0.25 * AHEAD * t, True),
        (True, lambda t: -0.25 * AHEAD * t, True),
        (False, lambda t: 0.15 * LEFT * t, True),
        (False, lambda t: 0.05 * LEFT * np.sin(2 * np.pi * t), True),
        (False, lambda t: 0.06 * AHEAD * np.sin(4 * np.pi * t), True),
    ],
)
def test_sliding_added_to_a_real_walk(name, travels, added, slides):
    clip = REAL_WALKS[name]
    draft = Draft(real_rig(name)).keep(clip)
    times = draft.key_times(clip)
    travel = -planting_of(draft, times).ground_velocity * times * travels
    draft.key_shifts(clip, "hips", times, travel + added(times / times[-1]))
    contacts = planting_of(draft, times)
    assert contacts.is_locomotion
    assert (contacts.slide > 0.05 * contacts.leg_length) == slides


def test_a_lunge_is_no_gait_and_no_ground_passes():
    contacts = planting_of(lunge(), np.linspace(0.0, 2.0, 121))
    assert contacts.kind == "other"
    assert not contacts.ground_velocity.any()


@pytest.mark.parametrize(
    ("heights", "kind", "share_down"),
    [
        (0.0 * TIMES, "standing", 1.0),
        (0.0 * TIMES + 0.4, "standing", 1.0),  # it hovers, on a floor of its own
        (0.5 * np.maximum(np.sin(2 * np.pi * TIMES), 0.0), "airborne", 0.5),
        (0.5 + 0.05 * np.sin(2 * np.pi * TIMES), "airborne", 0.0),
    ],
)
def test_the_kind_of_a_clip_that_takes_no_step(heights, kind, share_down):
    draft = tiny_body()
    draft.key_shifts("clip", "hips", TIMES, UP * heights)
    contacts = planting_of(draft)
    assert contacts.kind == kind
    assert contacts.planted.mean() == pytest.approx(share_down, abs=0.03)


def test_four_legs_show_one_ground():
    draft = Draft(load(SAMPLES / "fox.glb")).keep("walk")
    contacts = planting_of(draft, draft.key_times("walk"))
    assert contacts.is_locomotion and contacts.in_place
    assert vectors.unit(contacts.ground_velocity)[:, 0] == pytest.approx((0, 0, -1), abs=0.01)
    assert [it.foot for it in contacts.footfalls] == [0, 1, 2, 3]
    assert contacts.slide < 0.05 * contacts.leg_length


def test_every_step_is_found_on_a_floor_that_tilts():
    character, times = sample_walker().character(), np.linspace(0.0, 5.0, 151)
    placement = np.repeat(transforms.IDENTITY, len(times), axis=-1)
    placement[:, 3] = (1.2 * AHEAD + 0.01 * UP) * times
    pose = character.rig.clips[0].sample(times % 1.0)
    tracks = track_feet(character.legs, world_transforms(character.skeleton, pose, placement))
    contacts = find_contacts(tracks, times, character)
    assert contacts.planted.mean(axis=1) == pytest.approx([0.65, 0.65], abs=0.08)


def test_a_hop_in_place_has_a_moving_ground_if_it_is_declared_as_locomotion():
    draft = tiny_body()
    back = np.interp(TIMES, (0.0, 0.5, 1.0), (0.0, -0.4, 0.0))
    rise = 0.3 * np.maximum(-np.sin(2 * np.pi * TIMES), 0.0)
    draft.key_shifts("hop", "hips", TIMES, AHEAD * back + UP * rise)
    character = draft.character()
    pose = character.rig.clips[0].sample(TIMES)
    assert measure_planting(character, pose, TIMES).kind == "airborne"
    declared = measure_planting(character, pose, TIMES, locomotion=True)
    assert declared.ground_velocity[:, 0] == pytest.approx((0.0, 0.0, -0.8), abs=0.02)
