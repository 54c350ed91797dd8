"""Telling apart the characters of a file that holds several."""

from collections.abc import Collection, Iterator

from iktools.rig.roles.shape import RestShape
from iktools.rig.skeleton import NO_PARENT

_LIMB_OF_PART = {"arm": "arm", "forearm": "arm", "leg": "leg", "shin": "leg"}
_MOST_TRIED = 4


def characters(rest: RestShape, given: Collection[int]) -> Iterator[list[int]]:
    """The bones of each character, depth first. One that holds a `given` joint is the only one."""
    skeleton = rest.skeleton
    trunks = _trunks(rest)
    if len(trunks) < 2:
        yield list(skeleton.bones)
        return
    holds: dict[int, set[int]] = {}  # joint: up to two of the trunks at or below it
    for trunk in trunks:
        joint = trunk
        while joint != NO_PARENT and len(holds.setdefault(joint, set())) < 2:
            holds[joint].add(trunk)
            joint = skeleton.parents[joint]
    owners: list[int | None] = []
    for joint, parent in enumerate(skeleton.parents):
        inherited = None if parent == NO_PARENT else owners[parent]
        owners.append(min(holds[joint]) if len(holds.get(joint, ())) == 1 else inherited)
    chosen = [owners[joint] for joint in given if owners[joint] is not None]
    for owner in chosen[:1] or trunks[:_MOST_TRIED]:
        yield [bone for bone in skeleton.bones if owners[bone] in (owner, None)]


def _trunks(rest: RestShape) -> list[int]:
    """The lowest joints that have four named limbs below them, in the file's order."""
    limbs: dict[int, set[tuple[str, str]]] = {}
    trunks, above_a_trunk = [], set()
    for joint in reversed(range(len(rest.skeleton))):
        label, parent = rest.labels[joint], rest.skeleton.parents[joint]
        if label.side and label.part in _LIMB_OF_PART and label.is_plain:
            limbs.setdefault(joint, set()).add((label.side, _LIMB_OF_PART[label.part]))
        if joint not in limbs:
            continue
        limbs.setdefault(parent, set()).update(limbs[joint])
        if len(limbs[joint]) == 4:
            above_a_trunk.add(parent)
            if joint not in above_a_trunk:
                trunks.append(joint)
    return sorted(trunks, key=rest.skeleton.nodes.__getitem__)
