"""Every rule, by name."""

from collections.abc import Iterable, Mapping

from iktools.diagnose.clip_rules import CLIP_RULES
from iktools.diagnose.findings import Rule
from iktools.diagnose.rig_rules import RIG_RULES
from iktools.diagnose.solve_rules import SOLVE_RULES
from iktools.errors import unknown

RULES: Mapping[str, Rule] = {rule.name: rule for rule in (*RIG_RULES, *CLIP_RULES, *SOLVE_RULES)}
GROUPS = ("rig", "clip", "solve")


def find_rule(name: str) -> Rule:
    if _normalised(name) not in RULES:
        raise unknown("rule", name, RULES)
    return RULES[_normalised(name)]


def rules_named(names: Iterable[str]) -> frozenset[str]:
    """The rules that `names` mean. Each is a rule, a group of rules, or "all"."""
    found: set[str] = set()
    for name in names:
        meant = {r.name for r in RULES.values() if _normalised(name) in (r.name, r.group, "all")}
        if not meant:
            raise unknown("rule", name, [*RULES, *GROUPS, "all"])
        found |= meant
    return frozenset(found)


def _normalised(name: str) -> str:
    return name.strip().casefold().replace("_", "-")
