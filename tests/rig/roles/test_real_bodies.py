from dataclasses import replace

import numpy as np
import pytest

from iktools.rig.model import Declared
from iktools.rig.roles import find_body
from tests.support.conventions import LIMB_ROLES
from tests.support.faults import Draft
from tests.support.real_rigs import (
    MANIFEST,
    each_real_humanoid,
    each_real_rig,
    expected,
    needs_real_rigs,
    real_rig,
)


def without_vrm(rig):
    return replace(rig, declared=Declared())


def bare(rig):
    return replace(
        without_vrm(rig), skeleton=replace(rig.skeleton, names=("",) * len(rig.skeleton))
    )


def wrong_roles(name, rig):
    nodes = {role: rig.skeleton.nodes[it.joint] for role, it in find_body(rig).roles.items()}
    labels = expected("roles", name)["roles"]
    return {role for role, right in labels.items() if nodes.get(role) not in np.ravel(right)}


@each_real_humanoid
def test_labelled_roles_are_right(name):
    assert wrong_roles(name, real_rig(name)) == set()
    assert wrong_roles(name, without_vrm(real_rig(name))) == set()


@each_real_humanoid
def test_facing_is_right(name):
    sign, axis = MANIFEST[name]["faces"]
    for rig in (real_rig(name), without_vrm(real_rig(name))):
        body = find_body(rig)
        assert body.up[:, 0].tolist() == [0, 1, 0]
        assert body.forward[:, 0].tolist() == [int(sign + "1") * (it == axis) for it in "XYZ"]


@each_real_rig(lambda entry: entry["humanoid"] is False)
def test_other_rigs_get_no_roles(name):
    for rig in (real_rig(name), bare(real_rig(name))):
        body = find_body(rig)
        assert (body.is_humanoid, body.roles) == (False, {})


@needs_real_rigs
def test_limbs_are_found_with_no_names():
    humanoids = [name for name, entry in MANIFEST.items() if entry["humanoid"]]
    wrong = [name for name in humanoids if wrong_roles(name, bare(real_rig(name))) & LIMB_ROLES]
    assert len(wrong) <= 0.05 * len(humanoids), wrong


@needs_real_rigs
@pytest.mark.parametrize("name", ["robot-expressive", "m2m-human"])
def test_the_head_is_told_from_its_end_marker_with_no_names(name):
    assert "head" not in wrong_roles(name, bare(real_rig(name)))


@each_real_humanoid
@pytest.mark.parametrize("role", ["leftforearm", "lefthand", "leftleg", "leftfoot"])
def test_roles_survive_a_collapsed_bone_or_a_detached_foot(name, role):
    draft = Draft(replace(without_vrm(real_rig(name)), clips=[]))
    if role == "leftfoot" and role in draft.roles:
        draft.reparent(role, "hips")
    elif role in draft.roles:
        draft[role]["translation"] *= 0.0
    rig = draft.rig()
    nodes = tuple(real_rig(name).skeleton.nodes[it] for it in rig.skeleton.nodes)
    assert wrong_roles(name, replace(rig, skeleton=replace(rig.skeleton, nodes=nodes))) == set()


@needs_real_rigs
def test_animals_face_their_heads():
    assert find_body(real_rig("fox")).forward[:, 0].tolist() == [0, 0, 1]
    assert find_body(real_rig("elephant")).forward[:, 0].tolist() == [1, 0, 0]
