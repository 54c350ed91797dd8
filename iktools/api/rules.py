"""`iktools rules`: what `check` looks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from iktools.api.reports import Report
from iktools.diagnose.catalogue import RULES, rules_named
from iktools.diagnose.findings import Rule, Severity
from iktools.records import Record


@dataclass(frozen=True)
class ThresholdText(Record):
    default: float
    unit: str
    meaning: str


@dataclass(frozen=True)
class RuleText(Record):
    name: str
    group: str
    severity: Severity
    summary: str
    explanation: str
    fix: str
    thresholds: Mapping[str, ThresholdText]


@dataclass(frozen=True, kw_only=True)
class RulesReport(Report):
    command: str = "rules"
    rules: Sequence[RuleText]


def rules(name: str = "all") -> RulesReport:
    """Every rule, or those that `name` means: one rule, or the group rig, clip or solve."""
    wanted = rules_named([name])
    return RulesReport(rules=[_text(rule) for rule in RULES.values() if rule.name in wanted])


def _text(rule: Rule) -> RuleText:
    thresholds = {name: ThresholdText(**vars(it)) for name, it in rule.thresholds.items()}
    return RuleText(
        rule.name, rule.group, rule.severity, rule.summary, rule.explanation, rule.fix, thresholds
    )
