"""SARIF 2.1.0, with all that GitHub's code scanning requires."""

import json
from collections import Counter
from hashlib import sha256
from typing import Any
from urllib.parse import quote

import iktools
from iktools.api.check import CheckReport
from iktools.checking.baseline import Key, key_of
from iktools.diagnose.catalogue import RULES
from iktools.diagnose.findings import Finding, Repeats, Rule
from iktools.render.check import wording
from iktools.render.text import printable

_UNREADABLE = Rule(
    wording.UNREADABLE,
    "rig",
    "error",
    "A file could not be read.",
    "Nothing in it was checked.",
    "Correct the file, or exclude it in the config.",
)
_RULES = {**RULES, _UNREADABLE.name: _UNREADABLE}


def document(report: CheckReport) -> str:
    broken = [_UNREADABLE.finding(it.error or "", file=it.path) for it in report.unreadable]
    line_of, results = wording.line_finder(report), []
    uses: Counter[Key] = Counter()
    for finding in (*broken, *report.findings):
        uses[key_of(finding)] += 1
        results.append(_result(finding, line_of(finding), uses[key_of(finding)]))
    skipped = [
        {"level": "note", "message": _message(f"{wording.NOT_JUDGED.capitalize()}: {sentence}")}
        for sentences in wording.skipped_by_file(report).values()
        for sentence in sentences
    ]
    driver = {
        "name": "iktools",
        "semanticVersion": iktools.__version__,
        "rules": [_descriptor(rule) for rule in _RULES.values()],
    }
    run = {
        "tool": {"driver": driver},
        # GitHub rejects a whole upload that was not successful, so an unreadable file is a result.
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": skipped}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _descriptor(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation},
        "help": {"text": rule.fix},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": [rule.group]},
    }


def _result(finding: Finding, line: int, occurrence: int) -> dict[str, Any]:
    location = {
        "artifactLocation": {"uri": quote(finding.file or "", errors="surrogateescape")},
        "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1},
    }
    # Of what the finding is about and not of its numbers, so that an alert outlives a re-export.
    digest = sha256(json.dumps(key_of(finding)).encode()).hexdigest()[:16]
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(_RULES).index(finding.rule),
        "level": finding.severity,
        "message": _message(wording.full_message(Repeats((finding,)))),
        "locations": [{"physicalLocation": location}],
        # primaryLocationLineHash is for GitHub's upload action, which warns of any other value.
        "partialFingerprints": {"iktools/v1": f"{digest}:{occurrence}"},
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, [text](address) is a link."""
    return {"text": printable(text.replace("](", "] ("))}
