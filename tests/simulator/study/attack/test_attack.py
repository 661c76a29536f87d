"""The command `attack`: how strong its attacks are, and what it writes and says."""

import shlex
import tomllib

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.attacks import Attacks, findings
from simulator import InputError
from simulator.study.attack import search
from tests.builders import scenario, tables
from tests.optimal_attack import Game, random_game

ODD = '=a/<b> "$x$'
VOTERS = {"honest": {"count": 7, "accuracy": 0.8}, "liars": {"kind": "malicious", "count": 2}}
AUDITED = {"kind": "log-odds", "feedback": "none", "gold": 0.5}
SMALL = scenario(voters=VOTERS, replications=12, rounds=6)


@pytest.fixture
def attack(tmp_path):
    return lambda source, **options: simulator.attack(source, "liars", out=tmp_path, report=False, **options)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    sweep = {"committee.size": [3, 7], "voters.liars.count": [0, 2]}
    source = scenario(voters=VOTERS, committee={"size": 3}, rules={ODD: AUDITED, "bayes": {}}, sweep=sweep)
    folder = tmp_path_factory.mktemp("swept")
    simulator.attack(source | {"replications": 30, "rounds": 8}, "liars", out=folder, workers=1)
    return Attacks(folder)


def test_the_best_attack_in_one_round_is_to_be_wrong():
    game = Game(classes=2, honest=2, accuracy=0.9, attackers=1, rounds=1, formula="sum")
    assert game.best_error("weights") == game.best_error("votes") == pytest.approx(1 - 0.9**2)


@pytest.mark.parametrize("seed", range(3))
def test_it_comes_near_the_best_of_all_attacks_and_does_not_pass_it(attack, seed):
    game = random_game(np.random.default_rng(seed), shorter=5)
    for row in attack(game.scenario(replications=10_000)).query("rule == 'tested'").itertuples():
        best = game.best_error(row.sees)
        assert 0.9 * best < row.error < best + (row.error_high - row.error_low), game


def test_patient_liars_capture_a_rule_that_finds_out_those_who_always_lie(attack):
    voters = {"honest": {"count": 16, "accuracy": 0.85}, "liars": {"kind": "malicious", "count": 5, "accuracy": 1}}
    rules = {"max": {"kind": "truth-discovery", "normaliser": "max"}, "guarded": {}}
    found = attack(scenario(classes=2, voters=voters, rounds=60, replications=40, rules=rules), sees="Weights")
    plurality, strong, guarded = found.itertuples()
    assert set(found["sees"]) == {"weights"} and "reckon their chance" in strong.attack
    assert strong.typed_error < 0.1 and strong.error_low > 0.5 and np.isnan(strong.ceiling)
    assert plurality.ceiling == pytest.approx(0.0235, abs=1e-4) and guarded.error_high < guarded.ceiling


def test_each_file_repeats_its_attack_and_replays(swept, tmp_path):
    for row in swept.summary.loc[[2, 3]].itertuples():
        assert row.attack in tomllib.loads((swept.folder / row.file).read_text(encoding="utf-8"))["description"]
        again = simulator.run(swept.folder / row.file, out=tmp_path, report=False).summary.set_index("rule")
        assert row.error == pytest.approx(np.fmin(again.at[row.rule, "error"], row.ceiling), rel=1e-12)
        assert row.final_error == pytest.approx(again.at[row.rule, "final_error"], rel=1e-12)
    assert len(simulator.replay(tmp_path, 3, figure=False).decisions) == 2 * 8


def test_a_sweep_is_answered_by_each_choice_s_worst_cell(swept):
    worst = swept.worst_cases("votes").set_index("choice")
    assert (worst["voters.liars.count"] == 2).all() and len(worst) == 6 and worst["yardstick"].iloc[-2:].all()
    assert worst.at["plurality (committee.size = 3)", "votes_per_task"] == 3
    assert set(swept.summary.groupby("rule")["checks_per_task"].max()) == {0, 0.5}
    assert findings(swept)[0].startswith(f"With votes seen, the best worst case is that of {worst.index[0]}:")
    assert findings(swept)[-1].endswith("over the sweep of liars.count.")


def test_the_report_keeps_names_as_text_and_can_be_redrawn(swept, cli):
    before, page = tables(swept.folder), (swept.folder / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "=a/&lt;b&gt;" in page and b"\n3,0,\"'=a/" in before["attacks.csv"]
    assert all(f'id="{name}"' in page for name in ("worst-cases", "worst-by-cost", "worst-curve"))
    assert findings(swept)[0] in cli("report", swept.folder).out and tables(swept.folder) == before
    assert all((swept.folder / file).is_file() for file in swept.summary["file"])


def headline(swept, **columns):
    """For a plain rule, one with gold and a yardstick, in one cell."""
    found = Attacks(swept.folder)
    found.summary = swept.summary.loc[[3]].query("sees == 'votes'").assign(**columns)
    found.summary = found.summary.eval("error_low = error - 0.01 \n error_high = error + 0.01")
    return findings(found)


def test_the_headline_names_what_the_best_rule_needs_and_the_best_without_gold(swept):
    lead, without, *_ = headline(swept, error=[0.3, 0.1, 0.01], ceiling=[0.3, np.nan, np.nan])
    assert "error of 0.10 against the strongest attack found. It needs 7 votes a task, and gold for 50%" in lead
    assert without.startswith("Without gold it is that of plurality") and "no attack can exceed" in without


def test_a_choice_has_the_highest_ceiling_of_its_cells_or_none(swept):
    found = Attacks(swept.folder)
    rows = swept.summary.query("sees == 'votes' and rule == 'plurality'")
    found.summary = rows.assign(error=[0.1, 0.2, 0.1, 0.2], ceiling=[0.5, 0.2, np.nan, 0.2])
    assert found.worst_cases("votes")["ceiling"].fillna(-1).tolist() == [0.5, -1]


def test_of_rules_that_cannot_be_told_apart_the_one_with_a_proof_leads(swept):
    lead, level, *_ = headline(swept, error=[0.3, 0.29, 0.01], ceiling=[0.4, np.nan, np.nan])
    assert "that of plurality" in lead and "provably at most 0.40" in lead
    assert level.startswith("It is preferred for its proved ceiling")


def test_workers_change_nothing_and_a_second_call_searches_no_more(tmp_path, monkeypatch):
    for workers in (1, 2):
        simulator.attack(SMALL, "liars", out=tmp_path / str(workers), workers=workers, report=False)
    assert tables(tmp_path / "1") == tables(tmp_path / "2")
    sealed = simulator.attack(SMALL, "liars", sees="weights", out=tmp_path / "3", workers=1, report=False)
    pd.testing.assert_frame_equal(sealed, Attacks(tmp_path / "2").summary.query("sees == 'weights'"))
    monkeypatch.delattr(search.Search, "strongest")
    seen = simulator.attack(SMALL, "liars", sees="votes", out=tmp_path / "1", report=False)
    pd.testing.assert_frame_equal(seen, Attacks(tmp_path / "2").summary.query("sees == 'votes'"))
    assert len(list((tmp_path / "1/attacks").iterdir())) == 2


def test_an_edited_scenario_is_not_overwritten(attack, tmp_path):
    file = tmp_path / attack(SMALL | {"rules": {"plurality": {}}})["file"].iloc[0]
    file.write_text("mine")
    with pytest.raises(InputError, match="has been edited"):
        attack(SMALL)


def test_the_scenario_s_own_attack_takes_part(attack):
    @simulator.register_rule("password")
    class Password(simulator.Rule):
        def decide(self, ballots):
            opened = (ballots.votes[-2] == 1) & (ballots.votes[-1] == 2)
            return np.where(opened, -1, ballots.votes[0])

    @simulator.register_voter("insider")
    class Insider(simulator.VoterGroup):
        def vote(self, voter, tasks, drawn):
            return np.full_like(drawn, voter.index + 1)

    source = SMALL | {"voters": VOTERS | {"liars": {"kind": "insider", "count": 2}}, "rules": {"password": {}}}
    found = attack(source).query("rule == 'password'")
    assert (found["error"] == 1).all() and set(found["attack"]) == {"They do as the scenario says."}


@pytest.mark.parametrize("sealed", [False, True])
def test_a_voter_who_responds_is_tried_with_votes_sealed_only_if_it_says_so(attack, sealed):
    @simulator.register_rule("needs-all")
    class NeedsAll(simulator.Rule):
        def decide(self, ballots):
            return np.where((ballots.votes == -1).any(axis=0), -1, ballots.votes[0])

    @simulator.register_voter("silent")
    class Silent(simulator.VoterGroup):
        is_sealed = sealed

        def respond(self, turn):
            return np.full_like(turn.ballots.votes[turn.indices], -1)

    source = SMALL | {"voters": VOTERS | {"liars": {"kind": "silent", "count": 2}}, "rules": {"needs-all": {}}}
    assert (attack(source).query("rule == 'needs-all'")["error"] == 1).tolist() == [sealed, True]


def test_the_folder_of_a_run_takes_overrides_as_a_scenario_does(attack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    simulator.run(SMALL | {"rules": {"plurality": {}}}, out=folder, report=False)
    found = attack(folder, overrides={"sweep.voters.liars.count": np.arange(1, 3)})
    assert found["voters.liars.count"].tolist() == [1, 1, 2, 2]


def test_beside_other_voters_who_react_seeing_the_votes_is_no_handicap(attack):
    voters = {"honest": {"count": 11, "accuracy": 0.95}, "liars": {"kind": "malicious", "count": 4, "accuracy": 1}}
    source = SMALL | {"classes": 2, "voters": voters | {"disguised": {"count": 4}}, "rules": {"plurality": {}}}
    sealed, seen = attack(source | {"rounds": 3, "replications": 60}).itertuples()
    assert seen.error_high > sealed.error and sealed.error_high > sealed.typed_error > 0.01


def test_on_a_scale_they_vote_for_the_far_end(attack):
    voters = {"honest": {"count": 9, "accuracy": 1}, "liars": {"kind": "malicious", "count": 2}}
    rules = {"mean": {"kind": "truth-discovery", "distance": "squared", "feedback": "none"}}
    found = attack(scenario(classes=7, voters=voters, rules=rules), sees="weights").iloc[-1]
    assert found["error"] == 1 and "(in order: 6, 6, 6, " in found["attack"]  # 2 × 3 grades move a mean of 11 by 0.55


def test_a_rule_for_whole_tables_is_attacked_within_a_round(attack):
    voters = {"honest": {"count": 8, "accuracy": 0.8}, "liars": {"kind": "malicious", "count": 3, "accuracy": 1}}
    source = scenario(classes=2, voters=voters, rounds=1, tasks_per_round=100, replications=2, rules={"bwa": {}})
    seen = attack(source).iloc[-1]
    assert seen["error"] > 2 * seen["typed_error"]


def test_a_run_that_favours_learning_gives_a_command_that_attacks_that_very_run(cli):
    printed = cli(
        "amplification", "--set", "sweep={}", "--set", "rounds=12", "--set", "replications=200", "--no-report"
    )
    (sentence,) = (line for line in printed.out.splitlines() if line.startswith("This holds for the attack"))
    words = shlex.split(sentence.partition(": ")[2])
    assert words == ["votefusion", "attack", "results/amplification", "--group", "liars"]
    assert cli(*words[1:], "--set", "replications=5", "--no-report").status == 0
    assert Attacks("results/amplification-attack").scenario["rounds"] == 12
    without = cli("amplification", "--set", "voters.liars.count=0", "--set", "replications=50", "--no-report")
    assert "beats plurality" in without.out and "attack" not in without.out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--group", "lairs"], "no such group. Did you mean 'liars'"),
        (["--set", "voters.liars.count=0"], "--group liars: it has no voters.*--set voters.liars.count="),
        (["--sees", "all"], "--sees all: give weights"),
        (["--set", "rounds=1000000"], "the search is too large"),
        (["--set", "voters.crowd.count=900000"], "the search is too large"),
        (["--set", "sweep.seed={from=1, to=400000, steps=400000}"], "the search is too large"),
        (["--set", 'voters.fans={kind="copier", copies="liars", count=1}'], "fans copy it"),
        (["--set", "voters.liars.ballot=is-in", "--set", "voters.liars.ballot_size=2"], "answers a ballot"),
    ],
)
def test_what_cannot_be_searched_is_refused_before_any_work(cli, tmp_path, options, words):
    ending = cli("attack", "amplification", "--group", "liars", *options)
    assert ending.status == 2 and pd.Series(ending.err).str.contains(words).all() and not any(tmp_path.iterdir())
