"""Changes to the hierarchy: bones that came, went, were renamed or reparented, and roles."""

from collections.abc import Collection, Iterator

from iktools.diagnose.rig_diff.changes import Change
from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.errors import listed, quoted
from iktools.maths import vectors
from iktools.rig.model import Rig
from iktools.rig.roles import ROLES
from iktools.rig.skeleton import Skeleton

_SAME_PLACE = 1e-3  # of the rig's size
_MOST_SINGLE_RENAMES = 3  # more that follow one pattern are one change


def bone_changes(pairing: Pairing) -> Iterator[Change]:
    yield from _added(pairing)
    yield from _removed(pairing)
    yield from _renamed(pairing)
    yield from _reparented(pairing)
    yield from _roles(pairing)


def _added(pairing: Pairing) -> Iterator[Change]:
    skeleton = pairing.new.skeleton
    limbs = [limb.chain for limb in pairing.new.limbs.values()]
    inside = {bone for it in limbs for bone in skeleton.path(it.joints[0], it.tip.joint)[1:-1]}
    for top, branch in _unmatched_branches(
        pairing.new.rig, pairing.old.rig, pairing.old_of
    ).items():
        label, splits = skeleton.label(top), not inside.isdisjoint(branch)
        where = " inside a limb, whose joints are no longer parent and child" if splits else ""
        message = f"{_branch_words(skeleton, branch)} added{where}."
        yield Change("bone-added", splits, label, new=label, message=message)


def _removed(pairing: Pairing) -> Iterator[Change]:
    skeleton = pairing.old.skeleton
    for top, branch in _unmatched_branches(pairing.old.rig, pairing.new.rig, pairing.bones).items():
        label, message = skeleton.label(top), f"{_branch_words(skeleton, branch)} removed."
        yield Change("bone-removed", True, label, old=label, message=message)


def _unmatched_branches(rig: Rig, other: Rig, matched: Collection[int]) -> dict[int, list[int]]:
    # With no skin to say which nodes are bones, an armature or a mesh's node counts as one.
    skeleton, nodes = rig.skeleton, set()
    if other.has_skin and not rig.has_skin:
        pairs = zip(other.skeleton.names, other.skeleton.is_bone, strict=True)
        nodes = {name for name, is_bone in pairs if name and not is_bone}
    tops: dict[int | None, int] = {}
    branches: dict[int, list[int]] = {}
    for bone in skeleton.bones:
        if bone not in matched and skeleton.names[bone] not in nodes:
            tops[bone] = tops.get(skeleton.parent_bone(bone), bone)
            branches.setdefault(tops[bone], []).append(bone)
    return branches


def _branch_words(skeleton: Skeleton, branch: list[int]) -> str:
    top = quoted(skeleton.label(branch[0]))
    return f"{top} was" if len(branch) == 1 else f"{top} and {len(branch) - 1} below it were"


def _renamed(pairing: Pairing) -> Iterator[Change]:
    before, after = pairing.old.skeleton, pairing.new.skeleton
    patterns: dict[tuple[str, str], list[int]] = {}
    for old, new in pairing.bones.items():
        if before.names[old] != after.names[new]:
            patterns.setdefault(_edit(before.names[old], after.names[new]), []).append(old)
    for bones in patterns.values():
        together = len(bones) > _MOST_SINGLE_RENAMES
        others = f", and {len(bones) - 1} more bones were renamed likewise" if together else ""
        for bone in bones[:1] if together else bones:
            old_name, new_name = before.label(bone), after.label(pairing.bones[bone])
            message = f"{quoted(old_name)} is now called {quoted(new_name)}{others}."
            had_name = bool(before.names[bone])
            yield Change("bone-renamed", had_name, old_name, None, old_name, new_name, message)


def _edit(old: str, new: str) -> tuple[str, str]:
    """What was replaced with what. Gaining or losing a whole name is one pattern."""
    if not old or not new:
        return ("", "*") if new else ("*", "")
    end = _shared_start(old[::-1], new[::-1])
    old, new = old[: len(old) - end], new[: len(new) - end]
    start = _shared_start(old, new)
    return old[start:], new[start:]


def _shared_start(a: str, b: str) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((count for count, (x, y) in pairs if x != y), min(len(a), len(b)))


def _reparented(pairing: Pairing) -> Iterator[Change]:
    for bone, parent in pairing.reparented.items():
        old = _label(pairing.old.skeleton, pairing.old_parents[bone])
        new = _label(pairing.new.skeleton, parent)
        was, now = ("no bone" if label is None else quoted(label) for label in (old, new))
        message = f"{pairing.name(bone)} now hangs from {now} instead of {was}."
        yield Change("bone-reparented", True, pairing.label(bone), None, old, new, message)


def _label(skeleton: Skeleton, joint: int | None) -> str | None:
    return None if joint is None else skeleton.label(joint)


def _roles(pairing: Pairing) -> Iterator[Change]:
    before, after = pairing.old.role_joints, pairing.new.role_joints
    lost = [role for role in before if role not in after]
    gained = [role for role in after if role not in before]
    if lost:
        bone = pairing.label(before[lost[0]])
        message = f"No bone has the role {listed(lost)} any more."
        yield Change("role", True, bone, old=", ".join(lost), message=message)
    if gained:
        bone = pairing.new.skeleton.label(after[gained[0]])
        message = f"A bone was found for the new role {listed(gained, 'and')}."
        yield Change("role", False, bone, new=", ".join(gained), message=message)
    if pairing.swaps_sides:
        old = pairing.label(before["leftupleg"])
        message = "Left and right have changed places: each side's roles are now on the other."
        yield Change("role", True, old, None, "left", "right", message)
    for role in ROLES:
        now = after.get(pairing.role_now(role))
        if role in before and now is not None and not _same_joint(pairing, before[role], now):
            old, new = pairing.label(before[role]), pairing.new.skeleton.label(now)
            message = f"The role {quoted(role)} moved from {quoted(old)} to {quoted(new)}."
            yield Change("role", True, old, None, old, new, message)


def _same_joint(pairing: Pairing, old: int, new: int) -> bool:
    """Whether two bones are siblings at one point. Node order decides which gets the role."""
    other, parents = pairing.old_of.get(new), pairing.old.skeleton.parents
    if other is None or old not in pairing.bones or parents[other] != parents[old]:
        return False
    positions = pairing.old.rig.rest_world[:, 3, :, 0]
    return bool(
        vectors.length(positions[:, other] - positions[:, old]) < _SAME_PLACE * pairing.size
    )
