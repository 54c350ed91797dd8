"""The legs of creatures: made ones, and real ones with and without names, skin and clips."""

import json
from dataclasses import replace

import numpy as np
import pytest

from iktools.formats import load
from iktools.rig.clip import Clip
from iktools.rig.roles import find_body
from iktools.rig.tracks import Track
from tests.support.conventions import moved, nameless, renamed, rig_of, turn
from tests.support.creatures import CREATURES, animal
from tests.support.real_rigs import SHARED, needs_shared

CHANGES = {
    "as it is": lambda bones: bones,
    "nameless": nameless,
    "namespace": lambda bones: renamed(bones, lambda name, at: f"Rig:{name}_0{at}"),
    "small, elsewhere": lambda bones: moved(bones, lambda at: 0.01 * at + (3, 0, -2)),
    "facing x": lambda bones: moved(bones, lambda at: turn("y", 90) @ at),
    "nameless, turned": lambda bones: nameless(moved(bones, lambda at: turn("y", 140) @ at)),
    "z up": lambda bones: moved(bones, lambda at: turn("x", 90) @ at),
}
# The drone is built like a humanoid, a scorpion's pincers rest on the floor, the wasp's legs do
# not, and nothing says which way up a flat body is.
AMBIGUOUS = {"spider, laid flat": ["z up"]} | {
    name: ["nameless", "nameless, turned"] for name in ("drone", "scorpion", "wasp in flight")
}


def names_of(rig, leg):
    return [rig.skeleton.names[it] for it in (*leg.joints, leg.foot) if it is not None]


def holds_one_each(rig, body, nodes):
    held = [{rig.skeleton.nodes[it] for it in leg.joints} & set(nodes) for leg in body.legs]
    return not body.roles and sorted(held, key=sorted) == [{node} for node in sorted(nodes)]


@pytest.mark.parametrize("name", CREATURES)
def test_a_creature_gets_exactly_its_legs(name):
    bones = animal(CREATURES[name])
    marked = [at for at, bone in enumerate(bones) if bone.role]
    rigs = {change: rig_of(apply(bones)) for change, apply in CHANGES.items()}
    wrong = [it for it, rig in rigs.items() if not holds_one_each(rig, find_body(rig), marked)]
    assert wrong == AMBIGUOUS.get(name, [])


@pytest.mark.parametrize(
    ("name", "leg", "bones"),
    [
        ("horse", "leftfrontleg", "Humerus.L Radius.L Cannon.L Pastern.L"),
        ("rigify wolf", "rightbackleg", "DEF-thigh.R DEF-shin.R DEF-foot.R DEF-toe.R"),
        ("robot dog", "leftbackleg", "HL_thigh HL_calf HL_foot"),
        ("tyrannosaur", "leftleg", "BackLeg.L BackLowLeg.L BackAnkle.L BackFoot.L"),
        ("crab", "rightmiddleleg", "Leg2a.R Leg2b.R Leg2c.R"),
        ("spider, laid flat", "leftleg4", "A4L B4L C4L D4L"),
        ("beetle", "rightfrontleg", "Arm1.R Arm2.R"),
        ("tripod", "centreleg", "A B C"),
    ],
)
def test_a_leg_runs_from_its_hip_to_its_foot(name, leg, bones):
    rig = rig_of(animal(CREATURES[name]))
    assert {it.name: names_of(rig, it) for it in find_body(rig).legs}[leg] == bones.split()


@pytest.mark.parametrize("degrees", [0, 90, 180, 230])
def test_legs_keep_their_names_when_the_body_turns(degrees):
    bones = animal(CREATURES["lizard"])
    for variant in (bones, nameless(bones)):
        rig = rig_of(moved(variant, lambda at: turn("y", degrees) @ at))
        body = find_body(rig)
        assert body.forward[:, 0] == pytest.approx(turn("y", degrees)[:, 2], abs=1e-6)
        assert [(it.name, bones[rig.skeleton.nodes[it.joints[0]]].name) for it in body.legs] == [
            ("leftfrontleg", "Arm.L"),
            ("rightfrontleg", "Arm.R"),
            ("leftbackleg", "Thigh.L"),
            ("rightbackleg", "Thigh.R"),
        ]


def test_a_clip_tells_that_raised_limbs_are_legs():
    reared = """> Body:0,40,-20 Chest:0,40,25 Head:0,50,40
        Chest > A*:8,40,25 B*:8,40,45 C*:8,40,65
        Body > D*:8,40,-20 E*:8,20,-16 F*:8,0,-20"""
    rig = rig_of(animal(reared))
    down = np.array([[np.sqrt(0.5), 0.0, 0.0, np.sqrt(0.5)]])
    arms = [rig.skeleton.names.index(it) for it in ("AL", "AR")]
    tracks = [Track(it, "rotation", "LINEAR", np.zeros(1), down) for it in arms]
    walking = replace(rig, clips=[Clip("walk", 0, 1.0, rig.skeleton.rest, lambda: tracks)])
    assert len(find_body(rig).legs) == 2
    assert ["clips" in leg.reason for leg in find_body(walking).legs] == [True, True, False, False]


@needs_shared("creatures")
def test_real_creatures_get_exactly_their_legs():
    wrong = []
    for file, names in json.loads((SHARED / "creatures/legs.json").read_text()).items():
        rig = load(SHARED / file)
        nodes = [rig.skeleton.nodes[rig.skeleton.names.index(name)] for name in names]
        bare = replace(rig, skeleton=replace(rig.skeleton, names=("",) * len(rig.skeleton)))
        variants = [rig, bare, *(replace(it, clips=(), read_meshes=tuple) for it in (rig, bare))]
        wrong += [
            (file, at)
            for at, it in enumerate(variants)
            if not holds_one_each(it, find_body(it), nodes)
        ]
    assert wrong == []
