"""From a table of votes to the tables of results."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from analysis.fusion import dependence, scores, verdicts
from analysis.fusion.tables import Fusion
from analysis.statistics import NOT_CLEAR, Interval, verdict
from analysis.wording import counted
from simulator.real_votes.fusing import fit_rules
from simulator.real_votes.gold_question import learn_or_ask
from simulator.real_votes.review import Review
from simulator.real_votes.smaller_panels import PanelSearch
from simulator.real_votes.table import VoteTable
from simulator.rules import BASELINE, FixedSettings
from simulator.rules.tables.recommended import RECOMMENDED, Recommendation, by_count
from simulator.store.folder import versions
from simulator.study.progress import progress_bar
from simulator.votes import NONE, Decisions, Votes

LIBRARIES = ("numba", "numpy", "scipy", "pandas")
UNANIMOUS_VOTES = 100  # fewer may all agree by luck


class Scores(NamedTuple):
    """What a random sample of gold adds: whole tables, columns of voters.csv and entries of run.json."""

    tables: dict[str, pd.DataFrame]
    voters: dict[str, np.ndarray]
    run: dict[str, Any]


def fuse_table(table: VoteTable, rules: Mapping[str, FixedSettings], name: str, gold_sample: str | None) -> Fusion:
    votes, review, known = Votes.of(table), Review(table, gold_sample), table.has_gold
    with progress_bar("Fusing", None):
        if table.anonymous:
            fitted = fit_rules(votes, {BASELINE: rules[BASELINE]}) | {RECOMMENDED: by_count(votes)}
        else:
            fitted = fit_rules(votes, rules)
        consensus = cast(Recommendation, fitted[RECOMMENDED])
        answer = learn_or_ask(review, votes, consensus)
        decisions = {rule: each for rule, each in fitted.items() if rule != RECOMMENDED} | {RECOMMENDED: answer}
        label = answer.labels if table.gold is None else np.where(known, table.gold, answer.labels)
        records, scored = _records(table, votes, review, label, decisions), Scores({}, {}, {})
        if review.in_sample.any():
            is_bad = np.isin(records["verdict"], verdicts.BAD)
            scored = _score(review, label, decisions, consensus, is_bad)

    confidence = answer.confidence
    wanted = min(_labels_to_settle(decisions, scored.tables.get("summary")), int((~known).sum()))
    rows = review.rows(answer.labels, confidence, wanted if scored.tables else 0)
    run = {"name": name, **_describe(table, votes, rules, decisions), "panel": None, **scored.run}
    run |= {
        "sample_tasks": int(review.in_sample.sum()),
        "assumed_tasks": int(review.is_assumed.sum()),
        "chosen_tasks": int((known & ~review.teaches).sum()),
        "tasks_after_skips": int(review.follows_skips.sum()),
        "skipped_tasks": int(review.skipped.sum()),
        "camp_probability": answer.camp_probability if answer.by_camp else None,
        "labels_to_settle": wanted,
        "review": rows.loc[rows["truth"] == "", "why"].value_counts().to_dict(),
    }

    classes = np.array(table.classes, object)
    labels = {"task": table.tasks, **{rule: classes[each.labels] for rule, each in decisions.items()}}
    labels |= {"label": classes[label], "confidence": np.where(known, 1, confidence)}
    labels["source"] = np.array(["votes", "gold"], object)[known * 1]
    by_voter = pd.DataFrame({"voter": table.voters, "votes": votes.per_voter, **records, **scored.voters})
    by_voter = by_voter[:0] if table.anonymous else by_voter
    return Fusion(run, pd.DataFrame(labels), by_voter, review=rows, **scored.tables)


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
    if table.anonymous:
        return Scores(tables, {}, run)

    wrong = label != gold[task]
    by_voter, tables["panels"] = PanelSearch(table, review, answer, is_bad).tables()
    for rule in (BASELINE, RECOMMENDED):
        difference = scores.voters_against(voter, wrong - errors[rule][task], len(table.voters))
        by_voter |= scores.with_interval(f"{rule}_difference", difference)
    tables["correlations"] = dependence.correlations(task, voter, wrong, table.voters)
    return Scores(tables, by_voter, {"panel": dependence.panel_worth(task, voter, wrong), **run})


def _labels_to_settle(decisions: Mapping[str, Decisions], summary: pd.DataFrame | None) -> int:
    """How much more gold would show whether the recommended answer is better than plurality."""
    labels, labelled = decisions[RECOMMENDED].labels, 0
    if summary is not None:
        row = summary.iloc[-1]
        labelled, (_, low, high) = row["tasks"], Interval.of(row, "expected_difference")
        if verdict(row, "expected_difference") != NOT_CLEAR or high - low <= 2 * scores.NEGLIGIBLE_DIFFERENCE:
            return 0
    unlike = 1 - decisions[BASELINE].probability_of(labels).mean()
    return scores.labels_to_settle(unlike, int(labelled), len(labels))


def _describe(
    table: VoteTable, votes: Votes, rules: Mapping[str, FixedSettings], decisions: Mapping[str, Decisions]
) -> dict[str, Any]:
    ran = {
        rule: rules[rule].model_dump(exclude_unset=True, exclude={"kind"})
        | {"passes": each.passes, "settled": bool(each.settled), "ties": int(each.tied.sum())}
        for rule, each in decisions.items()
    }
    moving = [f"{rule} after {counted(each.passes, 'pass')}" for rule, each in decisions.items() if not each.settled]
    notes = list(table.notes)
    if moving:
        notes.append(f"Stopped before settling: {', '.join(moving)}.")
    is_shared = votes.per_task > 1
    if votes.per_task @ is_shared >= UNANIMOUS_VOTES and (votes.label == votes.label[votes.first[votes.task]]).all():
        notes.append("No two votes on a task differ. If the voters are copies of one, the confidence means nothing.")
    return {
        "command": "fuse",
        "votes": len(votes.task),
        "tasks": votes.tasks,
        "voters": 0 if table.anonymous else votes.voters,
        "classes": len(table.classes),
        "shared_tasks": int(is_shared.sum()),
        "gold_tasks": int(table.has_gold.sum()),
        "rules": ran,
        "notes": notes,
        "versions": versions(*LIBRARIES),
    }
