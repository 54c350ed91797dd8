"""One page that needs nothing else: no script, no font and no request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files

import iktools
from iktools.api.check import CheckReport
from iktools.diagnose.catalogue import RULES
from iktools.diagnose.findings import SEVERITIES, Finding, Repeats, Severity, fold_repeats
from iktools.errors import counted
from iktools.render.check import wording
from iktools.render.check.svg import draw, text

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">"""


def document(report: CheckReport) -> str:
    # As ASCII, so that the page is right whatever encoding a redirected stdout has.
    return "\n".join(_page(report)).encode("ascii", "xmlcharrefreplace").decode()


def _page(report: CheckReport) -> Iterator[str]:
    verdict, tone = ("passed", "good") if report.passed else ("failed", "error")
    errors = {file.path: file.error for file in report.unreadable}
    grouped = wording.by_file(report)
    counts = {path: Counter(it.severity for it in found) for path, found in grouped.items()}
    for path in errors:
        counts[path]["error"] += 1
    listed = [path for path in grouped if counts[path]]
    listed.sort(key=lambda path: -max(map(SEVERITIES.index, counts[path])))

    yield f"{_HEAD}\n<title>iktools check {verdict}</title>"
    yield f"<style>\n{files(__package__).joinpath('page.css').read_text('utf-8')}</style>"
    yield f'<h1>iktools check <b class="{tone}">{verdict}</b></h1>'
    yield f"<p>{text(wording.tally(report))} {text(wording.baseline_note(report))}</p>"
    if len(listed) > 1:
        yield from _contents({path: counts[path] for path in listed})
    for index, path in enumerate(listed):
        yield f'<h2 id="file{index}">{text(path)}</h2>'
        if path in errors:
            title = _title("error", wording.UNREADABLE, "")
            yield f'<article class="error"><div>{title}<p>{text(errors[path])}</p></div></article>'
        yield from (_card(repeats, report) for repeats in fold_repeats(grouped[path]))
    if skipped := wording.skipped_by_file(report):
        yield f"<h2>{wording.NOT_JUDGED.capitalize()}</h2>"
        yield from (f"<p>{text(it)}</p>" for sentences in skipped.values() for it in sentences)
    yield from _clean_files([path for path in grouped if not counts[path] and path not in skipped])
    yield f"<footer>iktools {iktools.__version__}, failing on {report.fail_on}s</footer>\n</html>\n"


def _contents(counts: Mapping[str, Mapping[Severity, int]]) -> Iterator[str]:
    levels = SEVERITIES[::-1]
    yield f"<table><tr><th>file</th>{''.join(f'<th>{level}s</th>' for level in levels)}</tr>"
    for index, (path, count) in enumerate(counts.items()):
        cells = "".join(f'<td class="{level}">{count.get(level) or ""}</td>' for level in levels)
        yield f'<tr><td><a href="#file{index}">{text(path)}</a></td>{cells}</tr>'
    yield "</table>"


def _title(severity: str, rule: str, place: str) -> str:
    where = f'<p class="faint">{text(place)}</p>' if place else ""
    return f'<h3><b class="{severity}">{severity}</b> {rule}</h3>{where}'


def _card(repeats: Repeats, report: CheckReport) -> str:
    worst = repeats.worst
    words = [
        _title(worst.severity, worst.rule, wording.place(repeats)),
        f"<p>{text(worst.message + wording.other_bones(repeats))}</p>",
        f'<p><span class="faint">Fix:</span> {_with_code(worst.fix)}</p>',
        _folded("Why it matters", [RULES[worst.rule].explanation]),
    ]
    if len(repeats.findings) > 1:
        words.append(
            _folded(f"Its {len(repeats.findings)} findings", map(_one_line, repeats.findings))
        )
    pictures = "".join(map(draw, report.pictures.get(worst, ())))
    return f'<article class="{worst.severity}"><div>{"".join(words)}</div>{pictures}</article>'


def _with_code(words: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", text(words))


def _one_line(finding: Finding) -> str:
    return f"{wording.place(Repeats((finding,)))}: {finding.message}"


def _clean_files(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        yield f"<h2>No findings</h2>{_folded(counted(len(paths), 'file'), paths)}"


def _folded(summary: str, paragraphs: Iterable[str]) -> str:
    inside = "".join(f"<p>{text(each)}</p>" for each in paragraphs)
    return f"<details><summary>{summary}</summary>{inside}</details>"
