"""The shortcuts for long schedules and many classes give the plain numbers, for less work."""

import numpy as np
import pytest
from scipy.stats import binom

from analysis import theory
from analysis.text import csv_pairs, csv_text
from simulator import VoterGroup
from simulator.study import procedures
from simulator.study.theory import Prediction
from tests.builders import CASES, cell, first_cell

RAMP = {"rounds": [1, 400], "values": [0, 1]}
LIARS = {"kind": "malicious", "count": 2, "strength": RAMP}


def calls_to(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_a_long_schedule_is_not_worked_out_round_by_round(monkeypatch):
    calls, tested = calls_to(monkeypatch, procedures, "plurality_evaluation"), first_cell(CASES / "slow-schedule.toml")
    prediction = Prediction(tested)
    errors = [prediction.exact(phase)[0]["value"] for phase in tested.phases]
    assert len(errors) == 3000 and len(calls) <= 4
    ((_, crowd),) = tested.population.parts(tested.population.phase_in(1234))
    assert errors[1233] == pytest.approx(theory.exact_error(crowd).overall.value, rel=1e-12)


def test_the_error_on_a_schedule_is_the_binomial_tail_however_small():
    tested = cell(classes=2, rounds=400, voters={"liars": {**LIARS, "count": 21, "accuracy": 1}})
    errors = [Prediction(tested).exact(tested.population.phase_in(number))[0]["value"] for number in (1, 2, 200, 400)]
    assert errors == pytest.approx(binom.sf(10, 21, np.array([0, 1, 199, 399]) / 399), rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("liars", "changes"),
    [
        ({"liars": {**LIARS, "start": 100, "participation": 0.7}}, {"prior": [0.7, 0.2, 0.1]}),
        ({"liars": {**LIARS, "gamma": {"from": 0.2, "to": 0.9}, "hard_gamma": 0.1}}, {"hard_tasks": 0.3}),
        ({"liars": LIARS, "others": {**LIARS, "strength": {**RAMP, "values": [1, 0.2]}}}, {"committee": {"size": 3}}),
        ({"liars": {**LIARS, "collude": True}}, {}),
        ({"liars": {**LIARS, "stake": 5}}, {"committee": {"size": 3, "by": "stake"}}),
    ],
)
def test_each_round_of_a_schedule_has_the_error_of_its_own_crowd(liars, changes):
    tested = cell(rounds=400, voters={"honest": {"count": 3}, **liars}, **changes)
    prediction = Prediction(tested)
    for phase in map(tested.population.phase_in, (1, 50, 150, 400)):
        overall, by_class = prediction.exact(phase)
        plain = theory.outcomes(tested.population.parts(phase), procedures.procedure_of(tested))["exact"]
        expected = [answer.value for answer in (plain.overall, *plain.by_class)]
        assert [row["value"] for row in (overall, *by_class)] == pytest.approx(expected, rel=1e-9)


def test_the_matrices_of_a_thousand_classes_are_worked_out_once(monkeypatch):
    calls, tested = calls_to(monkeypatch, VoterGroup, "intentions"), first_cell(CASES / "slow-1000-classes.toml")
    assert Prediction(tested).margins[1, 2] == pytest.approx((25 * 0.6 - 3 * (0.8 - 0.2 / 999)) / 28)
    assert tested.population.margin(frozenset()) > 0 and len(calls) == len(tested.groups)


@pytest.mark.parametrize("lead", [[], ["a,b", "-x"]])
def test_pairs_are_written_as_any_other_rows(lead):
    names, values = ["=1+1", 'say "no",\r\n', "NA"], np.array([[0, 0.1, np.nan], [0.1, 0, -1e-20], [np.nan, 1, 0]])
    rows = [(names[k], names[j], float(values[k, j])) for k in range(3) for j in range(3) if k != j]
    assert csv_pairs(names, values, lead) == csv_text(rows, lead)
