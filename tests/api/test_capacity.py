"""Past a limit, a refusal before anything is allocated. Below it, no recursion."""

import json
import re
import tracemalloc
from pathlib import Path

import pytest

from iktools import capacity
from tests.support.cli import iktools, refusal
from tests.support.gltf import GltfBuilder

ROOT = Path(__file__).parents[2]
REACH = ROOT / "sample_rigs" / "ik_reach.json"


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_docs_list_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| ([a-z][^|]+) \| ([\d,]+) \|", page, re.MULTILINE))
    limits = [each for each in vars(capacity).values() if isinstance(each, capacity.Capacity)]
    assert listed == {limit.what: f"{limit.most:,}" for limit in limits}
    assert f"{capacity.LARGEST_NUMBER:g}" in page
    assert f"{capacity.LARGEST_PRODUCT:g}" in page


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with (path := tmp_path / "huge.glb").open("wb") as file:
        file.truncate(capacity.MODEL_BYTES.most + 1)
    assert "bytes in a model file; the limit is" in refusal("bones", path)
    assert peak_bytes(lambda: refusal("bones", path)) < 1e6


def test_an_accessor_over_the_limit_is_not_allocated(tmp_path):
    gltf = GltfBuilder()
    gltf.clip("a", (gltf.node("a"), "scale", [0], [(1, 1, 1)]))
    gltf.json["accessors"][1] = {"componentType": 5126, "type": "SCALAR", "count": 10**10}
    path = gltf.save(tmp_path / "a.glb")
    assert "accessors[1]: 10,000,000,000 numbers in one accessor" in refusal("bones", path)


def hanging_entities(count):
    return [{"name": "0"}, *({"name": f"{n + 1}", "parent": f"{n}"} for n in range(count))]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: {"asset": {}, "nodes": [{}] * 100_001}, "100,001 nodes; the limit is 100,000"),
        (lambda: {"entities": [{"name": "a"}] * 10_001}, "entities: takes at most 10000"),
        (lambda: {"entities": hanging_entities(65)}, "hang on or follow one another"),
        (lambda: {"entities": json.loads("[" * 101 + "]" * 101)}, "levels of nesting"),
        (lambda: {"entities": [], "duration": 1e9}, "frames; the limit is 1,000,000"),
    ],
    ids=["nodes", "entities", "parents", "nesting", "frames"],
)
def test_a_count_over_its_limit_is_refused(make, cause, tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(make()))
    assert cause in refusal("state", path, "--sweep")


def test_scales_may_not_multiply_past_all_reason(tmp_path):
    gltf = GltfBuilder()
    nodes = gltf.chain({f"b{n}": (0, 1, 0) for n in range(40)})
    gltf.clip("swell", *((node, "scale", [0], [(1e11, 1e11, 1e11)]) for node in nodes))
    rig = gltf.save(tmp_path / "rig.glb")
    assert "scales of its animation multiply" in refusal("bones", rig, "--clip", "swell")

    parents = [entity | {"scale": 1e12} for entity in hanging_entities(30)]
    scene = {"entities": [*parents, {"name": "rig", "model": "rig.glb", "parent": "30"}]}
    (path := tmp_path / "a.json").write_text(json.dumps(scene))
    assert "scales of its parents multiply" in refusal("bones", path)


def test_a_rope_of_5000_bones_needs_no_recursion(tmp_path):
    gltf = GltfBuilder()
    gltf.skin(gltf.chain({f"b{n}": (0, 0.01, 0) for n in range(5000)}))
    rope = gltf.save(tmp_path / "rope.glb")
    assert iktools("bones", rope).out.splitlines()[-1].split()[:2] == ["b4999", "@4999"]
    report = iktools("reach", rope, "b0..b4999", "99,0,0", "--json").json
    assert (report["reachWorld"], report["code"]) == (pytest.approx(49.99), "outOfReach")


def test_a_long_sweep_keeps_its_figures_and_not_its_poses():
    def sweep_to(seconds):
        return peak_bytes(lambda: iktools("state", REACH, "--sweep", "--to", seconds))

    sweep_to(1)  # so that imports are not counted
    one_pose = 27 * 10 * 8
    assert (sweep_to(1200) - sweep_to(600)) / (600 * 30) < one_pose / 3
