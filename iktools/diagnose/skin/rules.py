"""The rules `joint-twist` (the candy-wrapper artefact) and `self-penetration`, on any pose."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from iktools.diagnose.findings import Finding, Rule, Threshold, Thresholds, bone_keys
from iktools.diagnose.ranges import ranges_over
from iktools.diagnose.skin.twist import TwistMeter
from iktools.errors import quoted
from iktools.maths import transforms
from iktools.maths.arrays import TINY, Floats, Ints
from iktools.rig.chains import segment_lengths
from iktools.rig.character import Character
from iktools.rig.hulls import Hulls, depths_in_skin, forearm_points
from iktools.rig.limbs import Limb

JOINT_TWIST = Rule(
    "joint-twist",
    "clip",
    "warning",
    summary="A clip or a solve twists a joint so far that the skin pinches.",
    explanation="Linear blend skinning shrinks a limb to a point as the twist between two bones "
    "nears 180°, like a sweet wrapper. Twist is measured about the limb, from the bind pose, "
    "between bones whose vertices meet, so a roll that twist bones share is no fault. With no "
    "mesh the limb's joints are measured.",
    fix="Share the roll with the bone above, by `iktools fix` or by keying it in Blender, or give "
    "the limb twist bones.",
    thresholds={
        "limit": Threshold(130.0, "deg", "the most twist at a joint"),
        "ball": Threshold(150.0, "deg", "the most twist at a shoulder or a hip"),
    },
)

SELF_PENETRATION = Rule(
    "self-penetration",
    "clip",
    "note",
    summary="A clip or a solve puts a forearm or hand inside the body.",
    explanation="It is common where a clip was made for a slimmer body. Six points from elbow to "
    "palm are tested against convex hulls of the skin on the spine, the head and the thighs, "
    "and the deepest frame is then measured on the mesh itself. "
    "Depth is over the arm's length, or over the trunk's width where that is greater.",
    fix="Swing the upper arm away from the body on these frames, or move the hand's target or "
    "the elbow's pole outwards.",
    thresholds={"limit": Threshold(0.10, "L", "the greatest depth")},
)


@dataclass(frozen=True, eq=False)
class SkinReadings:
    twists: Floats  # (seams, frames): degrees
    depths: Floats  # (arms, hulls, frames): over the arm's size, negative outside


class SkinMeter:
    """Measures the skin of one character in any pose. Mesh data is prepared once."""

    def __init__(self, character: Character) -> None:
        self.character = character
        self.twists, self.hulls = TwistMeter(character), Hulls(character)
        arms = [limb for limb in character.limbs.values() if limb.kind == "arm"]
        self.arms = arms if self.hulls.joints else []
        rest = character.rig.rest_world
        lengths = [segment_lengths(arm.chain.points(rest)).sum() for arm in self.arms]
        self.sizes = np.maximum(lengths, self.hulls.trunk_width + TINY)[:, None, None]
        # A coat or a rest pose with the arms down may have them inside a hull already.
        self._at_rest = np.maximum(self._depths(rest), 0.0)
        seams = [joint for seam in self.twists.seams for joint in (seam.upper, seam.lower)]
        self.joints = {*seams, *self.hulls.joints}

    def read(self, world: Floats) -> SkinReadings:
        """`world` is (3, 4, joints, frames), in the model's space or the world's."""
        return SkinReadings(self.twists.measure(world), self._depths(world) - self._at_rest)

    def _depths(self, world: Floats) -> Floats:
        if not self.arms:
            return np.zeros((0, 0, world.shape[-1]))
        points = np.hstack([forearm_points(arm, world) for arm in self.arms])
        depths = self.hulls.depths(world, points)
        deepest = depths.reshape(len(depths), len(self.arms), -1, world.shape[-1]).max(axis=2)
        shares: Floats = deepest.swapaxes(0, 1) / self.sizes
        return shares

    def twisted_joints(
        self, readings: SkinReadings, times: Floats, thresholds: Thresholds
    ) -> Iterator[Finding]:
        """The `joint-twist` findings. The caller adds the clip or component, and the frame."""
        elsewhere, at_ball = (JOINT_TWIST.threshold(thresholds, it) for it in ("limit", "ball"))
        if readings.twists.max(initial=0.0) <= min(elsewhere, at_ball):
            return
        for seam, degrees in zip(self.twists.seams, readings.twists, strict=True):
            limit = at_ball if seam.is_ball else elsewhere
            for span in ranges_over(limit, degrees, times):
                left = np.cos(np.radians(0.5 * span.worst))
                pinch = f" Skin that they share evenly shrinks to {left:.0%} of its width."
                yield JOINT_TWIST.finding(
                    f"{self._name(seam.lower)} twists {span.worst:.0f}° against "
                    f"{self._name(seam.upper)} at {span.worst_time:.2f} s."
                    + (pinch if seam.is_joined else ""),
                    measured=span.worst,
                    limit=limit,
                    unit="deg",
                    **bone_keys(self.character.skeleton, seam.lower) | span.keys,
                )

    def penetrating_arms(
        self,
        readings: SkinReadings,
        times: Floats,
        thresholds: Thresholds,
        world_at: Callable[[Ints], Floats],
    ) -> Iterator[Finding]:
        """The `self-penetration` findings: the hulls are the broad phase, and the mesh decides.

        `world_at` gives the world transforms of some frames.
        """
        limit = SELF_PENETRATION.threshold(thresholds)
        for arm, depths, size in zip(self.arms, readings.depths, self.sizes.ravel(), strict=True):
            for span in ranges_over(limit, depths.max(axis=0), times):
                carrier = self.hulls.joints[int(depths[:, span.worst_frame].argmax())]
                depth = self._in_skin(arm, carrier, world_at(np.array([span.worst_frame])))
                if depth > limit * size:
                    yield SELF_PENETRATION.finding(
                        f"The {arm.words}, below {self._name(arm.chain.joints[-1])}, is "
                        f"{depth:.3g} m inside the skin of {self._name(carrier)} at "
                        f"{span.worst_time:.2f} s.",
                        measured=depth / size,
                        limit=limit,
                        unit="L",
                        **bone_keys(self.character.skeleton, arm.chain.joints[-1]) | span.keys,
                    )

    def _in_skin(self, arm: Limb, carrier: int, world: Floats) -> float:
        """The arm's depth, at the scale that the model has at rest."""
        points = forearm_points(arm, world)
        near = self.hulls.depths(world, points).max(axis=(0, 2)) > 0.0
        depth = depths_in_skin(self.character, world, points[:, near, 0]).max(initial=0.0)
        rest, now = (
            transforms.mean_scale(it[:, :, carrier])[0]
            for it in (self.character.rig.rest_world, world)
        )
        return float(depth * rest / (now + TINY))

    def _name(self, joint: int) -> str:
        return quoted(self.character.skeleton.label(joint))
