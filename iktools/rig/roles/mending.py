"""Limbs that are damaged or come in pieces, read with the help of the rest of the body."""

from collections.abc import Sequence

from iktools.maths import vectors
from iktools.rig.roles.body import SIDES
from iktools.rig.roles.proportions import limb_fit
from iktools.rig.roles.shape import Chain, Found, RestShape, chain_of, joints_of, roots_of
from iktools.rig.skeleton import NO_PARENT

_SOUNDER = 1.25  # how much better than its twin a limb must fit to be the model for it


def like_its_twin(rest: RestShape, bones: Sequence[int], chain: Chain, model: Chain) -> Chain:
    """`chain`, or if `model` on the other side is much sounder, the bones named like those.

    Proportions cannot tell `leg3` from the rest once it has collapsed or come off.
    """
    own = joints_of(chain)
    if not own or _soundness(rest, model) <= _SOUNDER * _soundness(rest, chain):
        return chain
    labels, joints = rest.labels, joints_of(model)
    side, start = labels[own[0]].side, rest.fork([max(own), joints[0]])
    if start == NO_PARENT or side == labels[joints[0]].side:
        return chain
    twins = []
    for joint in joints:
        theirs, ours = (
            sorted(
                (bone for bone in bones if labels[bone] == label),
                key=lambda bone: (rest.distance(start, bone), bone),
            )
            for label in (labels[joint], labels[joint]._replace(side=side))
        )
        if len(ours) != len(theirs) or joint not in theirs:
            return chain
        twins.append(ours[theirs.index(joint)])
    return tuple(twins) if rest.skeleton.is_below(twins[1], twins[0]) else chain


def _soundness(rest: RestShape, chain: Chain) -> float:
    joints = joints_of(chain)
    is_whole = len(joints) == 3 and all(map(rest.skeleton.is_below, joints[1:], joints))
    return limb_fit(rest, chain) if is_whole else 0.0


def loose_feet(rest: RestShape, bones: Sequence[int], found: Found) -> dict[str, int]:
    """For legs that end at the shin, the bones that hang elsewhere but lie where ankles would."""
    arms, thighs = roots_of(found, "arm"), roots_of(found, "leg")
    legs = {side: chain_of(found, side, "leg") for side in SIDES}
    if not arms or not thighs or all(leg[2] is not None for leg in legs.values()):
        return {}
    down = vectors.unit(rest.centre(thighs) - rest.centre(arms))
    taken = set(found.values()).union(
        *map(rest.subtree, arms + thighs), *map(rest.skeleton.lineage, thighs)
    )
    labels, feet = rest.labels, {}
    loose = [it for it in bones if labels[it].part in ("", "leg") and labels[it].is_plain]
    for side, (thigh, shin, foot) in legs.items():
        if thigh is None or shin is None or foot is not None:
            continue
        length = rest.distance(thigh, shin)
        gaps = vectors.length((rest.points - rest.points[shin] - down * length).T).tolist()
        near = {it for it in loose if it not in taken and gaps[it] < 0.9 * length}
        tops = [it for it in sorted(near) if rest.skeleton.parents[it] not in near]  # not toes
        if not tops:
            return {}
        feet[side + "foot"] = min(tops, key=gaps.__getitem__)
    return feet if len(set(feet.values())) == len(feet) else {}
