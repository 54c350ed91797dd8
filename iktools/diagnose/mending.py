"""Mending a clip. Each rule's fixer offers remedies, and the first that does no harm is kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from iktools.diagnose.clip_rules import FIXERS, FOOT_SLIDE, check_clip, rule_test
from iktools.diagnose.clip_rules.measures import ClipSettings, Fixer, Measured, Remedy
from iktools.diagnose.findings import Finding, NotJudged
from iktools.diagnose.harm import added_findings, largest_move, skating_feet, steps_moved
from iktools.diagnose.rig_rules.data import normalise_weights
from iktools.errors import InputError, quoted
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.tracks import SAME_TIME

_MUCH_SMALLER = 0.5
_FAINTEST = 0.1  # of a rule's limit: what is left below it counts as 0
_ROUNDS = 4
_MOST_SPLITS = 12  # findings of one rule that are tried one by one


@dataclass(frozen=True)
class Attempt:
    """The outcome of trying to mend some findings of one rule."""

    faults: Sequence[Finding]
    applied: bool
    reason: str  # what was done, or why nothing was
    after: float | None = None  # the rule's worst measure there, once mended
    moved: float = 0.0  # the furthest that a joint went, in leg lengths

    @property
    def worst(self) -> Finding:
        return max(self.faults, key=lambda it: it.measured or 0.0)


@dataclass(frozen=True, eq=False)
class Mended:
    motion: Motion  # the one that was given, if nothing was applied
    attempts: Sequence[Attempt]
    findings: Sequence[Finding]  # that remain


@dataclass(frozen=True, eq=False)
class _State:
    clip: Measured
    findings: Sequence[Finding]
    advance: float = 0.0  # seconds that its keys have moved earlier
    applied: tuple[Attempt, ...] = ()


def mend(
    clip: Measured,
    is_wanted: Callable[[Finding], bool] = lambda finding: finding.is_fault,
    selected: frozenset[str] = frozenset(),
) -> Mended:
    """Mend the wanted findings of `clip`, whose motion has to be keyed already.

    A fault that may be intended is mended only if its rule is `selected`. The fixers run until
    nothing more can be mended, so that a second call would change nothing.
    """
    state = first = _State(clip, check_clip(clip))
    for _ in range(_ROUNDS):
        start, refused = state, list[Attempt]()
        for rule in FIXERS:
            state = _Mender(is_wanted, selected, refused).rule(state, rule)
        if state is start:
            break
    motion = clip.motion
    if state is not first:
        new = state.clip.motion
        played = new.times + state.advance if state.advance else None
        motion = replace(new, source=motion.source, source_times=played)
    return Mended(motion, [*state.applied, *refused], state.findings)


def mend_weights(rig: Rig, faults: Sequence[Finding]) -> tuple[Rig, list[Attempt]]:
    """Mend `skin-weights` findings. No joint moves, so only the sums need verifying."""
    attempts = []
    for fault in faults:
        joint = rig.skeleton.joint_of_node[fault.node or 0]
        new = normalise_weights(rig, joint)
        skins = (mesh.skin for mesh in new.meshes if mesh.joint == joint and mesh.skin)
        left = max(float(abs(skin.weights.sum(axis=0) - 1.0).max()) for skin in skins)
        if left > (fault.limit or 0.0):
            attempts.append(Attempt([fault], False, "some vertices have no weight to scale"))
        else:
            rig = new
            attempts.append(Attempt([fault], True, "normalising the weights", round(left, 6)))
    return rig, attempts


@dataclass(frozen=True)
class _Mender:
    is_wanted: Callable[[Finding], bool]
    selected: frozenset[str]
    refused: list[Attempt]
    may_follow_up: bool = True

    def rule(self, state: _State, rule: str) -> _State:
        """Try to mend all of a rule's findings at once, and failing that, each alone."""
        fixer, faults = FIXERS[rule], []
        for fault in (it for it in state.findings if it.rule == rule and self.is_wanted(it)):
            if rule not in self.selected and (doubt := fixer.doubt(state.clip, fault)):
                self.refused.append(Attempt([fault], False, f"{doubt}; --select {rule} mends it"))
            else:
                faults.append(fault)
        if not faults:
            return state
        if isinstance(result := self._attempt(state, fixer, faults), _State):
            return result
        if fixer.is_local and 1 < len(faults) <= _MOST_SPLITS:
            alone = (self._attempt(state, fixer, [fault]) for fault in faults)
            if kept := next((it for it in alone if isinstance(it, _State)), None):
                return self.rule(kept, rule)
        self.refused.append(Attempt(faults, False, result))
        return state

    def _attempt(self, state: _State, fixer: Fixer, faults: Sequence[Finding]) -> _State | str:
        """The mended clip, or the reason why the first remedy was rejected."""
        objections = []
        try:
            for remedy in fixer.remedies(state.clip, faults):
                if isinstance(result := self._tried(state, remedy, faults), _State):
                    return result
                objections.append(result)
        except (InputError, NotJudged) as error:
            objections.append(str(error))
        return objections[0]

    def _tried(self, state: _State, remedy: Remedy, faults: Sequence[Finding]) -> _State | str:
        """The clip with `remedy` applied and verified, or the reason why it is rejected."""
        old, clip = state.clip.motion, replace(state.clip, motion=remedy.motion.rekeyed())
        new = _State(clip, check_clip(clip), state.advance + remedy.advance)
        if _worst(_left_of(faults, state.findings, new.findings)) > _MUCH_SMALLER * _worst(faults):
            return f"{remedy.method} leaves too much of it"
        moved, joint = largest_move(old, _aligned(new, state))
        if moved > remedy.max_move + 1e-4 * clip.size:
            far = f"{clip.name(joint)} by {moved / clip.size:.0%} of the leg"
            return f"{remedy.method} would move {far}, which is more than the fault explains"
        attempt = Attempt(
            faults, True, remedy.method, _measure_left(clip, faults), moved / clip.size
        )
        new = replace(new, applied=(*state.applied, attempt))
        for rule in FIXERS if self.may_follow_up else ():
            # Noise can hide a slide, and closing a loop can start one.
            harm = [it for it in self._harm(state, new) if it.rule == rule != faults[0].rule]
            new = self._following_up(harm).rule(new, rule) if harm else new
        for added in self._harm(state, new):
            return f"{remedy.method} would add a {added.rule} at {quoted(added.bone)}"
        if moved and (legs := skating_feet(old, _aligned(new, state))):
            return f"{remedy.method} would move the {legs[0].words} where its foot stands still"
        return new

    def _following_up(self, harm: Sequence[Finding]) -> "_Mender":
        """A mender of `harm`, which still leaves the findings that the user accepts or ignores."""

        def is_wanted(finding: Finding) -> bool:
            return self.is_wanted(finding) or any(_is_same_place(finding, it) for it in harm)

        return _Mender(is_wanted, self.selected, [], may_follow_up=False)

    def _harm(self, old: _State, new: _State) -> Iterator[Finding]:
        """The findings that a remedy added.

        A slide that it only uncovered is left out, unless the user asked for slides to be mended.
        """
        for added in _added(old.findings, new.findings):
            if (
                added.rule != FOOT_SLIDE.name
                or self.is_wanted(added)
                or steps_moved(old.clip.motion, _aligned(new, old), old.clip.frames_of([added]))
            ):
                yield added


def _is_same_place(one: Finding, other: Finding) -> bool:
    start, end = max(one.from_ or 0.0, other.from_ or 0.0), min(one.to or 0.0, other.to or 0.0)
    return (one.rule, one.node) == (other.rule, other.node) and start <= end + SAME_TIME


def _left_of(
    faults: Sequence[Finding], before: Sequence[Finding], after: Sequence[Finding]
) -> list[Finding]:
    """The findings of the faults' rule that remain `after`, except those that were not targeted."""
    others = [it for it in before if it.rule == faults[0].rule and it not in faults]
    return [
        it
        for it in after
        if it.rule == faults[0].rule and not any(_is_same_place(it, old) for old in others)
    ]


def _added(before: Sequence[Finding], after: Sequence[Finding]) -> Iterator[Finding]:
    """What is new or much worse, or has become more frequent."""
    yield from added_findings(before, after, by_bone=True)
    for rule in dict.fromkeys(it.rule for it in after):
        old, new = ([it for it in each if it.rule == rule] for each in (before, after))
        if len(new) > len(old):
            yield from (it for it in new if not any(_is_same_place(it, was) for was in old))


def _measure_left(clip: Measured, faults: Sequence[Finding]) -> float:
    """What the rule still measures at the mended places, found by lowering its limit."""
    rule, test = rule_test(faults[0].rule)
    thresholds = clip.settings.thresholds
    names = {
        next((it for it in rule.thresholds if rule.threshold(thresholds, it) == fault.limit), "")
        for fault in faults
    } - {""}
    lowered = {name: _FAINTEST * rule.threshold(thresholds, name) for name in names}
    own = {**thresholds.get(rule.name, {}), **lowered}
    settings: ClipSettings = replace(clip.settings, thresholds={**thresholds, rule.name: own})
    found: list[Finding] = []
    with suppress(NotJudged):
        found.extend(test(replace(clip, settings=settings)))
    is_local = FIXERS[rule.name].is_local
    return max(
        (
            it.measured or 0.0
            for it in found
            for fault in faults
            if it.unit == fault.unit and (not is_local or _is_same_place(it, fault))
        ),
        default=0.0,
    )


def _worst(findings: Sequence[Finding]) -> float:
    return max((it.measured or 0.0 for it in findings), default=0.0)


def _aligned(new: _State, old: _State) -> Motion:
    """The new motion, resampled so that its frames line up with the old one's."""
    times, motion = old.clip.motion.times, new.clip.motion
    played = Motion.sampling(motion.character, motion.as_clip(), times - new.advance + old.advance)
    return replace(played, times=times)
