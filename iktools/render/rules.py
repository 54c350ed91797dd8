"""The rules for a terminal, and as the page docs/rules.md."""

from itertools import groupby

from iktools.api.rules import RulesReport, RuleText, ThresholdText
from iktools.render.terminal import SEVERITY_STYLES, Terminal

_GROUPS = {
    "rig": "judge a rig in its rest pose, alone and where a scene puts it",
    "clip": "judge every frame of every clip",
    "solve": "judge a scene's components over its whole duration",
}
_LENGTH = "L is the length of the limb or chain."


def print_rules(report: RulesReport, terminal: Terminal) -> None:
    if len(report.rules) == 1:
        _print_rule(report.rules[0], terminal)
        return
    for group, rules in groupby(report.rules, key=lambda rule: rule.group):
        terminal.line((f"{group.title()} rules", "bold"), (f" {_GROUPS[group]}", "dim"))
        rows = [(it.name, (it.severity, SEVERITY_STYLES[it.severity]), it.summary) for it in rules]
        terminal.table(("", "", ""), rows)
        terminal.blank()
    terminal.line(("`iktools rules NAME` explains one, with its fix and its thresholds.", "dim"))


def _print_rule(rule: RuleText, terminal: Terminal) -> None:
    severity = rule.severity, SEVERITY_STYLES[rule.severity]
    terminal.line((rule.name, "bold"), "  ", severity, (f", a {rule.group} rule", "dim"))
    terminal.line(rule.summary, indent=2)
    terminal.blank()
    terminal.line(rule.explanation, indent=2)
    terminal.blank()
    terminal.line(("Fix: ", "dim"), rule.fix, indent=2)
    if rule.thresholds:
        terminal.blank()
        rows = [(name, _default(it), it.meaning) for name, it in rule.thresholds.items()]
        terminal.table(("threshold", "default", "meaning"), rows)
        if any(it.unit == "L" for it in rule.thresholds.values()):
            terminal.line((_LENGTH, "dim"), indent=2)


def rules_page(report: RulesReport) -> str:
    lines = [
        "# Rules",
        "",
        "<!-- Made by `iktools rules --markdown > docs/rules.md`. Edit the rules, not this. -->",
        "",
        "`iktools check` runs these rules, and `iktools rules NAME` prints the same text. Their",
        f"severities and thresholds are set in the [config](ci.md#config). {_LENGTH}",
    ]
    for group, each in groupby(report.rules, key=lambda rule: rule.group):
        rules = list(each)
        lines += ["", f"## {group.title()} rules", "", f"These {_GROUPS[group]}.", ""]
        lines += ["| Rule | Severity | Fires when |", "|---|---|---|"]
        lines += [f"| [`{it.name}`](#{it.name}) | {it.severity} | {it.summary} |" for it in rules]
        lines += [line for rule in rules for line in _section(rule)]
    return "\n".join(lines) + "\n"


def _section(rule: RuleText) -> list[str]:
    lines = ["", f"### {rule.name}", "", f"{rule.summary} {rule.explanation}"]
    lines += ["", f"**Fix:** {rule.fix}"]
    if rule.thresholds:
        lines += ["", "| Threshold | Default | Meaning |", "|---|---|---|"]
    return lines + [
        f"| `{name}` | {_default(it)} | {it.meaning} |" for name, it in rule.thresholds.items()
    ]


def _default(threshold: ThresholdText) -> str:
    return f"{threshold.default:g} {threshold.unit}"
