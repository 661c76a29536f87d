import re

import pandas as pd
import pytest

from analysis.cells import RuleTraits, rules_explained
from analysis.columns import COLUMNS
from analysis.findings import findings, findings_of
from analysis.headline import headline
from analysis.results import Results
from tests.analysis.figures.drawn import group, rows_of, run, sleepers, theory
from tests.builders import ROOT

PERFECT = {"good": group(3, 1), "liars": group(0, 1, "malicious")}
TRAITS = dict.fromkeys(("plurality", "a", "b"), RuleTraits())


def details(results):
    """The sentences after the headline, without the one on stronger attacks."""
    sentences = findings(results)[results.summary["rule"].nunique() > 1 :]
    return [sentence for sentence in sentences if "votefusion attack" not in sentence]


def test_each_cell_of_a_small_sweep_gets_its_regime_and_its_errors(tmp_path_factory):
    results = run(tmp_path_factory, replications=400, sweep={"voters.liars.count": [3, 7]})
    errors = results.summary["final_error"].tolist()
    helped, harmed = details(results)
    assert helped.startswith(
        "With liars.count = 3, δ > 0 in all 3 classes: truth discovery lowered the error from "
        f"{errors[0]:#.2g} to {errors[1]:#.2g}"
    )
    assert harmed.startswith(
        "With liars.count = 7, δ < 0 in 3 of 3 classes: truth discovery raised the error from "
        f"{errors[2]:.2f} to {errors[3]:.2f}, and locked in on wrong answers in"
    )


def test_no_error_seen_is_not_called_an_error_of_0(tmp_path_factory):
    never, always = details(run(tmp_path_factory, voters=PERFECT, sweep={"voters.liars.count": [0, 9]}))
    assert never.endswith(f"erred in the final rounds, so both errors are under {1 - 0.025 ** (1 / 100):.3f}.")
    assert "truth discovery, like plurality, was always wrong in the final rounds" in always


def test_a_class_that_never_occurs_does_not_set_the_regime(tmp_path_factory):
    voters = {"all": {"kind": "honest", "count": 5, "matrix": [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [1, 0, 0]]}}
    without, within = details(run(tmp_path_factory, voters=voters, sweep={"prior": [[0.5, 0.5, 0], [0.4, 0.4, 0.2]]}))
    assert "δ > 0 in both classes that can occur:" in without
    assert "δ < 0 in 1 of 3 classes (“2”):" in within


def test_a_large_sweep_is_told_by_regime(tmp_path_factory):
    results = run(tmp_path_factory, voters=PERFECT, sweep={"voters.liars.count": list(range(7))})
    positive, zero, negative = details(results)
    assert (
        positive
        == "Where δ > 0 in every class (3 cells): truth discovery made no clear difference (in 3 neither erred)."
    )
    assert zero.startswith("Where the smallest δ is 0 (1 cell):")
    assert negative.startswith("Where δ < 0 in some class (3 cells):")
    assert negative.endswith("(in 3 both were always wrong).")


def test_plurality_alone_is_told_by_its_exact_error(tmp_path_factory):
    sweep = {"voters.all.count": [1, 3, 5, 7, 9, 11, 13]}
    results = run(tmp_path_factory, classes=2, voters={"all": group(1, 0.8)}, rules={"plurality": {}}, sweep=sweep)
    least = f"{theory(results, 'exact')[-1]:.1e}".replace("e-0", "e-")
    assert findings(results)[0].endswith(
        f"plurality's exact error ran from 0.10 with 1 voter down to {least} with 13 voters."
    )


def test_cells_whose_values_differ_only_past_the_cut_are_told_apart(tmp_path_factory):
    start = [[0.123, 0.456, 0.421], [0.2, 0.3, 0.5]]
    sweep = {"voters.liars.attack": [[*start, [1, 0, 0]], [*start, [0, 1, 0]]]}
    first, second = details(run(tmp_path_factory, sweep=sweep))
    assert first.startswith("With liars.attack = …1, 0…,")
    assert second.startswith("With liars.attack = …0, 1…,")


def test_a_quorums_error_is_split_and_not_called_lock_in(turned):
    (finding,), row = details(turned), rows_of(turned.summary, "strong").iloc[0]
    assert finding.startswith("δ > 0 in both classes in the final rounds: log-odds raised")
    assert finding.endswith(f"of which {row.final_undecided:#.2g} undecided and {row.final_wrong:#.2g} wrong.")


def test_a_good_end_does_not_hide_a_bad_start(tmp_path_factory):
    rules = {"truth-discovery": {"forced_errors": 30, "feedback": "plurality"}}
    results = run(tmp_path_factory, rules=rules)
    usual, own = results.summary["error"]
    (finding,) = details(results)
    assert "lowered the error" in finding
    assert finding.endswith(f"but had an error of {own:.2f} over all rounds against plurality's {usual:.2f}.")


def test_a_margin_that_holds_only_at_times_says_so(tmp_path_factory):
    quick = {"rounds": 10, "replications": 2, "rules": {"plurality": {}}}
    on_off = run(tmp_path_factory, voters=sleepers(start=1, off_rounds=1, count=7), **quick)
    assert findings(on_off)[0].startswith("δ < 0 in 3 of 3 classes in the worst phase of the final rounds:")
    hard = run(tmp_path_factory, hard_tasks=0.1, voters={"all": group(5, 0.9) | {"hard_accuracy": 0.1}}, **quick)
    assert findings(hard)[0].startswith("δ < 0 in 3 of 3 classes on the worst kind of task:")


def test_cells_of_unknown_margin_are_told_too(tmp_path_factory):
    voters = {"good": group(4, 0.6), "spies": group(1, 0.9, "disguised")}
    sweep = {"voters.spies.count": list(range(7))}
    known, unknown = details(run(tmp_path_factory, rounds=2, voters=voters, rules={"plurality": {}}, sweep=sweep))
    assert known.startswith("Where δ > 0 in every class (1 cell): plurality's exact error")
    assert unknown.startswith("Where δ is unknown (6 cells): plurality's simulated error")


def test_of_many_rules_the_best_real_one_and_the_worst_are_told(tmp_path_factory):
    rules = {
        "bayes": {},
        "same": {"kind": "plurality"},
        "truth-discovery": {},
        "all": {"kind": "plurality", "quorum": 1},
    }
    lead, told, _typed_attack = findings(run(tmp_path_factory, rules=rules))
    assert lead == "The best real rule is truth discovery: it beats plurality."
    assert re.fullmatch("δ > 0 in all 3 classes: truth discovery lowered the error .*; all raised the error .*", told)


def test_a_sampled_error_is_said_to_be_so(rare):
    assert all("(by rare-event sampling)" in sentence for sentence in details(rare))


def summary(*cells):
    """From each cell's errors of plurality, a and b, each known to 0.01 and each difference to 0.02."""
    rows = [
        {"cell": cell, "rule": rule, "final_error": error, "difference": error - errors[0]}
        for cell, errors in enumerate(cells)
        for rule, error in zip(("plurality", "a", "b"), errors, strict=False)
    ]
    table = pd.DataFrame(rows).set_index("cell").reindex(columns=COLUMNS["summary"])
    errors, differences = table["final_error"], table["difference"]
    ends = {"final_low": errors - 0.01, "final_high": errors + 0.01}
    return table.assign(**ends, difference_low=differences - 0.02, difference_high=differences + 0.02)


@pytest.mark.parametrize(
    ("cells", "lead"),
    [
        ([(0.3, 0.29)], "a cannot be told from plurality."),
        ([(0.3, 0.2), (0.3, 0.3)], "a beats plurality in 1 of 2 settings, and clearly loses in none."),
        ([(0.3, 0.2), (0.3, 0.2), (0.3, 0.4)], "a beats plurality where n is at most 2, and loses to it where n is 3."),
        (
            [(0.3, 0.4), (0.3, 0.2), (0.3, 0.3)],
            "a beats plurality only where n is at least 2, and loses to it where n is 1.",
        ),
        ([(0.3, 0.2), (0.3, 0.4), (0.3, 0.2)], "a beats plurality in 2 of 3 settings, and loses to it in 1."),
        ([(0.3, 0.2, 0.1)], "The best rule is b: it beats plurality."),
        ([(0.3, 0.11, 0.1)], "The best rule is b, with a not clearly behind: it beats plurality."),
        ([(0.3, 0.29, 0.4)], "No rule clearly beats plurality."),
        ([(0.3, 0.4, 0.5)], "Plurality beats every other rule."),
        ([(0.3, 0.2, 0.1), (0.5, 0.3, 0.5)], "The best rule on average is a: it beats plurality in both settings."),
        (
            [(0.3, 0.2, 0.3), (0.5, 0.9, 0.99)],
            "Plurality is the best rule on average; a beats plurality where n is 1, and loses to it where n is 2.",
        ),
        (
            [(0.3, 0.2, 0.9), (0.3, 0.41, 0.9)],
            "Plurality is the best rule on average, with a not clearly behind; a beats plurality where n is 1, and "
            "loses to it where n is 2.",
        ),
        (
            [(0.3, 0.2, 0.9), (0.3, 0.39, 0.9)],
            "On average a errs least, though not clearly less than plurality: it beats plurality where n is 1, and "
            "loses to it where n is 2.",
        ),
        (
            [(0.9, 0.1), (0.3, 0.4), (0.3, 0.4)],
            "a beats plurality where n is 1, and loses to it where n is at least 2, so plurality is the better in most "
            "settings.",
        ),
    ],
)
def test_the_headline_claims_what_the_intervals_bear_out(cells, lead):
    settings = pd.DataFrame({"n": range(1, len(cells) + 1), "δ": float("nan")})
    assert headline(summary(*cells), pd.DataFrame(columns=COLUMNS["comparisons"]), TRAITS, settings) == lead


def test_a_table_in_memory_gives_the_same_finding_as_its_folder(turned):
    told = findings_of(turned.summary, "δ > 0 in both classes in the final rounds", phased=True)
    assert told == findings(turned)


def test_a_few_errors_come_with_their_interval_and_a_tiny_lock_in_as_a_frequency():
    table = summary((0.0003, 0.0005))[["rule", "final_error", "difference_low", "difference_high"]]
    table = table.assign(final_low=[0.0003, 0.0001], final_high=[0.0003, 0.002], lock_in=[None, 1 / 2030])
    assert findings_of(table.astype({"lock_in": float}))[1] == (
        "In the final rounds: a made no clear difference, with an error of 0.00050 (0.00010 to 0.0020) against "
        "plurality's 0.00030, and locked in on wrong answers once in 2,000 replications."
    )


def test_a_cheaper_rule_is_named_with_its_price():
    table = summary((0.1, 0.11, 0.2)).assign(votes_per_task=[40, 12, 5])
    assert findings_of(table)[0].endswith("To save votes, a asks 12 votes a task instead of 40, with no clear loss.")


def test_format_1_says_what_its_lock_in_meant():
    assert "lock-in meant a final error of at least 1/2" in findings(Results(ROOT / "tests/fixtures/format-1"))[-2]


def test_the_headline_hides_neither_lock_in_nor_a_rule_that_wins_more_often():
    table = summary((0.9, 0.3, 0.8), (0.3, 0.3, 0.2)).assign(lock_in=[float("nan"), 0.3, 0] * 2)
    assert headline(table, pd.DataFrame(columns=COLUMNS["comparisons"]), TRAITS, pd.DataFrame()) == (
        "The best rule on average is a: it beats plurality in 1 of 2 settings, but locks in on wrong answers in up to "
        "30% of replications. Plurality is beaten more often by b, in 2."
    )


@pytest.mark.parametrize(
    ("errors", "ending"),
    [
        ((0.3, 0.1, 0.2), " Without gold, the best rule is b: it beats plurality."),
        ((0.3, 0.1, 0.4), " Without gold, plurality beats every other rule."),
        ((0.3, 0.2, 0.1), None),
    ],
)
def test_a_winner_that_needs_gold_comes_with_the_best_rule_that_does_not(errors, ending):
    traits = TRAITS | {"a": RuleTraits(least_gold=0.05, most_gold=0.1)}
    lead = headline(summary(errors), pd.DataFrame(columns=COLUMNS["comparisons"]), traits, pd.DataFrame())
    if ending:
        assert lead == f"The best rule is a (which needs gold for up to 10% of the tasks): it beats plurality.{ending}"
    else:
        assert "gold" not in lead


def test_the_largest_gain_is_told_in_relative_terms_too(tmp_path_factory):
    voters = {"good": group(3, 0.9), "poor": group(8, 0.1)}
    rules, sweep = {"log-odds": {"gold": 1}, "catd": {}}, {"voters.good.count": [1, 2, 3, 6]}
    results = run(tmp_path_factory, replications=2000, voters=voters, rules=rules, sweep=sweep)
    own = rows_of(results.summary, "log-odds").set_index("voters.good.count")
    absolute, relative = details(results)[:2]
    assert own["difference"].idxmin() != own["amplification"].idxmin()
    assert absolute.startswith(f"With good.count = {own['difference'].idxmin()},") and "In absolute terms" in absolute
    assert relative.startswith(f"With good.count = {own['amplification'].idxmin()},") and "In relative" in relative


def test_two_exact_sums_for_one_error_give_no_winner(tmp_path_factory):
    """Among five voters and two classes, a lead of 3 is a majority."""
    rules = {"short": {"kind": "plurality", "stop": {"lead": 3}}}
    sweep = {"voters.all.gamma": [0.7, 0.75, 0.8, 0.85, 0.9]}
    changes = {"classes": 2, "rounds": 2, "rules": rules, "sweep": sweep, "rare_errors": "auto"}
    summary = run(tmp_path_factory, voters={"all": group(5, 0.7)}, **changes).summary
    assert set(summary["method"]) == {"exact"} and not summary[["difference_low", "difference_high"]].any(axis=None)


def test_a_rule_whose_gold_is_swept_is_judged_without_gold_where_it_has_none(tmp_path_factory):
    rules = {"truth-discovery": {}, "strict": {"kind": "plurality", "quorum": 0.9}}
    results = run(tmp_path_factory, replications=400, rules=rules, sweep={"rules.truth-discovery.gold": [0, 0.5]})
    assert rows_of(results.summary, "truth-discovery", 0)["difference_high"].item() < 0
    assert "Without gold, the best rule is truth discovery: it beats plurality" in findings(results)[0]


@pytest.mark.parametrize(
    "changes",
    [
        {"rules": {"seer": {"kind": "guarded", "gold": 1, "candidates": ["bayes"]}, "catd": {}}},
        {"rules": {"seer": {"kind": "iwmv"}, "catd": {}}, "sweep": {"rules.seer.kind": ["iwmv", "bayes"]}},
    ],
)
def test_a_rule_that_is_anywhere_told_the_true_voters_is_never_advised(tmp_path_factory, changes):
    results = run(tmp_path_factory, **changes)
    assert "seer" not in findings(results)[0]
    assert any(term.startswith("seer") and "no real choice" in text for term, text in rules_explained(results).items())


def test_format_2_gets_what_its_replications_saw_from_their_spread(tmp_path_factory):
    today = run(tmp_path_factory, classes=2, rounds=5, voters={"all": group(5, 0.7)}, rare_errors="auto")
    old = Results(today.folder)
    old.run["format"] = 2  # so the newer columns are not read
    assert old.summary["method"].iloc[0] == "exact" and old.summary["replicated_error_high"].isna().any()
    assert old.summary["replicated_error"].tolist() == pytest.approx(today.summary["replicated_error"].tolist())
