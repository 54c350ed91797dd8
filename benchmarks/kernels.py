"""The rows about poses and rays."""

from collections.abc import Iterator

import numpy as np

from benchmarks import fixtures
from benchmarks.measuring import best_of, in_three
from benchmarks.needs import python_peer, real_rig
from benchmarks.rows import Row, Timing, race
from iktools.api.subjects import open_subject
from iktools.feet.rays import TriangleMesh
from iktools.maths.arrays import Floats

_COUNT = 10_000


def poses() -> Iterator[Row]:
    """A loop at 60 Hz, by the path that every command takes. Both must agree on the last pose."""
    path, clip = real_rig("soldier"), 1
    opened = open_subject(path, clip=f"@{clip}")
    hero = opened.rigged()
    step = 1.0 / 60.0
    times = np.arange(1, _COUNT + 1) * step % hero.layers[0].clip.duration

    def play() -> Floats:
        for stage in opened.playback(times).in_chunks(times):
            world = stage.actor(hero.name).world()
        return world[:, 3, :, -1].T

    seconds, last = best_of(play)

    def three() -> Timing:
        assert hero.character is not None
        skeleton = hero.character.skeleton
        task = {"path": str(path), "clip": clip, "poses": _COUNT, "step": step}
        answer, bones = in_three("pose.js", task), list(skeleton.bones)
        theirs = np.array(answer["last"])[list(skeleton.nodes)]
        np.testing.assert_allclose(last[bones], theirs[bones], atol=1e-4 * np.ptp(theirs))
        return per_pose(answer["seconds"])

    def per_pose(seconds: float) -> Timing:
        return Timing(seconds / _COUNT, f"{round(_COUNT / seconds, -3):,.0f} a second")

    work = "Sampling and forward kinematics of `soldier`, a pose"
    yield race(work, per_pose(seconds), "three.js", three, 3)


def rays() -> Iterator[Row]:
    """Straight down, from anywhere. A hit is right if it is on the surface that was meshed."""
    vertices, triangles = fixtures.hills()
    origins = np.random.default_rng(0).uniform(-0.5, 0.5, (3, _COUNT)) * fixtures.HILLS_WIDTH
    origins[1] = 1.0
    down = np.tile([[0.0], [-1.0], [0.0]], _COUNT)

    def judged(seconds: float, heights: Floats) -> Timing:
        right = np.abs(heights - fixtures.hill_height(origins[0], origins[2])) < 1e-3
        return Timing(seconds, f"{right.mean():.2%} hit", is_right=bool(right.all()))

    def ours() -> Floats:
        hits = TriangleMesh(vertices, triangles).cast(origins, down, np.full(_COUNT, np.inf))
        return 1.0 - hits.distance

    def trimesh() -> Timing:
        library, _ = python_peer("trimesh"), python_peer("rtree")
        corners, faces = vertices.T.copy(), triangles.T.copy()

        def cast() -> Floats:
            mesh = library.Trimesh(corners, faces, process=False, use_embree=False)
            points, hit, _ = mesh.ray.intersects_location(origins.T, down.T, multiple_hits=False)
            heights = np.full(_COUNT, np.inf)
            heights[hit] = points[:, 1]
            return heights

        return judged(*best_of(cast, rounds=2))

    work = "10,000 rays on a million triangles, index included"
    yield race(work, judged(*best_of(ours)), "trimesh with rtree", trimesh, 8)
