"""From a table of votes to the tables of results."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from analysis.columns import INTERVAL, ORDINAL
from analysis.fusion import dependence, numeric_scores, scores, verdicts
from analysis.fusion.tables import Fusion
from analysis.statistics import NOT_CLEAR, Interval, verdict
from simulator.real_votes.describing import agreement, describe
from simulator.real_votes.fusing import fit_rules
from simulator.real_votes.gold_question import learn_or_ask
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.numeric.tabulating import fuse_numbers
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.real_votes.review import Review
from simulator.real_votes.smaller_panels import PanelSearch
from simulator.real_votes.table import VoteTable
from simulator.rules import BASELINE, RULE_KINDS, FixedSettings
from simulator.rules.tables.recommended import RECOMMENDED, Recommendation, by_count
from simulator.study.progress import progress_bar
from simulator.votes import NONE, Decisions, Votes

DECIMALS = 10  # of probabilities.csv


class Scores(NamedTuple):
    """What a random sample of gold adds: whole tables, columns of voters.csv and entries of run.json."""

    tables: dict[str, pd.DataFrame]
    voters: dict[str, np.ndarray]
    run: dict[str, Any]


def fuse_table(table: VoteTable, rules: Mapping[str, FixedSettings], name: str, gold_sample: str | None) -> Fusion:
    with progress_bar("Fusing", None):
        return (fuse_numbers if table.scale == INTERVAL else _fuse_classes)(table, rules, name, gold_sample)


def _fuse_classes(table: VoteTable, rules: Mapping[str, FixedSettings], name: str, gold_sample: str | None) -> Fusion:
    votes, review, known = Votes.of(table), Review(table, gold_sample), table.has_gold
    decisions = _decisions(table, votes, rules)
    learn = learner(cast(Recommendation, decisions.pop(RECOMMENDED)), table, votes)
    decisions[RECOMMENDED] = answer = learn_or_ask(review, learn)
    gold = np.full(votes.tasks, NONE) if table.gold is None else table.gold
    label, confidence = np.where(known, gold, answer.labels), answer.confidence
    records, scored = _records(table, votes, review, label, decisions), Scores({}, {}, {})
    if review.in_sample.any():
        scored = _score(review, label, decisions, learn(review.order[:0]), np.isin(records["verdict"], verdicts.BAD))

    classes = np.array([*table.classes, ""], object)
    wanted = min(_labels_to_settle(decisions, scored.tables.get("summary"), table.values), int((~known).sum()))
    answers = {"label": classes[answer.labels], "confidence": confidence.round(3)}
    rows = review.rows(answers, classes[gold], confidence, wanted if scored.tables else 0)
    run = describe(name, votes, rules, decisions, review, rows) | {"panel": None, **scored.run}
    run |= {"camp_probability": answer.camp_probability if answer.by_camp else None, "labels_to_settle": wanted}

    labels = {"task": table.tasks, **{rule: classes[each.labels] for rule, each in decisions.items()}}
    labels |= {"label": classes[label], "confidence": np.where(known, 1, confidence)}
    labels["source"] = np.array(["votes", "gold"], object)[known * 1]
    by_voter = pd.DataFrame({"voter": table.voters, "votes": votes.per_voter, **records, **scored.voters})
    tables = {"agreement": agreement(table), "probabilities": _probabilities(table, answer), **scored.tables}
    return Fusion(run, pd.DataFrame(labels), by_voter[: run["voters"]], review=rows, **tables)


def _decisions(table: VoteTable, votes: Votes, rules: Mapping[str, FixedSettings]) -> dict[str, Decisions]:
    """Without gold. For grades, the median follows plurality, and the weight formulas go by the distance."""
    if table.anonymous:
        rules = {BASELINE: rules[BASELINE]}
    by_distance: dict[str, Decisions] = {}
    if table.scale == ORDINAL:
        numeric = NumericVotes.of(table)
        formulas = {rule: settings for rule, settings in rules.items() if RULE_KINDS.kinds[rule].fuses_numbers()}
        numbers = {"median": numeric.baselines()["median"], **fit_rules(numeric, formulas)}
        by_distance = {rule: numeric.graded(each) for rule, each in numbers.items()}
    fitted = fit_rules(votes, {rule: settings for rule, settings in rules.items() if rule not in by_distance})
    decisions = {BASELINE: fitted[BASELINE]} | by_distance | fitted
    return decisions | {RECOMMENDED: by_count(votes)} if table.anonymous else decisions


def _records(
    table: VoteTable, votes: Votes, review: Review, label: np.ndarray, decisions: Mapping[str, Decisions]
) -> dict[str, np.ndarray]:
    """Columns of voters.csv."""
    answer, names = cast(Recommendation, decisions[RECOMMENDED]), np.array([*table.voters, ""], object)
    agreement = _record(votes, np.where(votes.per_task > 1, label, NONE))
    if answer.by_camp and answer.camp_probability < verdicts.SURE_OF_A_CAMP:  # agreement with a guess proves nothing
        agreement = agreement._replace(verdict=np.full(votes.voters, verdicts.UNCLEAR))
    accuracy = _record(votes, np.where(review.in_sample, label, NONE)) if review.in_sample.any() else None
    groups = {"counts_as": answer.counts_as, "overlaps_with": names[answer.twin]}
    if answer.by_camp:
        groups["camp"] = answer.camp + 1
    weights = {f"weight_{rule}": each.weights for rule, each in decisions.items() if each.weights is not None}
    return verdicts.voter_columns(agreement, accuracy) | groups | weights


def _record(votes: Votes, reference: np.ndarray) -> verdicts.Record:
    """Against the tasks' reference labels, where -1 is none."""
    due = reference[votes.task]
    kept = due != NONE
    return verdicts.record(votes.voter[kept], votes.label[kept], due[kept], votes.voters)


def _score(
    review: Review, labels: np.ndarray, decisions: Mapping[str, Decisions], consensus: Decisions, is_bad: np.ndarray
) -> Scores:
    """`consensus` is the recommended answer before it learnt from the gold."""
    table, known, answer = review.table, review.in_sample, cast(Recommendation, decisions[RECOMMENDED])
    gold = np.where(known, labels, NONE)
    errors = {rule: 1 - each.probability_of(gold) for rule, each in decisions.items()}
    is_wrong = np.array([(each.labels != gold)[known] for each in decisions.values()])
    expected = np.array([each[known] for each in errors.values()])
    is_tied = np.array([each.tied[known] for each in decisions.values()])
    task, voter, label = (column[known[table.task]] for column in (table.task, table.voter, table.label))
    tables = {
        "summary": scores.summary(list(decisions), is_wrong, expected, is_tied),
        "calibration": scores.calibration(answer.confidence[known], 1 - errors[RECOMMENDED][known]),
    }
    if not table.open_answers:  # else a class means nothing outside its task
        classes, candidates = len(table.classes), answer.candidates
        share = scores.class_shares(candidates.task, candidates.label, answer.posteriors, gold, classes)
        given = {"label_share": labels, "plurality_share": decisions[BASELINE].labels}
        shares = {column: np.bincount(each, minlength=classes) / len(each) for column, each in given.items()}
        tables["classes"] = pd.DataFrame({"class": table.classes, **scores.with_interval("share", share), **shares})
        tables["margins"] = scores.margins(task, label, gold, table.classes)
    run = {"error_without_gold": float(1 - consensus.probability_of(gold)[known].mean())}
    if table.scale == ORDINAL:
        off = abs(
            table.values[[each.labels[known] for each in (*decisions.values(), consensus)]] - table.values[gold[known]]
        )
        in_grades = numeric_scores.in_grades(list(decisions), off[:-1], np.ptp(table.values))
        tables["summary"], run["grade_error_without_gold"] = tables["summary"].assign(**in_grades), off[-1].mean()
    if table.anonymous:
        return Scores(tables, {}, run)

    wrong = label != gold[task]
    by_voter, tables["panels"] = PanelSearch(table, review, answer, is_bad).tables()
    for rule in (BASELINE, RECOMMENDED):
        difference = scores.voters_against(voter, wrong - errors[rule][task], len(table.voters))
        by_voter |= scores.with_interval(f"{rule}_difference", difference)
    tables["correlations"] = dependence.correlations(task, voter, wrong, table.voters)
    return Scores(tables, by_voter, {"panel": dependence.panel_worth(task, voter, wrong), **run})


def _labels_to_settle(decisions: Mapping[str, Decisions], summary: pd.DataFrame | None, grades: np.ndarray) -> int:
    """How much more gold would show whether the recommended answer is better than plurality."""
    labels, labelled = decisions[RECOMMENDED].labels, 0
    if summary is not None:
        row = summary.iloc[-1]
        difference = "grade_difference" if "grade_difference" in row else "expected_difference"
        labelled, (_, low, high) = row["tasks"], Interval.of(row, difference)
        if verdict(row, difference) != NOT_CLEAR or high - low <= 2 * scores.NEGLIGIBLE_DIFFERENCE:
            return 0
    unlike = 1 - decisions[BASELINE].probability_of(labels).mean()
    if grades.size:
        unlike = np.mean((grades[labels] - grades[decisions[BASELINE].labels]) ** 2)
    return scores.labels_to_settle(unlike, int(labelled), len(labels))


def _probabilities(table: VoteTable, answer: Recommendation) -> pd.DataFrame:
    """probabilities.csv. A gold task has its truth alone. The class "" stands for all that a task does not list."""
    candidates, known = answer.candidates, table.has_gold
    rest = 1 - candidates.sums(answer.posteriors)
    kept, has_rest = ~candidates.spread(known), ~known & (rest.round(DECIMALS) > 0)
    parts = [(candidates.task[kept], candidates.label[kept], answer.posteriors[kept])]
    parts.append((np.flatnonzero(has_rest), np.full(has_rest.sum(), NONE), rest[has_rest]))
    if table.gold is not None:
        parts.append((np.flatnonzero(known), table.gold[known], np.ones(known.sum())))
    task, label, probability = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(task, kind="stable")
    names = {
        "task": pd.Index(table.tasks).take(task[order]),
        "class": pd.Index([*table.classes, ""]).take(label[order]),
    }
    return pd.DataFrame({**names, "probability": probability[order].clip(0, 1).round(DECIMALS)}, copy=False)
