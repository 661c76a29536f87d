import json
import shutil

import numpy as np
import pytest

import simulator
from analysis.results import Results
from simulator.model import VotingModel
from simulator.scenario.blocks import block_size, split
from tests.builders import MIXED, ROOT, first_cell, scenario


def test_a_replay_has_the_decisions_it_had_among_10000_replications(run):
    overrides = {"replications": 10_000, "rounds": 60}
    results, tested = run("near-the-edge", **overrides), first_cell("near-the-edge", overrides)
    named = results.locked_in.query("rule == 'truth-discovery-max'").iloc[-1]
    for replication in (named["replication"], 9999):
        block = next(part for part in split(range(10_000), block_size(tested)) if replication in part)
        model, inside = VotingModel(tested, block), []
        while model.running:
            model.step()
            inside.append([node.decisions[0, block.index(replication)] for node in model.nodes])
        alone = simulator.replay(results.folder, replication, figure=False).decisions
        assert alone["decision"].cat.codes.tolist() == np.transpose(inside).ravel().tolist()
    alone = simulator.replay(results.folder, named["replication"], figure=False).decisions
    assert 1 - alone.query("rule == 'truth-discovery-max' and round > 48")["correct"].mean() == pytest.approx(
        named["final_error"]
    )


def test_the_listed_votes_and_weights_give_the_listed_decisions(run):
    results = run(scenario(classes=["NA", "007", "=1+1"], sweep={"voters.noisy.participation": [1, 0.5]}))
    replay = simulator.replay(results.folder, 3, cell=1, figure=False)
    assert replay.votes["vote"].isna().any()
    scores = replay.votes.groupby(["rule", "round", "vote"], observed=False)["weight"].sum().unstack()
    chosen = scores.to_numpy()[np.arange(20), replay.decisions["decision"].cat.codes]
    assert chosen == pytest.approx(scores.max(axis=1).to_numpy())
    assert ",=1+1" not in (replay.folder / "votes.csv").read_text()


def test_a_replay_needs_no_file_but_the_results(cli, tmp_path):
    (tmp_path / "m.csv").write_text("0.7,0.3\n0.4,0.6\n")
    (tmp_path / "s.toml").write_text('classes = 2\nrounds = 20\n[voters.noisy]\ncount = 3\nmatrix = "m.csv"\n')
    assert cli("s.toml", "--out", "r", "--no-report").status == 0
    (tmp_path / "m.csv").unlink()
    ending = cli("replay", "r", "--replication", 7, "--rounds", 5)
    assert (ending.status, "replication 7" in ending.out) == (0, True)
    assert {"decisions.csv", "votes.csv", "replay.png"} <= {path.name for path in (tmp_path / "r/replay-7").iterdir()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"replication": 20, "cell": 0}, "from 0 to 19"),
        ({"replication": 0}, "give --cell from 0 to 1"),
        ({"replication": 0, "cell": 0, "rounds": 11}, "from 1 to 10"),
    ],
)
def test_what_the_run_does_not_hold_is_refused(run, arguments, cause):
    with pytest.raises(simulator.InputError, match=cause):
        simulator.replay(run(scenario(sweep={"seed": [1, 2]})).folder, **arguments)


@pytest.mark.parametrize(("number", "changed"), [(0, "log-odds"), (1, "dawid-skene")])
def test_a_run_of_the_first_engine_replays_as_it_went_or_says_why_not(tmp_path, caplog, number, changed):
    folder, differing = shutil.copytree(ROOT / "tests/fixtures/format-2", tmp_path / "old"), set()
    stored = Results(folder).replications.loc[number].set_index(["replication", "rule"])["error"]
    for replication in range(16):
        replay = simulator.replay(folder, replication, cell=number, figure=False)
        errors = 1 - replay.decisions.groupby("rule", observed=True)["correct"].mean()
        differing |= {rule for rule, error in errors.items() if error != pytest.approx(stored[replication, rule])}
    assert {changed} <= differing <= set(replay.doubts) == {changed, "log-odds", "guarded"}
    assert all(doubt in caplog.text and "Run the scenario again" in doubt for doubt in replay.doubts.values())


def made_by_engine(results, engine):
    results.run["versions"]["engine"] = engine
    (results.folder / "run.json").write_text(json.dumps(results.run))
    return results.folder


@pytest.mark.parametrize(
    ("voters", "doubted"),
    [({}, {"mine"}), ({"disguised": {"count": 2}}, {"plurality", "mine", "bayes", "catd", "guarded"})],
)
def test_plugins_are_doubted_and_so_are_all_rules_that_disguised_voters_react_to(cli, run, voters, doubted):
    simulator.register_rule("mine")(type("Mine", (simulator.Rule,), {}))
    rules = {"mine": {}, "bayes": {}, "catd": {}, "guarded": {"candidates": ["dawid-skene"]}}
    results = run(scenario(rules=rules, voters=MIXED | voters, rare_errors="never"))
    assert not simulator.replay(results.folder, 0, figure=False).doubts
    lines = cli("replay", made_by_engine(results, 1), "--replication", 0).out.splitlines()
    assert {line.split()[3] for line in lines if "may have decided otherwise" in line} == doubted
    with pytest.raises(simulator.InputError, match="another release's engine"):
        simulator.replay(made_by_engine(results, 99), 0)
