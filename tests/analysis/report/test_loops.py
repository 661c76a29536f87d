"""The report's and the terminal's account of the loop."""

import shlex
import shutil
from pathlib import Path

import pytest

import simulator
from analysis import loops
from analysis.findings import findings
from analysis.report.outcomes import comparisons_table, replay_table, summary_table, timing_table, undecided_table
from analysis.report.predictions import phases_table, states_table, theory_table
from analysis.results import Results
from analysis.wording import interval, rarity
from simulator.cli.show_replay import show_replay
from simulator.cli.show_results import show_results
from simulator.cli.terminal import show
from simulator.study.replay import MOST_ROWS
from tests.analysis.figures.drawn import rows_of, run, texts
from tests.builders import scenario


def by_rule(table):
    rows = (dict(zip(table.headers, row, strict=True)) for row in texts(table))
    return {row["Rule"]: row for row in rows}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return run(tmp_path_factory, replications=20, sweep={"voters.liars.count": [0, 7]})


def test_the_theory_keeps_phases_and_states_to_their_own_tables(turned):
    main = texts(theory_table(turned))
    assert {len(row) for row in main} == {2}
    assert ["Smallest margin δ", "0.04615"] in main  # (8 × 0.7 - 5) / 13
    assert [row[:2] for row in texts(phases_table(turned))] == [["at rest", "0.8154"], ["attack by liars", "0.04615"]]
    states = by_rule(states_table(turned))
    assert list(states) == ["log-odds", "dawid-skene"]
    assert states["dawid-skene"]["Error in that state"] == "withheld"
    assert any("liars dominating" in row[-1] for row in texts(states_table(turned)))


def test_lock_in_dates_from_the_turn_and_is_not_told_of_a_quorum(turned):
    rows = by_rule(timing_table(turned))
    assert list(rows) == ["plurality", "log-odds", "dawid-skene"]
    assert list(rows["log-odds"].values()) == ["log-odds", "100%", "30", "100%", "none seen", "–"]
    assert by_rule(summary_table(turned))["strong"]["Lock-in"] == "–"
    assert "strong" not in by_rule(replay_table(turned))


def test_wrong_and_undecided_add_up(turned, swept):
    row = by_rule(undecided_table(turned))["strong"]
    wrong, undecided = float(row["Wrong"]), float(row["Undecided"])
    assert wrong + undecided == pytest.approx(rows_of(turned.summary, "strong")["final_error"].item(), abs=1e-3)
    assert float(row["Wrong among the decided"]) == pytest.approx(wrong / (1 - undecided), rel=0.01)
    assert not undecided_table(swept).rows
    assert not phases_table(swept).rows


def test_the_command_replays_a_locked_in_replication(swept, cli):
    shutil.copytree(swept.folder, "-it's $HOME")
    row = by_rule(replay_table(Results("-it's $HOME")))["truth discovery"]
    played = cli(*shlex.split(row["Command"])[1:])
    assert played.status == 0
    (decisions,) = Path("-it's $HOME").glob("replay-cell1-*/decisions.csv")
    final = decisions.read_text().splitlines()[-10:]
    assert sum(line.endswith("False") for line in final) / 10 == float(row["Final error"]) >= 0.5


def test_no_command_gives_away_a_path(swept, monkeypatch):
    monkeypatch.chdir(swept.folder)
    for folder in (swept.folder, Path("..", swept.folder.name)):
        assert {shlex.split(row[-1])[2] for row in texts(replay_table(Results(folder)))} == {"."}


def test_a_command_asks_for_no_more_than_a_replay_can_hold(swept, monkeypatch):
    assert loops.MOST_REPLAYED_VOTES == MOST_ROWS
    monkeypatch.setattr(loops, "MOST_REPLAYED_VOTES", 100)
    assert loops.replay_command(swept, Path(), 1, 0).endswith("--cell 1 --rounds 3")  # 2 rules of 15 voters


def test_the_terminal_has_the_round_the_undecided_and_a_command(turned, capsys):
    show_results(turned)
    printed = capsys.readouterr().out
    assert "100% (round 30)" in printed
    assert f" {rows_of(turned.summary, 'strong')['final_undecided'].item():.3f} " in printed
    assert f"votefusion replay {turned.folder} --replication 0\n" in printed


def test_a_table_of_the_report_prints_in_the_terminal_too(swept, capsys):
    show(summary_table(swept))
    printed, row = " ".join(capsys.readouterr().out.split()), swept.summary.iloc[-1]
    assert printed.startswith("Summary") and printed.endswith("its 95% interval.")
    assert "Cell 1: liars.count = 7" in printed
    assert f"truth discovery {interval(row.final_error, row.final_low, row.final_high)}" in printed


def test_a_replay_prints_the_rounds_of_the_turn(turned, capsys):
    show_replay(simulator.replay(turned.folder, 0, figure=False))
    table = capsys.readouterr().out.split("In replication 0, ")[2]
    rounds = {int(line.split()[0]): line for line in table.splitlines() if line[:1].isdigit()}
    assert "62%" in rounds[1]  # 8 of 13
    assert "(wrong)" not in rounds[29]
    assert "(wrong)" in rounds[30]


def test_each_stable_state_has_its_probability(turned):
    rows = [row for row in texts(states_table(turned)) if row[0] == "log-odds"]
    ended = rows_of(turned.stable_states, "log-odds")
    assert [row[2] for row in rows] == [rarity(share) if share else "none seen" for share in ended["probability"]]
    assert rows[-1][1] == "near none of these"
    assert rows[ended["probability"].argmax()][1].lstrip("≈ ") > "0.9"


@pytest.mark.parametrize(
    ("stored", "prior", "told"), [(2, [0.7, 0.3, 0], True), (2, [0.5, 0.5, 0], False), (3, [0.7, 0.3, 0], False)]
)
def test_an_earlier_meaning_of_lock_in_is_told_where_it_differs(tmp_path, stored, prior, told):
    results = simulator.run(scenario(prior=prior, rare_errors="never"), out=tmp_path, workers=1, report=False)
    findings(results)  # reads the tables, which are of today's format
    results.run["format"] = stored
    assert ("commonest answer" in findings(results)[-1]) == told


def test_rules_are_compared_in_pairs_from_best_to_worst(turned):
    rows = comparisons_table(turned).rows
    order = turned.summary.sort_values("final_error", kind="stable")["rule"].tolist()
    assert [row[0] for row in rows] == order
    for place, column, other in ((1, 1, "plurality"), (3, 2, order[0]), (2, 3, order[1])):
        stated = float(rows[place][column].text.partition(",")[0])
        assert stated == pytest.approx(turned.compare(order[place], other)["difference"].item(), abs=0.006)
