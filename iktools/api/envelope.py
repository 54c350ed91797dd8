"""`reach --envelope`: how far in front of the feet a hand gets, at each height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from iktools.diagnose.units import Units
from iktools.errors import InputError
from iktools.feet.soles import sole_level
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.records import OMIT_NONE, Record
from iktools.scene.stage import Actor

COMFORTABLE = 0.9
"""Of the reach."""

_MOST_HEIGHTS = 24


@dataclass(frozen=True)
class EnvelopeRow(Record):
    """A distance is None at a height that the hand does not get to."""

    height: float  # over the floor that the rig stands on
    comfortable: float | None
    max: float | None
    limited_by: str | None = field(default=None, metadata=OMIT_NONE)  # in a group


@dataclass(frozen=True)
class Envelope:
    """A circle about the chain's root, in the upright plane of the rig's own facing."""

    height: float
    ahead: float  # of the point between the feet
    radius: float

    def at(self, height: float) -> EnvelopeRow:
        def furthest(radius: float) -> float | None:
            squared = radius**2 - (height - self.height) ** 2
            return self.ahead + math.sqrt(squared) if squared >= 0.0 else None

        return EnvelopeRow(height, furthest(COMFORTABLE * self.radius), furthest(self.radius))


def envelope_of(actor: Actor, root: Floats, reach: float, units: Units) -> Envelope:
    """`root` is (3, 1), and the actor is in one frame."""
    character, placement = actor.character, actor.placement
    if not character.legs:
        raise InputError("--envelope measures from the feet, and no legs were found")
    body, up = character.body, actor.up
    forward = vectors.unit(vectors.reject(transforms.apply_to_vector(placement, body.forward), up))
    feet = np.mean([actor.position(leg.sole.ankle) for leg in character.legs], axis=0)
    level = sole_level(character.neutral_rig, character.legs, body.up)
    floor = transforms.apply_to_point(placement, body.up * level)
    height, ahead = vectors.dot(root - floor, up)[0], vectors.dot(root - feet, forward)[0]
    return Envelope(*map(units.length, (height, ahead, reach)))


def heights_for(envelopes: Sequence[Envelope]) -> list[float]:
    """Round numbers, from the highest that every hand gets down to the lowest."""
    low = max(0.0, *(it.height - it.radius for it in envelopes))
    high = min(it.height + it.radius for it in envelopes)
    if high <= low:
        return []
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_HEIGHTS))
    step = next(power * it for it in (1, 2, 5, 10) if power * it * _MOST_HEIGHTS >= high - low)
    return [
        round(it * step, 12) for it in range(math.floor(high / step), math.ceil(low / step) - 1, -1)
    ]


def rows_of(envelope: Envelope) -> list[EnvelopeRow]:
    return [envelope.at(height) for height in heights_for([envelope])]


def shared_envelope(envelopes: dict[str, Envelope]) -> list[EnvelopeRow]:
    """At each height that all of them reach: how far they all get, and which gets the least far."""
    rows = []
    for height in heights_for(list(envelopes.values())):
        own = {name: envelope.at(height) for name, envelope in envelopes.items()}
        least = min(own, key=lambda name: own[name].max or 0.0)
        easy = [it.comfortable for it in own.values() if it.comfortable is not None]
        comfortable = min(easy) if len(easy) == len(own) else None
        rows.append(EnvelopeRow(height, comfortable, own[least].max, least))
    return rows
