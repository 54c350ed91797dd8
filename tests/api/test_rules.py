from iktools.diagnose.catalogue import RULES
from tests.support import cli
from tests.support.real_rigs import ROOT


def test_the_docs_page_is_current():
    page = (ROOT / "docs/rules.md").read_text("utf-8")
    remedy = "run: iktools rules --markdown > docs/rules.md"
    assert page == cli.iktools("rules", "--markdown").out, remedy


def test_the_list_names_every_rule_and_fits():
    out = cli.iktools("rules").out
    assert set(RULES) <= set(out.split())
    assert max(map(len, out.splitlines())) <= 80


def test_one_rule_is_explained_in_full():
    words, rule = " ".join(cli.iktools("rules", "Foot_Slide").out.split()), RULES["foot-slide"]
    assert all(text in words for text in (rule.summary, rule.explanation, rule.fix, "0.05 L"))


def test_a_group_as_json():
    assert {rule["group"] for rule in cli.iktools("rules", "clip", "--json").json["rules"]} == {
        "clip"
    }


def test_an_unknown_rule_gets_the_nearest():
    assert 'Did you mean "foot-slide"?' in cli.refusal("rules", "foot-slid")
