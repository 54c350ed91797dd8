import sys

import numpy as np
import pytest

from benchmarks import __main__ as runner
from benchmarks import chains, measuring, needs, rows, solvers
from benchmarks.rows import Timing


@pytest.mark.parametrize(
    "peer",
    [solvers.three, solvers.mink, solvers.ikpy],
    ids=lambda peer: peer.__name__,
)
def test_a_peer_that_is_not_installed_is_no_win(peer, monkeypatch, tmp_path):
    monkeypatch.setattr(needs, "JS", tmp_path)
    for module in ("mink", "ikpy.link"):
        monkeypatch.setitem(sys.modules, module, None)
    row = rows.race("arm", Timing(1e-9), "peer", lambda: peer(chains.ARM, chains.ARM.targets(1)), 2)
    assert (row.ratio, row.met) == ("", "not measured")
    assert row.beside.endswith("is not installed")


def test_an_absent_rig_is_not_measured_and_the_run_goes_on(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("IKTOOLS_REAL_RIGS", str(tmp_path))
    runner.main(["fox", "barbarian", "poses", "far"])
    *absent, far = capsys.readouterr().out.partition("\n\n")[0].splitlines()[2:]
    assert [line.endswith("| not measured |") for line in absent] == [True] * 3
    assert "10 km" in far
    assert far.endswith("| yes |")


@pytest.mark.parametrize(
    ("ours", "ratio", "met"),
    [
        (Timing(1.0), "4.0× faster", "yes"),
        (Timing(2.0), "2.0× faster", "**no**"),
        (Timing(8.0), "2.0× slower", "**no**"),
        (Timing(1.0, is_right=False), "4.0× faster", "**no**"),
    ],
)
def test_a_target_takes_both_speed_and_right_answers(ours, ratio, met):
    row = rows.race("work", ours, "peer", lambda: Timing(4.0), 3)
    assert (row.ratio, row.met) == (ratio, met)


def test_the_judge_knows_where_a_tip_is():
    elbow = chains.Linkage((1.0, 2.0), hinges=(("Z", -90, 90), ("X", -90, 90)))
    tips = elbow.tips(elbow.hinged(np.radians([[0, 0], [90, 0], [90, 90]])))
    np.testing.assert_allclose(tips, [[0, 3, 0], [-3, 0, 0], [-1, 0, 2]], atol=1e-12)


def test_the_judge_counts_neither_a_miss_nor_a_broken_limit():
    stick = chains.Linkage((1.0,), hinges=(("Z", 0, 45),))
    rotations = stick.hinged(np.radians([[30], [30], [50], [0]]))
    rotations[3, 0] = np.sin(0.1), 0, 0, np.cos(0.1)  # off the hinge's axis
    targets = stick.tips(rotations)
    targets[1, 2] += 2 * stick.tolerance
    assert stick.judge(rotations, targets) == (0.25, 2)


@pytest.mark.parametrize("name", ["TWO_BONE", "FREE", "ARM", "PLANAR"])
def test_our_solver_is_given_the_chain_that_is_judged(name):
    linkage = getattr(chains, name)
    targets = linkage.targets(20)
    assert linkage.judge(solvers.batched(linkage, targets)[1], targets) == (1.0, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="the launcher needs POSIX")
def test_a_command_that_fails_has_no_time():
    with pytest.raises(RuntimeError, match="exited with 2"):
        measuring.processes([measuring.iktools("bones", "absent.glb")], rounds=1)


def test_writing_replaces_only_the_figures(monkeypatch, tmp_path):
    before, after = "Above\n<!-- figures -->\n", "<!-- end of figures -->\nBelow\n"
    page = tmp_path / "page.md"
    page.write_text(f"{before}stale\n{after}")
    monkeypatch.setattr(runner, "PAGE", page)
    monkeypatch.setattr(runner, "BENCHMARKS", {"one": lambda: iter([rows.Row("fresh")])})
    runner.main(["--write"])
    text = page.read_text("utf-8")
    assert text.startswith(before + rows.heading() + "\n| fresh |")
    assert text.endswith(after)
    assert "stale" not in text


def test_the_page_leaves_out_a_minor_row_unless_it_misses():
    lesser = [rows.minor(rows.memory_budget(f"job{size}", size, 5)) for size in (1, 9)]
    text = rows.table([rows.Row("main"), *lesser])
    assert ["main" in text, "job1" in text, "job9" in text] == [True, False, True]


@pytest.mark.parametrize("arguments", [["no-such"], ["far", "--write"]])
def test_a_wrong_command_line_measures_nothing(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        runner.main(arguments)
    assert not capsys.readouterr().out
