"""A rule that has only `fit` takes each round of a scenario for a table."""

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import RULE_KINDS, Decisions, InputError, Rule, Votes, register_rule
from simulator.model import simulate
from simulator.rules import FixedSettings
from simulator.runner.jobs import missing_votes, simulate_missing
from simulator.runner.local import Runner
from simulator.runner.supply import VOTES_WORTH_WORKERS
from simulator.scenario.json_schema import json_schema
from simulator.store.work import Store
from tests.builders import cell, play, scenario, standard_errors

FITTED = [name for name, kind in RULE_KINDS.kinds.items() if kind.fits_each_round()]


@pytest.fixture(autouse=True)
def head_count():
    @register_rule("head-count")
    class HeadCount(Rule):
        @classmethod
        def fit(cls, votes, settings):
            scores = np.zeros((votes.tasks, votes.classes))
            np.add.at(scores, (votes.task, votes.label), 1)
            assert votes.per_voter.all() and votes.per_task.all() and scores.sum(axis=0).all()
            return votes.winners(scores)


def random_panel(seed):
    """Small and sparse, so that tasks, voters and classes go without votes."""
    rng = np.random.default_rng(seed)
    honest, liars = rng.integers(2, 6, 2).tolist()
    voters = {
        "honest": {"count": honest, "gamma": rng.uniform(), "participation": rng.uniform(0.1, 0.7), "churn": 0.1},
        "malicious": {"count": liars, "participation": rng.uniform(0.1, 0.7), "collude": bool(rng.integers(2))},
    }
    committee = {"committee": {"size": 3, "by": "weight"}} if seed % 2 else {}
    return {
        "voters": voters,
        "classes": int(rng.integers(2, 9)),
        "tasks_per_round": int(rng.integers(2, 12)),
        **committee,
    }


def fitted_by_hand(kind, settings, votes, tie_draws):
    """`votes` is (voters, tasks). The leading classes come from `fit`, and the draw among them is made here."""
    rows = pd.DataFrame([(t, v, label) for (t, v), label in np.ndenumerate(votes.T) if label >= 0])
    decisions = np.full(len(tie_draws), -1)
    if len(rows):
        places, (tasks, voters, classes) = zip(*(pd.factorize(rows[n], sort=True) for n in rows), strict=True)
        sizes = len(tasks), len(voters), len(classes)
        found = kind.fit(Votes(*np.array(places, np.int32), *sizes, tie_draws[tasks]), settings)
        for place, task in enumerate(tasks):
            leaders = found.ties[found.ties[:, 0] == place, 1].tolist() or [found.labels[place]]
            decisions[task] = classes[leaders[int(tie_draws[task] * len(leaders))]]
    return decisions


@pytest.mark.parametrize("seed", range(12))
def test_a_fitted_head_count_is_plurality_tie_for_tie(seed):
    decisions = play(cell(**random_panel(seed), rounds=3, replications=15, rules={"head-count": {}}))["decisions"]
    assert np.array_equal(decisions[:, 0], decisions[:, 1])


@pytest.mark.parametrize("seed", range(4))
def test_each_round_is_decided_as_its_table_is(seed):
    rules = {name: {} for name in FITTED} | {"ebcc": {"starts": 2}}
    if seed >= 2:
        del rules["recommended"]  # which takes the time of all the others
    tested = cell(**random_panel(seed), rounds=2, rules=rules)
    seen = play(tested, range(5, 7))
    for place, rule in list(enumerate(tested.rules.values()))[1:]:
        for n, r in np.ndindex(2, 2):
            expected = fitted_by_hand(*rule, seen["heard"][n, place, ..., r], seen["tie_draws"][n, :, r])
            assert np.array_equal(seen["decisions"][n, place, :, r], expected), rule.settings.kind


def test_fuse_gives_the_labels_of_a_replay(tmp_path):
    voters = {"honest": {"count": 9, "gamma": {"from": 0, "to": 0.9}, "participation": 0.7}}
    source = scenario(voters=voters, rounds=1, replications=2, tasks_per_round=40, rules={"recommended": {}})
    simulator.run(source, out=tmp_path, report=False)
    replay = simulator.replay(tmp_path, 1, figure=False)
    votes = replay.votes.query("rule == 'recommended'").dropna(subset="vote")
    fused = simulator.fuse(votes[["task", "voter", "vote"]], rules=[]).labels
    decided = replay.decisions.query("rule == 'recommended'").set_index("task")["decision"]
    assert fused["label"].tolist() == decided[fused["task"].astype(int)].tolist() and len(fused) == 40


def test_the_group_that_is_listed_first_does_not_win_between_mirrored_camps():
    voters = {"honest": {"count": 4, "gamma": 1}, "malicious": {"count": 4, "gamma": 1}}
    rules = {"m-msr": {}, "recommended": {}}
    seen = play(cell(voters=voters, classes=2, rounds=1, replications=24, tasks_per_round=40, rules=rules))
    errors = (seen["decisions"][0, 1:] != seen["truths"]).mean(axis=(1, 2))
    assert standard_errors(errors, 0.5, 24).max() < 4


def test_blocks_and_other_rules_change_nothing():
    def errors(rules, block):
        return simulate(cell(**random_panel(1), rounds=2, rules=rules), range(9), block).errors[1]

    assert np.array_equal(errors({"bwa": {}}, 1), errors({"bwa": {}, "mace": {}}, 9))


def test_methods_for_single_tasks_decline_it(run):
    voters = {"honest": {"count": 5, "gamma": 1}}
    rules = {"head-count": {}, "guarded": {"candidates": ["head-count"]}}
    results = run(scenario(voters=voters, rounds=1, tasks_per_round=10, rules=rules), rare_errors="always")
    summary = results.summary.set_index("rule")
    assert set(summary["method"][list(rules)]) == {"replications"} and np.isnan(summary.at["head-count", "lock_in"])
    assert summary.at["head-count", "error_high"] == pytest.approx(1 - 0.025 ** (1 / 20))  # of 20 trials, and not 200
    assert results.trajectory.query("rule != 'plurality'")["delta"].isna().all()
    assert results.theory.query("rule == 'head-count'").empty


def test_a_guard_follows_a_fitted_candidate_that_is_better():
    voters = {"honest": {"count": 3, "gamma": 0.95}, "noisy": {"count": 12, "gamma": 0}}
    rules = {"bwa": {}, "guarded": {"candidates": ["bwa"], "gold": 1}}
    seen = play(cell(voters=voters, rounds=60, tasks_per_round=100, rules=rules), range(1))
    plurality, bwa, guard = seen["decisions"].swapaxes(0, 1)
    assert ((guard == plurality) | (guard == bwa)).all()
    assert (guard == bwa)[-10:].mean() > (guard == plurality)[-10:].mean()


@pytest.mark.parametrize(
    ("rules", "tasks", "words"),
    [
        ({"ebcc": {}}, 1, "rules.ebcc: .* Set tasks_per_round"),
        ({"bwa": {"gold": 0.1}}, 5, "rules.bwa.gold"),
        ({"head-count": {"gold": 0.1, "feedback": "none"}}, 5, "Remove its feedback and gold"),
        ({"head-count": {"stop": {"lead": 2}}}, 5, "Remove its stop"),
        ({"head-count": {"forced_errors": 1, "max_weight_ratio": 2}}, 5, "its forced_errors and max_weight_ratio"),
        ({"guarded": {"candidates": [{"kind": "head-count", "feedback": "none"}]}}, 5, "Remove its feedback"),
    ],
)
def test_what_means_nothing_is_refused(rules, tasks, words):
    with pytest.raises(InputError, match=words):
        cell(rules=rules, tasks_per_round=tasks)


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda votes: 1 / 0, "ZeroDivisionError"),
        (lambda votes: votes.label, "must give what"),
        (lambda votes: votes.label.fill(0), "read-only"),
        (lambda votes: Decisions(np.full(votes.tasks, votes.classes), np.empty((0, 2))), "class that does not exist"),
        (lambda votes: Decisions(np.zeros(1, int), np.empty((0, 2))), "shape"),
    ],
)
def test_a_faulty_fit_is_bad_input(fit, words):
    register_rule("mine")(type("Mine", (Rule,), {"fit": classmethod(lambda cls, votes, settings: fit(votes))}))
    with pytest.raises(InputError, match=f"rules.mine: .*{words}.* class Mine"):
        play(cell(rules={"mine": {}}, tasks_per_round=5), range(1))


def test_it_takes_its_table_settings():
    @register_rule("mine")
    class Mine(Rule):
        class TableSettings(FixedSettings):
            label: int = 0

        @classmethod
        def fit(cls, votes, settings):
            return Decisions(np.full(votes.tasks, settings.label), np.empty((0, 2)))

    decisions = play(cell(rules={"mine": {"label": -1}}, tasks_per_round=5), range(1))["decisions"]
    assert (decisions[:, 1] == -1).all() and "label" in json_schema()["definitions"]["rules.mine"]["properties"]


def test_few_votes_that_are_slow_to_fit_get_workers_and_short_jobs():
    class Planner(Runner):
        def as_finished(self, function, jobs):
            self.sizes = [len(part) for (_work, part, _cost), _arguments in jobs]
            return iter(())

    cells, planner = simulator.load_scenario("adversaries"), Planner()
    assert sum(each.votes for _, each in cells) < VOTES_WORTH_WORKERS < missing_votes(cells, Store())
    simulate_missing(cells, Store(), planner, print)
    assert max(planner.sizes) < 5 and sum(planner.sizes) == sum(each.replications for _, each in cells)
