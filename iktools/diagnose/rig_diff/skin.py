"""Changes to the skin: where its bind matrices put it, and which bones it follows."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.rig_diff.changes import Change
from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.diagnose.rig_diff.rest import BREAKING_MOVE, SAME_PLACE
from iktools.diagnose.rig_rules import check_rig
from iktools.diagnose.rig_rules.skin import STRAY_VERTICES
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.character import Character
from iktools.rig.skin import Mesh, shares_of
from iktools.rig.skin_map import SkinMap

_SAME_SKIN = 0.005  # of the rig's size
_SAME_WEIGHT = 0.02  # weights in bytes are rounded by a fifth of this


def skin_changes(pairing: Pairing) -> Iterator[Change]:
    if pairing.old.rig.skin and pairing.new.rig.skin:
        yield from _binds(pairing)
        yield from _weights(pairing)


def _binds(pairing: Pairing) -> Iterator[Change]:
    old, new = pairing.old.rig.skin, pairing.new.rig.skin
    bones = [bone for bone in pairing.bones if _is_rebound(pairing, bone)]
    if not bones:
        return
    moves = (_vertex_moves if _same_vertices(old, new) else _box_moves)(pairing, bones)
    if moved := [bone for bone, move in moves.items() if move > _SAME_SKIN * pairing.size]:
        worst = max(moved, key=moves.__getitem__)
        others = f", the most of {len(moved)} bones" if len(moved) > 1 else ""
        message = (
            f"The bind matrix of {pairing.name(worst)} changed, which moves its vertices by "
            f"{moves[worst]:.3g} m at rest{others}."
        )
        breaking = moves[worst] > BREAKING_MOVE * pairing.size
        yield Change("bind-matrix", breaking, pairing.label(worst), message=message)


def _is_rebound(pairing: Pairing, bone: int) -> bool:
    """Whether a bone that stayed in place has a new bind matrix.

    One that moved needs one anyway.
    """
    old, new, now = pairing.old.rig, pairing.new.rig, pairing.bones[bone]
    if not (old.skin.deforms[bone] and new.skin.deforms[now]):
        return False
    ends = [it for it in (bone, *old.skeleton.children[bone]) if it in pairing.bones]
    after = pairing.new_rest_world[:, 3, [pairing.bones[it] for it in ends]]
    stayed = vectors.length(after - old.rest_world[:, 3, ends]).max() <= SAME_PLACE * pairing.size
    binds = old.skin.inverse_binds(bone), new.skin.inverse_binds(now)
    return bool(stayed) and not np.allclose(*binds, rtol=1e-4, atol=1e-6)


def _vertex_moves(pairing: Pairing, bones: list[int]) -> dict[int, float]:
    old, new = pairing.old.rig, pairing.new.rig
    before, after = old.skin.posed(old.rest_world), new.skin.posed(pairing.new_rest_world)
    moves = vectors.length(after - before)
    return {bone: float(moves[old.skin.leaders == bone].max()) for bone in bones}


def _box_moves(pairing: Pairing, bones: list[int]) -> dict[int, float]:
    """For meshes that differ, how far each bone's bounding box moved.

    If only a few moved, the mesh was remodelled there, and nothing is returned.
    """
    old, new, moves = pairing.old.rig, pairing.new.rig, {}
    for was in bones:
        now = pairing.bones[was]
        before = _box(old.rest_world[:, :, was], old.skin.flesh.of(was))
        after = _box(pairing.new_rest_world[:, :, now], new.skin.flesh.of(now))
        moves[was] = float(vectors.length(after - before).max())
    return moves if np.median(list(moves.values())) > BREAKING_MOVE * pairing.size else {}


def _box(bone: Floats, flesh: Floats) -> Floats:
    """(3, [least, most]) in the world."""
    points = transforms.apply_to_point(bone, flesh if flesh.size else vectors.ZERO)
    return np.stack((points.min(axis=1), points.max(axis=1)), axis=1)


def _weights(pairing: Pairing) -> Iterator[Change]:
    old, new = pairing.old.rig.skin, pairing.new.rig.skin
    old_of = np.array([pairing.old_of.get(joint, -1) for joint in range(new.joint_count)])
    if not _same_vertices(old, new):
        bare = [a for a, b in pairing.bones.items() if old.deforms[a] and not new.deforms[b]]
        if bare:
            others = f", nor {len(bare) - 1} more bones" if len(bare) > 1 else ""
            message = f"No vertex follows {pairing.name(bare[0])} any more{others}."
            yield Change("skin-weights", False, pairing.label(bare[0]), message=message)
        return
    lost = np.concatenate(
        [_lost(*pair, old_of) for pair in zip(old.meshes, new.meshes, strict=True)]
    )
    if (changed := lost > _SAME_WEIGHT).any():
        bone = int(np.bincount(old.leaders[changed], lost[changed]).argmax())
        message = (
            f"Up to {lost.max():.0%} of the weight of {changed.sum():,} of {len(lost):,} vertices "
            f"went to other bones, mostly at {pairing.name(bone)}."
        )
        strays = _strays(pairing.new)
        tears = len(strays) > len(_strays(pairing.old))
        message += f" {strays[0].message}" if tears else ""
        yield Change("skin-weights", tears, pairing.label(bone), message=message)


def _strays(character: Character) -> list[Finding]:
    return [it for it in check_rig(character) if it.rule == STRAY_VERTICES.name]


def _same_vertices(old: SkinMap, new: SkinMap) -> bool:
    return len(old.meshes) == len(new.meshes) and all(
        np.array_equal(a.triangles, b.triangles)
        for a, b in zip(old.meshes, new.meshes, strict=True)
    )


def _lost(old: Mesh, new: Mesh, old_of: Ints) -> Floats:
    """(vertices,): the share of each one's weight that has left the bones that had it."""
    assert old.skin is not None and new.skin is not None
    before, after = (
        old.skin.joints[old.skin.influences],
        old_of[new.skin.joints[new.skin.influences]],
    )
    had, has = shares_of(old.skin), shares_of(new.skin)
    losses = (
        (had * (before == joint)).sum(axis=0) - (has * (after == joint)).sum(axis=0)
        for joint in before
    )
    # Slots that repeat a bone share its loss.
    repeats = (before[:, None] == before).sum(axis=0)
    lost: Floats = (np.maximum(list(losses), 0.0) / repeats).sum(axis=0)
    return lost
