import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools import capacity
from iktools.errors import InputError
from tests.support.gltf import GltfBuilder


def sliding(times=(1, 3), xs=(2, 6), interpolation="LINEAR"):
    gltf = GltfBuilder()
    track = (gltf.node(), "translation", times, [(x, 0, 0) for x in xs])
    gltf.clip("slide", track, interpolation=interpolation)
    return gltf


def sampled(gltf):
    return gltf.rig().clips[0].sample(np.array([0.0, 2.0, 9.0]))


@pytest.mark.parametrize(
    ("interpolation", "xs", "middle"),
    [("STEP", (2, 6), 2), ("LINEAR", (2, 6), 4), ("CUBICSPLINE", (99, 2, 3, 1, 6, 99), 4.5)],
)
def test_each_interpolation_holds_outside_its_keys(interpolation, xs, middle):
    gltf = sliding(xs=xs, interpolation=interpolation)
    assert gltf.rig().clips[0].duration == 3
    assert_allclose(sampled(gltf).translation[0, 0], [2, middle, 6])


def test_rotations_may_be_normalized_integers():
    gltf = GltfBuilder()
    keys = gltf.accessor([(0, 0, 0, 127), (0, 127, 0, 0)], "i1", normalized=True)
    gltf.clip("turn", (gltf.node(), "rotation", [0, 4], keys))
    assert_allclose(sampled(gltf).rotation[:, 0, 1], [0, 0.5**0.5, 0, 0.5**0.5])


def pointer(text):
    return {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": text}}}


@pytest.mark.parametrize(
    ("target", "middle"),
    [
        (pointer("/nodes/0/translation"), 4),
        (pointer("/materials/0/emissiveFactor"), 0),
        ({"node": 0, "path": "weights"}, 0),
        ({"path": "translation"}, 0),
    ],
)
def test_only_channels_that_move_a_node_count(target, middle):
    gltf = sliding()
    gltf.json["animations"][0]["channels"][0]["target"] = target
    assert sampled(gltf).translation[0, 0, 1] == middle


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"times": (3, 1)}, "go backwards"),
        ({"times": (0, np.inf)}, "infinity"),
        ({"xs": (0, np.nan)}, "NaN"),
        ({"xs": (1, 2, 3)}, "has 3 values, but its keys need 2"),
        ({"interpolation": "BEZIER"}, "not STEP, LINEAR or CUBICSPLINE"),
    ],
)
def test_bad_tracks_are_refused(fault, message):
    with pytest.raises(InputError, match=f"model.glb: .*{message}"):
        sampled(sliding(**fault))


def test_too_many_keys_are_refused_before_they_are_read():
    gltf = sliding()
    gltf.json["accessors"][1] |= {"bufferView": None, "count": capacity.CLIP_KEYS.most + 1}
    with pytest.raises(InputError, match="keys in one clip; the limit is"):
        gltf.rig()
