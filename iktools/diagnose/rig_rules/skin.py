"""Rules on how the mesh is bound to the skeleton."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold
from iktools.diagnose.rig_rules.placed import PlacedRig
from iktools.errors import quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints, clamp, quantile
from iktools.rig.kinematics import world_transforms
from iktools.rig.model import Rig
from iktools.rig.skin import Mesh, posed_vertices, shares_of

_LEAST_VERTICES, _LEAST_BONES = 8, 4
_FAR_LINKS, _SKIPPED_BONES = 3, 4
_MUCH_NEARER = 3.0
_FINGER_LINKS = 6  # from a fingertip up to the hand
_UNWEIGHTED = "neutral_bone"  # Blender's exporter gives it every vertex that has no weight
_ENGINE_SLOTS = 4
_POSES_A_CLIP, _MOST_POSED_VERTICES = 32, 3_000_000

BIND_MISMATCH = Rule(
    "bind-mismatch",
    "rig",
    "warning",
    summary="The skin's bind matrices do not put the mesh on its bones.",
    explanation="Each bone then swings its flesh about a point outside it, so limbs shear apart "
    "and a hand is not where its bone is. Each bone's vertices are boxed in its own space, and "
    "the median gap from box to bone is judged. A rest pose that merely differs from the bind "
    "pose leaves no gap.",
    fix="In Blender, apply the transforms of both the armature and the mesh (Object > Apply > All "
    "Transforms), and export again. If a converter made this file, export from the source.",
    thresholds={
        "limit": Threshold(0.02, "ratio", "the median gap, over the skeleton's size"),
        "single": Threshold(0.12, "ratio", "the gap of one bone that was bound off its parent"),
    },
)


def misbound_skin(placed: PlacedRig) -> Iterator[Finding]:
    rig, limit = placed.skinned, BIND_MISMATCH.threshold(placed.thresholds)
    gaps = _gaps(rig)
    size = float(np.ptp(rig.rest_world[:, 3, list(gaps), 0], axis=1).max()) if gaps else 0.0
    if len(gaps) < _LEAST_BONES or size == 0.0:
        return
    measured, worst = quantile(np.array(list(gaps.values()))), max(gaps, key=gaps.__getitem__)
    off = sum(gap > limit * size for gap in gaps.values())
    words = (
        f"At rest the mesh is off {off} of its {len(gaps)} bones. The vertices of "
        f"{placed.name(worst)} are the furthest from their place, by"
    )
    if measured <= limit * size:
        limit = BIND_MISMATCH.threshold(placed.thresholds, "single")
        torn = (
            it for it in gaps if gaps[it] > limit * size and _bind_offset(rig, it) > limit * size
        )
        if (first := next(torn, None)) is None:
            return
        measured, worst = gaps[first], first
        words = f"The bind matrix of {placed.name(worst)} puts its vertices off their place, by"
    yield BIND_MISMATCH.finding(
        f"{words} {_displacement(rig, worst):.3g} m.",
        measured=measured / size,
        limit=limit,
        unit="ratio",
        **placed.at(worst),
    )


def _bind_offset(rig: Rig, joint: int) -> float:
    """How far a bone is from its bind position on its parent. Rotations do not affect this."""
    parent = rig.skeleton.parents[joint]
    if not (binds := rig.skin.inverse_binds(parent, joint)).size:
        return 0.0
    bound = transforms.apply_to_point(binds[:, :, :1], transforms.inverse(binds[:, :, 1:])[:, 3])
    place = transforms.apply_to_point(rig.rest_world[:, :, parent], bound)
    return float(vectors.length(place - rig.rest_world[:, 3, joint])[0])


def _gaps(rig: Rig) -> dict[int, float]:
    """For each bone, the distance from its vertices' bounding box to its own segments."""
    gaps, skeleton = {}, rig.skeleton
    scales = transforms.mean_scale(rig.rest_world)[:, 0]
    counts = np.bincount(rig.skin.flesh.joints)
    for joint in np.flatnonzero(counts >= _LEAST_VERTICES).tolist():
        flesh, ends = rig.skin.flesh.of(joint), list(skeleton.children[joint])
        ends_at = np.hstack((vectors.ZERO, skeleton.rest.translation[:, ends, 0]))
        points = (ends_at[..., None] * np.linspace(0.0, 1.0, 9)).reshape(3, -1)
        inside = clamp(points, flesh.min(axis=1, keepdims=True), flesh.max(axis=1, keepdims=True))
        gaps[joint] = float(vectors.length(points - inside).min() * scales[joint])
    return gaps


def _displacement(rig: Rig, joint: int) -> float:
    """The distance from the middle of a bone's vertices to the middle of the bone."""
    flesh, ends = rig.skin.flesh.of(joint), list(rig.skeleton.children[joint])
    middle = 0.5 * rig.skeleton.rest.translation[:, ends, 0].sum(axis=1) / max(len(ends), 1)
    offset = 0.5 * (flesh.min(axis=1) + flesh.max(axis=1)) - middle
    return float(vectors.length(transforms.apply_to_vector(rig.rest_world[:, :, joint, 0], offset)))


STRAY_VERTICES = Rule(
    "stray-vertices",
    "rig",
    "warning",
    summary="Part of the mesh follows a bone that is far from it, or no bone at all.",
    explanation="It stays behind when the limb moves, and the skin stretches into spikes. A "
    "stray has over a quarter of its weight on a far bone, while the skin that it is joined to "
    "follows a much nearer one in another part of the skeleton. Blender gives vertices with no "
    'weight to a "neutral_bone".',
    fix="In Blender's Weight Paint mode, take these vertices out of that bone's group and give "
    "them to the bone beside them. Select > Select All by Trait > Ungrouped Vertices finds those "
    "with no weight.",
    thresholds={
        "limit": Threshold(
            0.25, "ratio", "its weight times the way to its bone, over the mesh's size"
        )
    },
)


def stray_vertices(placed: PlacedRig) -> Iterator[Finding]:
    rig, limit = placed.skinned, STRAY_VERTICES.threshold(placed.thresholds)
    rest, flesh = rig.skin.posed(rig.rest_world), rig.skin.flesh
    size = float(np.ptp(rest, axis=1).max()) + TINY
    for bone in np.flatnonzero(np.bincount(flesh.joints)).tolist():
        unweighted = _is_unweighted(rig, bone)
        pairs, homes = _strays(rig, bone, rest, -np.inf if unweighted else limit * size)
        if not pairs.size:
            continue
        if not unweighted and any(misbound_skin(placed)):
            raise NotJudged("the mesh is not on its bones")
        points, shares, home = (
            rest[:, flesh.vertices[pairs]],
            flesh.shares[pairs],
            _home(placed, homes),
        )
        left, clip, time = _worst_in_clips(rig, len(pairs), _lag(rig, points, bone, homes, shares))
        count = f"{len(pairs):,} vertices" if len(pairs) > 1 else "A vertex"
        name = placed.name(bone)
        cause = f"with no weight, left on {name}," if unweighted else f"weighted to {name}"
        effect = (
            f" In {quoted(clip)} at {time:.2f} s that leaves skin {left:.3g} m behind."
            if clip
            else ""
        )
        yield STRAY_VERTICES.finding(
            f"{count} {cause} should follow {placed.name(home)}.{effect}",
            measured=float((shares * _distances(rig, bone, points)).max()) / size,
            limit=0.0 if unweighted else limit,
            unit="ratio",
            shown_in=clip,
            time=time,
            **placed.at(home),
        )


def _home(placed: PlacedRig, homes: Ints) -> int:
    """The bone nearest to most strays, or its ancestor if they are spread out, as on fingers."""
    skeleton, counts = placed.skeleton, np.bincount(homes, minlength=len(placed.skeleton))
    line, roles = skeleton.lineage(int(counts.argmax()))[::-1], placed.character.role_joints
    if roles:  # else a socket or a control might be named
        line = [
            it for it in line if placed.skinned.skin.deforms[it] or it in roles.values()
        ] or line
    for bone in line[:_FINGER_LINKS]:
        below = [it for it in np.flatnonzero(counts).tolist() if bone in skeleton.lineage(it)]
        if counts[below].sum() > 0.75 * len(homes):
            return bone
    return line[0]


def _is_unweighted(rig: Rig, bone: int) -> bool:
    return rig.skeleton.names[bone].startswith(_UNWEIGHTED)


def _strays(rig: Rig, bone: int, rest: Floats, limit: float) -> tuple[Ints, Ints]:
    """The indices into `Flesh` that wrongly follow `bone`, and the bone nearest to each."""
    skin, skeleton, flesh = rig.skin, rig.skeleton, rig.skin.flesh
    own = flesh.pairs_of(bone)
    away = _distances(rig, bone, rest[:, flesh.vertices[own]])
    is_far = away * flesh.shares[own] > limit
    far, away = own.start + np.flatnonzero(is_far), away[is_far]
    if not far.size or len(skeleton.bones) < 2:
        return far[:0], far[:0]
    homes, near = np.full(len(far), bone), np.full(len(far), np.inf)
    for other in skeleton.bones:  # a child comes later, and so wins where it meets its parent
        distances = _distances(rig, other, rest[:, flesh.vertices[far]])
        nearer = (distances <= near * 1.001) & (other != bone)
        homes[nearer], near[nearer] = other, distances[nearer]
    if _is_unweighted(rig, bone):
        return far, homes
    misplaced = away > _MUCH_NEARER * near
    far, homes = far[misplaced], homes[misplaced]
    # Distance alone would blame a long sword, which follows the hand and ends beside a foot.
    ends = np.hstack((skin.edges, skin.edges[::-1]))
    joined = np.unique(skin.leaders[ends[1, np.isin(ends[0], flesh.vertices[far])]]).tolist()
    if any(_links_between(rig, bone, other) >= _FAR_LINKS for other in joined):
        return far, homes
    below = [home for home in np.unique(homes).tolist() if skeleton.is_below(home, bone)]
    skipping = [
        it for it in below if skin.deforms[skeleton.path(bone, it)[1:-1]].sum() >= _SKIPPED_BONES
    ]
    return far[np.isin(homes, skipping)], homes[np.isin(homes, skipping)]


def _links_between(rig: Rig, a: int, b: int) -> int:
    """How many deforming bones lie between two. Pivots and controls do not count."""
    between = set(rig.skeleton.lineage(a)) ^ set(rig.skeleton.lineage(b))
    return int(rig.skin.deforms[list(between)].sum())


def _distances(rig: Rig, bone: int, points: Floats) -> Floats:
    """(points,): at rest, to the segments from `bone` to its children.

    A bone with no child has no known length, and is taken to go on by half the way from its parent.
    """
    skeleton, positions = rig.skeleton, rig.rest_world[:, 3]
    segments = positions[:, list(skeleton.children[bone])] - positions[:, [bone]]
    if not segments.size:
        parent = skeleton.parent_bone(bone)
        segments = 0.5 * (positions[:, [bone]] - positions[:, [bone if parent is None else parent]])
    offsets = (points - positions[:, bone])[:, None]
    along = clamp(vectors.dot(offsets, segments) / (vectors.dot(segments, segments) + TINY), 0, 1)
    nearest: Floats = vectors.length(offsets - segments * along).min(axis=0)
    return nearest


def _lag(
    rig: Rig, points: Floats, bone: int, homes: Ints, shares: Floats
) -> Callable[[Floats], Floats]:
    """How far apart `bone` and their `homes` carry `points` of the rest pose."""
    joints = np.stack((np.full_like(homes, bone), homes))
    local = transforms.apply_to_point(
        transforms.inverse(rig.rest_world[..., 0])[:, :, joints], points[:, None]
    )

    def lag(world: Floats) -> Floats:
        carried = transforms.apply_to_point(world[:, :, joints], local)
        return vectors.length(shares * (carried[:, 0] - carried[:, 1]))

    return lag


def _worst_in_clips(
    rig: Rig, vertices: int, measure: Callable[[Floats], Floats]
) -> tuple[float, str | None, float | None]:
    """The most that `measure` of a pose (3, 4, joints) comes to, in which clip, and when."""
    poses = _MOST_POSED_VERTICES // (max(vertices, 1000) * max(len(rig.clips), 1))
    phases = np.linspace(0.0, 1.0, min(max(poses, 2), _POSES_A_CLIP))
    worst: tuple[float, str | None, float | None] = 0.0, None, None
    for clip in rig.clips:
        worlds = world_transforms(rig.skeleton, clip.sample(clip.duration * phases))
        values = [float(measure(it).max()) for it in np.moveaxis(worlds, -1, 0)]
        if max(values) > worst[0] + 1e-6:
            worst = max(values), clip.label, float(clip.duration * phases[np.argmax(values)])
    return worst


EXTRA_INFLUENCES = Rule(
    "extra-influences",
    "rig",
    "note",
    summary="Vertices follow more than four bones.",
    explanation="Many engines read only the first four joints and weights of a vertex. Some then "
    "scale those up to a sum of 1, which shifts the vertex as the bones move. Others do not, and "
    "it sinks towards the model's origin.",
    fix="In Blender's Weight Paint mode, use Weights > Limit Total (4) and then Weights > "
    "Normalize All, and see whether the result will do.",
    thresholds={"limit": Threshold(0.01, "weight", "the most weight past the first four")},
)


def extra_influences(placed: PlacedRig) -> Iterator[Finding]:
    rig, limit = placed.skinned, EXTRA_INFLUENCES.threshold(placed.thresholds)
    parts, count, most = [], 0, 0.0
    weights = np.zeros(len(rig.skeleton))  # that each bone has past the first four
    for mesh in rig.skin.meshes:
        assert mesh.skin is not None
        shares = shares_of(mesh.skin)[_ENGINE_SLOTS:]
        if (affected := shares.sum(axis=0) > limit).any():
            np.add.at(weights, mesh.skin.joints[mesh.skin.influences[_ENGINE_SLOTS:]], shares)
            parts.append(_part(mesh, affected))
            count, most = count + int(affected.sum()), max(most, float(shares.sum(axis=0).max()))
    if not parts:
        return
    effects = []
    for rescaled, how in (
        (False, "If an engine drops the rest"),
        (True, "if it rescales the four"),
    ):
        moved, clip, _ = _worst_in_clips(rig, count, partial(_shifts_with_four, parts, rescaled))
        effects += [f"{how}, they move up to {moved:.3g} m in {quoted(clip)}"] if clip else []
    yield EXTRA_INFLUENCES.finding(
        f"{count:,} vertices have up to {most:.0%} of their weight past the first four bones, "
        f"mostly on {placed.name(int(weights.argmax()))}. {'; '.join(effects)}".rstrip(". ")
        + ".",
        measured=most,
        limit=limit,
        unit="weight",
        **placed.at(int(weights.argmax())),
    )


def _part(mesh: Mesh, vertices: Bools | slice, slots: int | None = None) -> Mesh:
    """Some of a mesh's vertices, only for posing: the triangles are not renumbered."""
    assert mesh.skin is not None
    influences, weights = (
        mesh.skin.influences[:slots, vertices],
        mesh.skin.weights[:slots, vertices],
    )
    skin = replace(mesh.skin, influences=influences, weights=weights)
    return replace(mesh, vertices=mesh.vertices[:, vertices], skin=skin)


def _shifts_with_four(meshes: list[Mesh], rescaled: bool, world: Floats) -> Floats:
    shifts = []
    for mesh in meshes:
        assert mesh.skin is not None
        kept = 1.0 if rescaled else shares_of(mesh.skin)[:_ENGINE_SLOTS].sum(axis=0)
        cut = posed_vertices(_part(mesh, slice(None), _ENGINE_SLOTS), world) * kept
        shifts.append(vectors.length(posed_vertices(mesh, world) - cut))
    return np.concatenate(shifts)
