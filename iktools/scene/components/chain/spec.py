"""The keys of an IKLimb and an IKChain."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.validation import (
    WHOLE,
    Fraction,
    Name,
    NotNegative,
    Number,
    Positive,
    StrictModel,
    any_case,
    branch,
    branch_by,
)
from iktools.ik.end_effector import EndSetup, find_effector
from iktools.ik.problem import SOLVERS, SolverName
from iktools.ik.reaching import free_setup
from iktools.ik.twist import twist_share
from iktools.rig.chains import BoneChain, chain_through
from iktools.rig.clip import Clip, find_clip, matching_clips
from iktools.rig.limbs import last_two_segments
from iktools.rig.motion import TransferredClip
from iktools.rig.pose import Marker
from iktools.rig.references import fold
from iktools.scene import values
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.components.chain.constraints import Constraint, bind_limit, constraints_by_joint
from iktools.scene.components.spec import Binding, ComponentBase
from iktools.scene.model import Attachment, Grip, Target
from iktools.scene.values import KeyedWeight, TargetSpec, Vector

_PLANE_NORMALS = {"yz": 0, "xz": 1, "xy": 2, None: None}


class KeepOffset(StrictModel):
    """The frame in which the effector holds its target as it should."""

    clip: Name
    time: Number | None = None


class Reaching(ComponentBase):
    target: TargetSpec | None
    pole: TargetSpec | None = None
    rotation_weight: KeyedWeight = 0.0
    effector: (
        Annotated[
            Annotated[Name, branch("text")] | Annotated[Vector, branch("plain")],
            branch_by(lambda value: "text" if isinstance(value, str) else "plain"),
        ]
        | None
    ) = None
    keep_offset: KeepOffset | None = None
    twist: Fraction = 0.0
    soften: NotNegative = 0.0
    tolerance: Positive | None = None
    constraints: dict[str, Constraint] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if self.target is None and not self.inactive:
            raise ValueError('"target" may be null only in a component that is "inactive"')
        return self

    def bind_target(self, binding: Binding) -> Target | None:
        return None if self.target is None else binding.target("target", self.target)


class IKLimb(Reaching):
    """An arm or a leg of a humanoid, on the two-bone solver."""

    type: Literal["IKLimb"]
    role: Name

    @property
    def usual_name(self) -> str:
        return fold(self.role)

    def bind(self, binding: Binding) -> ChainComponent:
        target = self.bind_target(binding)
        return _bind(binding, self, target, binding.character.limb(self.role).chain)


class IKChain(Reaching):
    """Any chain of bones: rootBone and tipBone, or bones."""

    type: Literal["IKChain"]
    root_bone: Name | None = None
    tip_bone: Name | None = None
    bones: Annotated[list[Name], Field(min_length=2)] | None = None
    tail: Vector | None = None
    solver: Annotated[SolverName, any_case("solver", SOLVERS)] = "auto"
    iterations: Annotated[int, Field(ge=0, le=capacity.ITERATIONS.most), WHOLE] | None = None
    plane: Annotated[Literal["xy", "xz", "yz"], any_case("plane", ("xy", "xz", "yz"))] | None = None

    @model_validator(mode="after")
    def _names_its_bones(self) -> Self:
        ends = [name for name in (self.root_bone, self.tip_bone) if name]
        if len(ends) != (0 if self.bones else 2):
            raise ValueError('give either "rootBone" and "tipBone", or "bones"')
        return self

    def bind(self, binding: Binding) -> ChainComponent:
        character, target = binding.character, self.bind_target(binding)
        if self.bones:
            chain = chain_through(character.skeleton, [*map(character.find, self.bones)])
        else:
            root, tip = (character.find(bone or "") for bone in (self.root_bone, self.tip_bone))
            is_one_bone = root == tip and self.tail
            chain = (
                BoneChain((), Marker(tip), tip)
                if is_one_bone
                else character.chain_between(root, tip)
            )
        if self.tail and chain.end is not None:
            x, y, z = self.tail
            chain = BoneChain(chain.bones, Marker(chain.end, (x, y, z)), None)
        return _bind(binding, self, target, chain)


def _bind(
    binding: Binding, spec: IKLimb | IKChain, target: Target | None, named: BoneChain
) -> ChainComponent:
    character, chain = binding.character, named
    settings: dict[str, Any] = {"tolerance": spec.tolerance, "soften": spec.soften}
    normal = None
    if isinstance(spec, IKChain):
        normal = _PLANE_NORMALS[spec.plane]
        settings |= {"solver": spec.solver, "passes": spec.iterations, "plane_normal": normal}
        if spec.solver == "twoBone" and len(chain.joints) < 2:
            raise InputError("twoBone needs two segments, and this chain has one")
        if spec.solver == "twoBone":
            chain = last_two_segments(character.rig, character.body, named)
    constraints = constraints_by_joint(character, named, spec.constraints)
    bound = [
        bind_limit(character, chain, index, constraints.get(joint), normal)
        for index, joint in enumerate(chain.joints)
    ]
    free = free_setup(character, chain)
    setup = replace(
        free,
        limits=tuple(each.limit for each in bound),
        hinge_sources=tuple(
            each.source if each.limit else usual
            for each, usual in zip(bound, free.hinge_sources, strict=True)
        ),
        fixed=tuple(sorted(set(named.joints) - set(chain.joints))),
        **settings,
    )
    on_end = None if chain.end is None else constraints.get(chain.end)
    with located("effector"):
        effector = None if spec.effector is None else find_effector(character, chain, spec.effector)
    if spec.twist and chain.end is None:
        raise InputError('"twist" needs a hand or foot bone, and this chain ends in none')
    end = EndSetup(
        effector,
        bind_limit(character, chain, len(chain.joints), on_end, None).limit,
        twist_share(character, chain, spec.twist) if spec.twist else None,
    )
    rotation_weight = spec.rotation_weight
    if spec.keep_offset and target:
        held = effector or (chain.tip if chain.end is None else Marker(chain.end))
        end = replace(end, effector=held) if chain.tip_kind == "detached" else end
        with located("keepOffset"):
            target = _gripped(binding, spec.keep_offset, target, held)
        if "rotation_weight" not in spec.model_fields_set and chain.end is not None:
            rotation_weight = 1.0
    return ChainComponent(
        **binding.common,
        target=target,
        setup=setup,
        pole=None if spec.pole is None else binding.target("pole", spec.pole),
        rotation_weight=values.keyed_numbers(rotation_weight),
        end=end,
    )


def _grip_clip(binding: Binding, name: str) -> Clip:
    """One of the model's or one that it plays, or else another of the file that it plays from."""
    own, played = binding.character.rig.clips, [it.clip for it in binding.entity.layers]
    near = [*own, *(it for it in played if it not in own)]
    borrowed = next((it for it in played if isinstance(it, TransferredClip)), None)
    if borrowed is None or matching_clips(near, [name]):
        return find_clip(near, name)
    from iktools.edits.transfer import transfer_like

    # The model's own cannot match here, but may be the nearest choice for a misspelt name.
    clip = find_clip([*borrowed.origin.character.rig.clips, *own], name)
    return transfer_like(borrowed, clip, binding.character)


def _gripped(binding: Binding, spec: KeepOffset, target: Target, effector: Marker) -> Attachment:
    if not isinstance(target, Attachment):
        raise InputError("the target is a position. Name the entity or bone that is held")
    clip = _grip_clip(binding, spec.clip)
    start = min((float(track.times[0]) for track in clip.tracks), default=0.0)
    time = start if spec.time is None else spec.time
    if not 0.0 <= time <= clip.duration + 0.005:  # as a table rounds it
        lasts = f"{quoted(clip.label)} runs from 0 to {clip.duration:.2f} s"
        raise InputError(f"there is no frame at {time:g} s: {lasts}")
    return replace(target, grip=Grip(binding.entity.name, effector, clip, time))
