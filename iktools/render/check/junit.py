"""JUnit XML: a suite for each file, and a case for each fault, or one that passes."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from iktools.api.check import CheckReport
from iktools.diagnose.findings import Finding, fold_repeats
from iktools.render.check import wording
from iktools.render.text import printable


def document(report: CheckReport) -> str:
    root = Element("testsuites", name="iktools check")
    errors = {file.path: file.error or "" for file in report.unreadable}
    skipped = wording.skipped_by_file(report)
    for path, findings in wording.by_file(report).items():
        suite = SubElement(root, "testsuite", name=printable(path))
        if path in errors:
            _add_problem(_add_case(suite, wording.UNREADABLE), "error", errors[path], errors[path])
        elif not findings:
            _add_case(suite, "check")
        _add_findings(suite, findings, report)
        if text := " ".join(skipped.get(path, ())):
            _add_problem(_add_case(suite, wording.NOT_JUDGED), "skipped", text, text)
        _count(suite)
    _count(root)
    indent(root)
    body = tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _add_findings(suite: Element, findings: list[Finding], report: CheckReport) -> None:
    """A finding under --fail-on is a case that passes, with its text as output."""
    uses: Counter[str] = Counter()
    for repeats in fold_repeats(findings):
        worst, text = repeats.worst, wording.full_message(repeats)
        # No times or numbers, so that a case keeps its history. GitLab merges equal names.
        about = (worst.entity, worst.component or worst.clip or worst.bone)
        name = " ".join(filter(None, (worst.rule, *about)))
        uses[name] += 1
        case = _add_case(suite, name if uses[name] == 1 else f"{name} ({uses[name]})")
        if report.fails(worst):
            _add_problem(case, "failure", worst.message, text).set("type", worst.severity)
        else:
            SubElement(case, "system-out").text = printable(f"{worst.severity}: {text}")


def _add_case(suite: Element, name: str) -> Element:
    path = suite.attrib["name"]
    return SubElement(suite, "testcase", classname=path, name=printable(name), file=path)


def _add_problem(case: Element, tag: str, message: str, text: str) -> Element:
    problem = SubElement(case, tag, message=printable(message))
    problem.text = printable(text)
    return problem


def _count(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
