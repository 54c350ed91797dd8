"""Components that might suit a rig in its first scene, each with the entities that it needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose.units import decimals_for
from iktools.feet.soles import sole_level
from iktools.ik.chain import reachable_band
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, chain_through, segment_lengths
from iktools.rig.character import Character

Json = dict[str, Any]

_STRETCH = 0.7  # of the way from the nearest that a chain reaches to the furthest
_STEP = 0.15  # of a leg
_LONGEST_CHAIN = 5  # bones
_MOST_TRIES = 6


@dataclass(frozen=True)
class Starter:
    component: Json
    entities: tuple[Json, ...]


class Starters:
    """Each method gives alternatives, best first. `world` (3, 4, joints, 1) is the first pose."""

    def __init__(self, character: Character, world: Floats) -> None:
        self._character = character
        self._skeleton = character.skeleton
        self._world = world
        self._size = vectors.extent(world[:, 3, list(self._skeleton.bones)]) or 1.0

    def grounding(self) -> Iterator[Starter]:
        legs, size = self._character.legs, self._size
        if len(legs) >= 2 and self._character.body.up[1, 0] > 0.99:
            centre = self._world[:, 3, [leg.chain.joints[0] for leg in legs], 0].mean(axis=1)
            centre[1] = sole_level(self._character.neutral_rig, legs) - 0.05 * size
            box = self._rounded(np.array([4.0, 0.1, 4.0]) * size)
            floor = {"name": "floor", "shape": {"box": box}, "position": self._rounded(centre)}
            component = {"type": "IKRig", "name": "feet", "grounding": True}
            yield Starter(component, (floor | {"ground": True},))

    def reaching(self) -> Iterator[Starter]:
        yield from self.limbs()
        yield from self._chains()
        yield from self._aims()

    def limbs(self) -> Iterator[Starter]:
        body, limbs = self._character.body, self._character.limbs
        for role in ("rightarm", "leftarm", "rightleg", "leftleg"):
            if (limb := limbs.get(role)) and limb.is_humanoid:
                points = limb.chain.points(self._world)
                ahead = body.forward - body.up * (0.4 if role.endswith("arm") else 2.0)
                target = self._within_reach(points, ahead)
                # The pole is where the joint points: away from the side that the limb folds to.
                side = body.forward if role.endswith("leg") else -body.up - 0.5 * body.forward
                pole = points[:, 0] + vectors.unit(side) * segment_lengths(points).sum()
                yield Starter(
                    {"type": "IKLimb", "role": role, "target": "target", "pole": "pole"},
                    (self._marker("target", target), self._marker("pole", pole)),
                )
        for leg in (it for it in self._character.legs[:_MOST_TRIES] if not it.is_humanoid):
            # A creature lifts a foot. With no pole, its leg goes on bending the way that it does.
            points = leg.chain.points(self._world)
            step = _STEP * segment_lengths(points).sum() * (body.up + 0.5 * body.forward)
            yield Starter(
                {"type": "IKLimb", "role": leg.name, "target": "target"},
                (self._marker("target", points[:, -1] + step),),
            )

    def _chains(self) -> Iterator[Starter]:
        for chain in self._longest_chains():
            points = chain.points(self._world)
            along = vectors.unit(points[:, -1] - points[:, 0])
            aside = vectors.perpendicular(along)
            target = self._marker("target", self._within_reach(points, along + 0.4 * aside))
            bulge = vectors.reject(points[:, 1] - points[:, 0], along) - 1e-3 * self._size * aside
            pole = points[:, 0] + vectors.unit(bulge) * segment_lengths(points).sum()
            root, tip = (
                self._character.reference(chain.bones[0]),
                self._character.reference(chain.bones[-1]),
            )
            component = {"type": "IKChain", "name": "chain", "rootBone": root, "tipBone": tip}
            yield Starter(
                component | {"target": "target", "pole": "pole"},
                (target, self._marker("pole", pole)),
            )

    def _aims(self) -> Iterator[Starter]:
        for bone in self._skeleton.bones[:_MOST_TRIES]:
            transform = self._world[:, :, bone]
            ahead = vectors.unit(transform[:, 1] + 0.4 * transform[:, 2]) * self._size
            component = {"type": "IKAim", "name": "aim", "bone": self._character.reference(bone)}
            yield Starter(
                component | {"axis": "+y", "target": "target"},
                (self._marker("target", transform[:, 3] + ahead),),
            )

    def _longest_chains(self) -> list[BoneChain]:
        """Runs of bones with no fork and no bone of no length, such as a leg or a tail."""
        skeleton, positions = self._skeleton, self._world[:, 3, :, 0]
        runs: dict[int, tuple[float, list[int]]] = {}
        for bone in skeleton.bones:
            runs[bone] = 0.0, [bone]
            if (parent := skeleton.parent_bone(bone)) is None:
                continue
            is_fork = sum(skeleton.is_bone[child] for child in skeleton.children[parent][:8]) > 1
            step = float(vectors.length(positions[:, bone] - positions[:, parent]))
            if not is_fork and step > 1e-4 * self._size:
                above = runs[parent][1][1 - _LONGEST_CHAIN :]
                runs[bone] = runs[parent][0] + step, [*above, bone]
        best = sorted(runs.values(), key=lambda run: (len(run[1]) > 2, run[0]), reverse=True)
        return [chain_through(skeleton, bones) for _, bones in best[:_MOST_TRIES] if bones[1:]]

    def _within_reach(self, points: Floats, direction: Floats) -> Floats:
        band = reachable_band(segment_lengths(points))
        distance = band.near + _STRETCH * (band.far - band.near)
        target: Floats = points[:, 0] + vectors.unit(direction) * distance
        return target

    def _marker(self, name: str, position: Floats) -> Json:
        return {"name": name, "position": self._rounded(position)}

    def _rounded(self, values: Floats) -> list[float]:
        digits = decimals_for(self._size) + 1
        return [round(value, digits) + 0.0 for value in values.ravel().tolist()]
