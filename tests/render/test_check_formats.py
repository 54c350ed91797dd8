import io
import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from iktools.cli.check import FORMATS
from iktools.render import progress
from tests.support import cli
from tests.support.faults import AHEAD, LEFT, sample_walker, tiny_body
from tests.support.projects import healthy, kicking, reversed_knee, save, scene, write

ODD = '<script>&"[bold]%0A\n::error::\x1b[2J é'
FAR = {
    "type": "IKLimb",
    "role": "leftarm",
    "target": {"keys": [[0, [0.4, 1.3, 0.3]], [1, [3, 1, 0]]]},
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An error in a scene, a warning on an oddly named bone, a clean rig and a broken one."""
    monkeypatch.chdir(tmp_path)
    draft = tiny_body()
    draft.turn("leftleg", LEFT, -20)
    draft["leftleg"]["name"] = ODD
    save("art/a, b%.glb", draft)
    knee = draft.index("leftleg")
    write("art/iktools.toml", f'[[overrides]]\npaths = ["a,*"]\nroles.leftleg = "@{knee}"')
    healthy("art/good.glb")
    write("art/cut.glb", b"glTF")
    scene("art/far.json", "good.glb", FAR)


def report(name, *flags):
    result = cli.iktools("check", "art", "--format", name, *flags)
    assert result.code == 2
    return result.out


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_complete_and_has_no_control_character(name):
    text = report(name)
    assert all(word in text for word in ("out-of-reach", "reversed-rest-bend", "cut.glb"))
    assert "\x1b" not in text


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_holds_what_stdout_would_and_a_summary_is_printed(name):
    result = cli.iktools("check", "art", "--format", name, "-o", "out/report")
    assert Path("out/report").read_text("utf-8") == report(name)
    assert "FAILED: 1 error" in (result.err if name == "json" else result.out)


def test_json_is_the_same_by_either_flag_or_by_the_suffix():
    cli.iktools("check", "art", "-o", "report.json")
    text = cli.iktools("check", "art", "--json").out
    assert text == report("json") == Path("report.json").read_text()
    assert ODD in [finding["bone"] for finding in json.loads(text)["findings"]]


def test_the_table_fits_folds_repeats_and_says_a_fix_once():
    text = cli.iktools("check", kicking("k.glb", [f"kick{n}" for n in range(9)])).out
    assert max(map(len, (text + report("table")).splitlines())) <= 80
    assert (text.count("bends the wrong way"), text.count("Fix:")) == (5, 1)
    assert "and 4 more" in text
    assert cli.iktools("check", "k.glb", "-v").out.count("bends the wrong way") == 9
    assert "[bold]" in report("table")


def test_the_table_counts_the_notes_of_many_files():
    for name in ("n/a.glb", "n/b.glb"):
        save(name, tiny_body().wrap(scale=(2, 2, 2)))
    assert "model-units in 2 files" in cli.iktools("check", "n").out
    assert cli.iktools("check", "n", "--fail-on", "note").out.count("note model-units") == 2


@pytest.mark.parametrize(("level", "failures"), [("error", 1), ("warning", 2)])
def test_junit_fails_what_the_run_fails(level, failures):
    root = ElementTree.fromstring(
        report("junit", "--fail-on", level, "--select", "out-of-reach,rig")
    )
    assert root.attrib == {
        "name": "iktools check",
        "tests": "6",
        "failures": f"{failures}",
        "errors": "1",
        "skipped": "2",
    }
    assert len(root.findall("testsuite/testcase/failure")) == failures
    assert any("<script>" in case.get("name") for case in root.iter("testcase"))


def test_junit_names_are_unique():
    text = cli.iktools(
        "check", kicking("k.glb"), scene("s.json", "k.glb", FAR, FAR), "--format=junit"
    ).out
    names = [
        (it.get("classname"), it.get("name"))
        for it in ElementTree.fromstring(text).iter("testcase")
    ]
    assert len(set(names)) == len(names) > 3


def test_sarif_has_all_that_github_requires():
    sarif = json.loads(report("sarif"))
    assert (sarif["version"], sarif["$schema"].endswith("sarif-2.1.0.json")) == ("2.1.0", True)
    (run,) = sarif["runs"]
    rules, lines = run["tool"]["driver"]["rules"], {}
    for rule in rules:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["level"] in ("note", "warning", "error")
        assert result["message"]["text"]
        assert set(place["region"]) == {"startLine", "startColumn", "endLine", "endColumn"}
        lines[place["artifactLocation"]["uri"]] = place["region"]["startLine"]
    assert lines == {"art/cut.glb": 1, "art/a%2C%20b%25.glb": 1, "art/far.json": 4}
    assert all(Path(unquote(uri)).exists() for uri in lines)
    prints = [it["partialFingerprints"]["iktools/v1"] for it in run["results"]]
    assert len(set(prints)) == len(prints)


def test_sarif_with_an_unreadable_file_uploads_whole_and_without_warnings():
    (run,) = json.loads(report("sarif"))["runs"]
    assert "unreadable" in [result["ruleId"] for result in run["results"]]
    assert [it["executionSuccessful"] for it in run["invocations"]] == [True]
    assert "primaryLocationLineHash" not in json.dumps(run)


def test_a_sarif_fingerprint_outlives_a_change_in_the_numbers():
    def result(degrees):
        sarif = cli.iktools("check", reversed_knee("k.glb", degrees), "--format", "sarif").json
        return sarif["runs"][0]["results"][0]

    assert result(20)["message"] != result(30)["message"]
    assert result(20)["partialFingerprints"] == result(30)["partialFingerprints"]


def test_each_github_annotation_is_one_escaped_line():
    lines = report("github", "--select", "out-of-reach,rig").splitlines()
    assert [re.match(r"::(.*?)::", line)[1] for line in lines] == [
        "error file=art/cut.glb,line=1,title=unreadable",
        "error file=art/far.json,line=4,title=out-of-reach",
        "warning file=art/a%2C b%25.glb,line=1,title=reversed-rest-bend",
    ]
    assert "%250A%0A::error::" in lines[2]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.words = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.words += data


def test_the_page_is_self_contained_and_has_each_kind_of_picture():
    walker = sample_walker()
    times = walker.key_times("walk")
    walker.key_shifts("walk", "hips", times, AHEAD * 2.0 * times)
    save("art/skater.glb", walker)
    html = report("html")
    page = Page(html)
    assert not page.tags & {"script", "link", "img"}
    links = [value for key, value in page.attributes if key in ("href", "src")]
    assert {link.partition(",")[0] for link in links if link[0] != "#"} == {"data:image/png;base64"}
    assert "<script>" in page.words
    assert {"planted", "curve"} <= {v for k, v in page.attributes if k == "class"}
    assert not re.search(r"\b(nan|inf)\b", re.sub(r"base64,[^\"]*", "", html))
    for svg in re.findall("<svg.*?</svg>", html):
        ElementTree.fromstring(svg)


def test_progress_shows_only_on_a_terminal_and_leaves_no_trace(monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", -1.0)
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    with progress.progress_line("checking") as show:
        assert show is None
    stream.isatty = lambda: True
    with progress.progress_line("checking") as show:
        show(1, 4)
    _, line, blank, end = stream.getvalue().split("\r")
    assert (line.endswith(" 1/4"), blank, end) == (True, " " * len(line), "")
