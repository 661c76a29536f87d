import json
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

pytest.importorskip("tomli_w", reason='needs the dashboard: pip install ".[app]"')

import simulator
from analysis.findings import findings
from simulator.dashboard.link import opening
from simulator.dashboard.panel import ControlPanel
from simulator.dashboard.runs import file_name, runs_of
from simulator.dashboard.view import view_of
from simulator.scenario.files import as_toml, shipped_scenarios
from tests.builders import MIXED, first_cell, play, scenario


def carry_on():
    pass


def start_of(source, **overrides):
    panel = ControlPanel(simulator.load_scenario(source, overrides))
    return panel.document_of(panel.start)


def first_run(source, **overrides):
    return next(runs_of("test", start_of(source, **overrides), carry_on))


def errors_drawn(view, line):
    """Read off the axis, as the page's reader would. The first point only leads in."""
    downs, labels = zip(*view["plot"]["errors"][::-1], strict=True)
    return np.interp([float(point.split(",")[1]) for point in line.split()[1:]], downs, list(map(float, labels)))


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_shipped_scenario_saves_as_its_first_cell(name):
    start = start_of(name)
    saved, first = first_cell(tomllib.loads(as_toml(start))), first_cell(name, {"replications": start["replications"]})
    assert saved.counts == first.counts
    sizeless = [cell.resolved() | {"voter_count": None} for cell in (saved, first)]
    for document in sizeless:
        for table in document["voters"].values():
            table.update(count=None, share=None)
    assert sizeless[0] == sizeless[1]


def test_the_numbers_and_the_finding_are_those_of_a_run_of_the_same_settings(run):
    voters = {
        "honest": {"share": "rest", "gamma": {"from": 0.4, "to": 0.9}},
        "malicious": {"share": 0.3, "start": 6},
    }
    source = scenario(voters=voters, voter_count=9, tasks_per_round=2, record_every=3, rare_errors="never")
    panel = ControlPanel(simulator.load_scenario(source))
    document = panel.document_of(panel.start | {"rules": ["catd", *panel.start["rules"]]})
    (own,) = runs_of("test", document, carry_on)
    view, results = view_of(own, None, carry_on), run(source, rules={"truth-discovery": {}, "catd": {}})
    expected = findings(results, Path(file_name("test", document)))

    assert view["findings"][: len(expected)] == expected
    assert_frame_equal(own.summary.drop(columns="source"), results.summary)
    assert view["rounds"] == [0, 1, 3, 6, 9, 10]
    drawn = np.concatenate([errors_drawn(view, rule["line"]) for rule in view["rules"]])
    assert drawn == pytest.approx(results.trajectory["error"].to_numpy(), abs=1e-4)
    exact = results.trajectory["exact"].dropna().to_numpy()
    assert errors_drawn(view, view["plot"]["exact"]) == pytest.approx(exact, abs=1e-4)
    assert ["attack by malicious" in text for text in view["standing"]] == [False] * 3 + [True] * 3
    shares = results.weights.query("round == 10 and group == 'malicious'")["share"]  # as that round begins
    assert own.recording.shares[0, :, 4, 1] == pytest.approx(shares.to_numpy())
    assert own.recording.weights[0, :, 4, 6:].sum(axis=1) / 9 == pytest.approx(shares.to_numpy())


def test_rare_errors_get_wide_intervals_first_and_then_the_numbers_of_a_run(run):
    source = scenario(rounds=5, voters={"honest": {"count": 15, "gamma": 0.8}})
    early, final = runs_of("test", start_of(source), carry_on)
    results = run(source)
    assert (early.is_final, final.is_final) == (False, True)
    assert_frame_equal(final.summary.drop(columns="source"), results.summary)
    assert final.findings == findings(results)
    assert "cannot be told from plurality" in early.findings[0]
    assert (early.summary["final_high"] > 100 * final.summary["final_high"]).all()
    before, after = (view_of(each, None, carry_on)["table"]["rows"][1][0] for each in (early, final))
    assert before.text.startswith("under 0.1") and after.remark == "by rare-event sampling"


def test_one_replication_has_a_running_error_on_an_axis_that_fits():
    whole = first_run(scenario(rounds=60, rare_errors="never"))
    played = play(whole.cell, range(7, 8))
    wrong = (played["decisions"][:, 1] != played["truths"]).ravel()
    view = view_of(whole, 7, carry_on)
    running = [wrong[max(n - 4, 0) : n].mean() for n in range(1, 61)]
    assert errors_drawn(view, view["rules"][1]["line"]) == pytest.approx(running, abs=1e-4)
    assert view["table"]["rows"][1][-1].startswith(f"{wrong[-12:].sum()} of 12")
    weights = played["weights"][30, 1, :, 0]
    assert view["rules"][1]["positive"]["bars"][30] == pytest.approx(weights / weights.mean(), abs=0.006)

    mean = view_of(
        first_run(scenario(voters={"honest": {"count": 5}}, replications=200, rare_errors="never")), None, carry_on
    )
    highest = max(errors_drawn(mean, rule["band"]).max() for rule in mean["rules"])
    assert highest <= float(mean["plot"]["errors"][-1][1]) <= 1.5 * highest < 0.2


def test_smoothing_keeps_the_jump_at_which_an_attack_starts():
    voters = {"honest": {"count": 1, "gamma": 1.0}, "malicious": {"count": 2, "gamma": 1.0, "start": 31}}
    view = view_of(first_run(scenario(voters=voters, rounds=60, rare_errors="never")), None, carry_on)
    assert "up to 4" in view["plot"]["note"]
    assert errors_drawn(view, view["rules"][0]["line"]).tolist() == [0] * 30 + [1] * 30
    assert view["plot"]["attacks"] == [(50, 50, 1)]


@pytest.mark.parametrize(
    "changes",
    [
        {"committee": {"size": 3, "by": "stake"}, "rules": {"stake": {"slash": 0.1}, "guarded": {}}},
        {"rules": {"early": {"kind": "plurality", "stop": {"lead": 2}}}, "rounds": 1, "replications": 1},
        {"voters": {**MIXED, "malicious": {"count": 2, "strength": {"rounds": [1, 10], "values": [0, 1]}}}},
        {"voters": {**MIXED, "$x_": {"kind": "disguised", "count": 91}, "none": {"kind": "noisy", "count": 0}}},
        {"voters": {"honest": {"count": 3, "gamma": 1.0}}},
    ],
    ids=["committee", "stopping", "schedule", "no theory", "no errors"],
)
def test_every_kind_of_scenario_has_a_view_with_all_its_groups(changes):
    whole = first_run(scenario(**changes))
    for replication in (None, 0):
        text = json.dumps(view := view_of(whole, replication, carry_on), allow_nan=False)
        assert "nan" not in text
        assert [group["name"] for group in view["groups"]] == list(whole.cell.population.present)
        bars = {len(frame) for rule in view["rules"] for frame in rule["positive"]["bars"]}
        assert bars == {view["groups"][-1]["bars"][1]}


def test_sliders_are_for_plain_numbers_and_only_rules_of_rounds_are_offered():
    voters = {
        "honest": {"count": 1},
        "exact": {"kind": "honest", "count": 1, "accuracy": 1, "stake": 2},
        "spread": {"kind": "honest", "count": 2, "gamma": {"from": 0, "to": 1}, "stake": {"zipf": 1}},
        "matrix": {"kind": "honest", "count": 1, "matrix": np.eye(3)},
    }
    panel = ControlPanel(simulator.load_scenario(scenario(voters=voters, committee={"size": 3})))
    labels = [[slider["label"] for slider in own] for own in panel.for_page()["sections"]]
    assert labels == [["count", "γ"], ["count", "accuracy", "stake"], ["count"], ["count"], ["size"]]
    assert "guarded" in first_cell(panel.document_of(panel.start | {"rules": list(panel.rules)})).rules


def test_negative_weight_is_kept_apart_and_no_mean_cancels_it():
    voters = {"honest": {"count": 3, "gamma": 0.5}, "malicious": {"count": 2, "gamma": 0.9}}
    rules = {"log-odds": {}, "truth-discovery": {}}
    whole = first_run(scenario(voters=voters, rules=rules, rounds=30, rare_errors="never"))
    _, signed, unsigned = view_of(whole, None, carry_on)["rules"]
    weights = play(whole.cell, range(whole.cell.replications))["weights"][29, 1]
    parts = weights / abs(weights).sum(axis=0)
    assert (parts[3] < 0).any() and (parts[3] > 0).any()
    for side, sign in {"positive": 1, "negative": -1}.items():
        own = (sign * parts).clip(min=0).mean(axis=1)
        assert signed[side]["bars"][29] == pytest.approx(5 * own, abs=0.006)
        assert signed[side]["shares"][29] == pytest.approx([100 * own[:3].sum(), 100 * own[3:].sum()], abs=0.006)
    assert unsigned["negative"] is None


def test_the_attack_command_names_the_file_that_these_settings_save_as():
    voters = {"honest": {"count": 4, "gamma": 0.8}, "malicious": {"count": 3, "gamma": 0.8}}
    document = start_of(scenario(voters=voters, rounds=40, replications=200, rare_errors="never"))
    *_, advice, source = next(runs_of('-my "best": 2', document, carry_on)).findings
    file = file_name('-my "best": 2', document)
    assert shlex.split(advice[advice.index("votefusion") :])[1:] == ["attack", file, "--group", "malicious"]
    assert "Save as a scenario" in source
    assert file.startswith("my-best-2-") and file != file_name('-my "best": 2', document | {"replications": 10})


@pytest.mark.parametrize(("key", "value"), [("gamma", 0.995), ("stake", 1234567.891), ("start", 500), ("count", 10**7)])
def test_a_slider_stops_at_the_scenarios_own_value(key, value):
    voters = {"honest": {"count": 3}, "malicious": {"count": 1, key: value}}
    panel = ControlPanel(simulator.load_scenario(scenario(voters=voters)))
    (slider,) = [each for each in panel.sliders if each.key == f"voters.malicious.{key}"]
    assert value == slider.start and value in slider.stops and len(slider.stops) < 2100
    echoed = panel.start | {"sliders": list(map(float, panel.start["sliders"]))}
    assert file_name("test", panel.document_of(echoed)) == file_name("test", panel.document_of(panel.start))


@pytest.mark.parametrize(
    "query",
    [
        "voters.honest.count=21",
        "voters.honest.count=1.5",
        "voters.honest.count=-1",
        "voters.honest.gamma=nan&voters.honest.gamma=1e999&voters.honest.gamma=",
        "voters.honest.matrix=matrix.csv&plugin=mine.py&rounds=9",
        "replications=1000000",
        "replication=1e300",
        "rule=ebcc&show=catd",
        "scenario=another&voters.honest.count=2",
        "%ff%00&" * 1000,
    ],
    ids=lambda query: query[:40],
)
def test_an_address_sets_nothing_that_no_control_offers(query):
    panel = ControlPanel(simulator.load_scenario(scenario(voters={"honest": {"count": 3, "gamma": 0.8}})))
    opened = opening(panel, query)
    assert "ignored" in (notice := opened.pop("notice")) and len(notice) < 300
    assert opened == {"choice": panel.start, "replication": None, "shown": None}


def test_a_faulty_rule_is_named_and_work_can_be_abandoned():
    @simulator.register_rule("broken")
    class Broken(simulator.Rule):
        def learn(self, ballots, reference):
            raise KeyError("oops")

    def abandon():
        raise TimeoutError

    with pytest.raises(Exception, match=r"rules\.broken: KeyError: 'oops'"):
        first_run(scenario(rules={"broken": {}}))
    with pytest.raises(TimeoutError):
        next(runs_of("test", scenario(), abandon))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"voters": {"honest": {"count": 10**7}}}, "10,000,000 voters are over"),
        ({"rounds": 10**8}, "100,000,000 rounds are over"),
        ({"replications": 10**7}, "1,800,000,000 votes"),
        ({"replications": 500, "classes": 500, "rules": {"dawid-skene": {}}}, "numbers in memory"),
    ],
)
def test_settings_too_large_for_the_page_are_refused(changes, message):
    with pytest.raises(simulator.InputError, match=message):
        next(runs_of("test", scenario(**changes), carry_on))


def test_many_voters_get_fewer_replications():
    assert start_of(scenario(voters={"honest": {"count": 1000}}, rounds=1000, replications=2000))["replications"] == 20
