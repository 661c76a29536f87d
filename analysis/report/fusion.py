"""The report on a fused table of real votes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from analysis import entries
from analysis.columns import INTERVAL, ORDINAL
from analysis.figures import fusion as figures
from analysis.fusion import numeric_findings
from analysis.fusion.findings import findings, rules_table
from analysis.fusion.remarks import extent
from analysis.fusion.tables import BASELINES, RECOMMENDED, Fusion
from analysis.fusion.verdicts import worst_first
from analysis.migration import old_texts
from analysis.report.page import Part, Picture, Spread, in_turn, key_table, write_page
from analysis.table import Entry, Fields, Table
from analysis.wording import counted, number

MOST_BAD_VOTERS, MOST_OTHER_VOTERS, MOST_CLASSES, MOST_TASKS = 200, 30, 30, 10
OTHER_RULES = {"mean": "The average of a task's votes.", "median": "The middle one of a task's votes."}
TERMS = {
    "Plurality": "The class with the most votes. The other rules weigh each voter by its agreement with their own "
    "answers, and see no gold.",
    "Recommended answer": "An average of three models of the voters, in which copies count once. With gold it is "
    "then corrected by a regression on the gold tasks. It is scored only on tasks whose gold it did not learn from.",
    "Agreement": "The share of a voter's votes that match labels.csv, on tasks with several votes. It is no accuracy: "
    "it flatters a voter who decides those labels, and wrongs one who is right against the rest.",
    "Verdict": "A voter is contrary if it is clearly under chance, guessing if it is clearly little over chance, and "
    "weak if it is clearly more than 0.1 under the score of all votes. It is fine if its score is none of these and is "
    "clearly over chance, and else unclear. Gold decides where there is enough.",
}
TERMS_OF_COUNTS = {
    "Recommended answer": "The class with the most votes, with its share of them as the confidence. With gold it is "
    "then corrected by a regression on the gold tasks, and scored only on tasks whose gold it did not learn from.",
}
TERMS_OF_GOLD = {
    "Independent voters": "n / (1 + (n − 1) ρ), for n voters a task whose errors have the mean correlation ρ: so many "
    "independent voters would give a share of wrong votes that varies as much from task to task.",
    "Margin δ": "The mean share of a task's votes for its true class, less that for a rival.",
    "Expected error": "A tie among k classes, one of them true, counts as 1 − 1/k of an error, so that no finding "
    "depends on a draw. The error as written is that of the rule's column in labels.csv, where each tie has fallen.",
    "Intervals": "They are 95%, and take the gold tasks for a random sample. A difference is clear when its interval "
    "leaves out 0.",
}
TERMS_OF_GRADES = {
    "Grades off": "How many steps of the scale an answer lies from the truth. The recommended grade is the median of "
    "the task's probabilities, which keeps that least, and need not be the likeliest. The median rule takes the middle "
    "vote, and the weight formulas a weighted one. Voters, panels and confidence go by the exact grade.",
}
TERMS_OF_NUMBERS = {
    "Mean and median": "Of a task's votes, which all count the same. The other rules weigh each voter by how close its "
    "votes are to their own answers, and see no gold.",
    "Recommended answer": "A blend of a weighted median and a weighted mean that leaves out wild votes and takes out "
    "each voter's bias and slope. With gold it is then corrected by a regression on the gold tasks. It is scored only "
    "on tasks whose gold it did not learn from.",
    "Wild vote": "One that lies eight times as far from its task's median as is typical.",
    "Bias and spread": "A bias is the mean of a voter's votes less the labels. A spread is the standard deviation of "
    "its noise, once bias and slope are taken out. It leaves out errors that the voters share. Only gold shows those, "
    "or a shared bias.",
    "Slope": "How far a voter's votes rise when the usual voter's rise by 1. Under 1, it keeps to the middle.",
    "Doubt": "About how far off a score would be if its voters erred independently. It ranks the tasks.",
    "Intervals": "They are 95%, and take the gold tasks for a random sample. Those of the labels are conformal: they "
    "hold the truth on 95% of tasks, and not with that probability on each one.",
}
ALPHA = {
    "Krippendorff's alpha": "How far the votes on a task agree: 1 is always, and 0 is no more than any two votes do. "
    "It is no accuracy, as voters may agree on an error.",
}


def write_report(fusion: Fusion, folder: Path, spread: Spread = in_turn) -> None:
    """Writes report.html, and each figure as figures/NAME.png and figures/NAME.svg."""
    lead, *others = findings(fusion)
    found = [lead, f"The answers are in the label column of labels.csv, beside this page. {extent(fusion)}", *others]
    sections = _numeric_sections(fusion) if fusion.scale == INTERVAL else _sections(fusion)
    write_page(folder, fusion.run["name"], found, {"": fusion.run["notes"], **sections}, fusion.run["versions"], spread)


def _sections(fusion: Fusion) -> dict[str, list[Part]]:
    ranked = worst_first(fusion.voters)
    voters = pd.concat(
        [ranked[~ranked["sound"]].head(MOST_BAD_VOTERS), ranked[ranked["sound"]].head(MOST_OTHER_VOTERS)]
    )
    terms = (TERMS_OF_COUNTS if fusion.is_anonymous else TERMS) | (TERMS_OF_GOLD if fusion.is_scored else {})
    terms |= (TERMS_OF_GRADES if fusion.scale == ORDINAL else {}) | ({} if fusion.agreement is None else ALPHA)
    terms = {term: old_texts(fusion.run).get(term, meaning) for term, meaning in terms.items()}
    return {
        "Tasks to review": [_least_certain(fusion)],
        "Rules": _rules(fusion),
        "Voters": [] if fusion.is_anonymous else _voters(fusion, voters),
        "Which voters to keep": _panels(fusion),
        "Classes": _classes(fusion),
        "Confidence": _confidence(fusion),
        "Definitions": [terms, _key_to_labels(fusion, voters)],
    }


def _numeric_sections(fusion: Fusion) -> dict[str, list[Part]]:
    labels, voters = fusion.labels, fusion.voters.nlargest(MOST_OTHER_VOTERS, "votes")
    columns = [name for name in ("label", "label_low", "label_high", *BASELINES, "doubt") if name in labels]
    doubtful = labels[labels["source"] != "gold"].nlargest(MOST_TASKS, "doubt").to_dict("records")
    rows = [[row["task"], *(number(row[name], 4) for name in columns)] for row in doubtful]
    note = "Those without gold whose votes differ most, or are fewest."
    caption = "Points off the line are errors. Where the crosses lie to one side of it, the voters share a bias."
    gold: list[Part] = [_picture(fusion, figures.scores_against_gold, "Scores against gold", caption)]
    named = numeric_findings.named_voters(fusion).union(voters["voter"])
    key = key_table({"voter": {name: label for name, label in fusion.voter_labels.items() if name in named}})
    return {
        "Tasks to review": [Table(["task", *columns], rows, "Tasks to review", note)],
        "Rules": _rules(fusion) + (gold if fusion.is_scored else []),
        "Voters": _numeric_voters(fusion, voters),
        "Definitions": [TERMS_OF_NUMBERS | ALPHA, key],
    }


def _numeric_voters(fusion: Fusion, shown: pd.DataFrame) -> list[Part]:
    rows = []
    for row in shown.to_dict("records"):
        counts = [f"{row[name]:,}" for name in ("votes", "wild_votes")]
        on_gold = [entries.plain(row, "gold_bias"), number(row["gold_spread"])] if fusion.is_scored else ["", ""]
        measures = [number(row[name]) for name in ("bias", "slope", "spread")]
        rows.append([fusion.voter_labels[row["voter"]], *counts, *measures, *on_gold])
    headers = ["voter", "votes", "wild votes", "bias", "slope", "spread", "bias on gold (95%)", "spread on gold"]
    note = f"These are the {len(shown)} busiest. voters.csv has all." if len(shown) < len(fusion.voters) else ""
    caption = "A voter left of 0 votes lower than the labels. A bias can be taken out, and a spread cannot."
    picture: list[Part] = [_picture(fusion, figures.voter_biases, "The bias and spread of each voter", caption)]
    table = Table(headers, rows, "Bias and spread", note).without_empty_columns()
    return [*(picture if shown["spread"].notna().any() else []), table]


def _picture(fusion: Fusion, draw: Callable[[Fusion], Figure], title: str, caption: str) -> Picture:
    return Picture(draw.__name__, title, caption, partial(draw, fusion))


def _least_certain(fusion: Fusion) -> Table:
    labels, names = fusion.labels, fusion.class_labels
    rows = labels[labels["confidence"] < 1].nsmallest(MOST_TASKS, "confidence")
    note = old_texts(fusion.run).get("tasks to review", "The least certain of the tasks that have no gold.")
    if wanted := fusion.run["review"]:
        note += f" review.csv starts with {counted(wanted['random'], 'random task')}, to score the answers on."
        note += " Uncertain ones follow, which only improve them." if "uncertain" in wanted else ""
    columns = (rows["task"], rows["label"].map(names), rows["plurality"].map(names), rows["confidence"].map(number))
    headers = ["task", "label", "plurality", "confidence"]
    return Table(headers, list(zip(*columns, strict=True)), "Tasks to review", note)


def _rules(fusion: Fusion) -> list[Part]:
    table = rules_table(fusion)._replace(title="Rules")
    traits = fusion.run.get("rule_traits", {})
    meanings = {rule: traits.get(rule, {}).get("explanation") or OTHER_RULES.get(rule) for rule in fusion.run["rules"]}
    meanings[RECOMMENDED] = "The answer in labels.csv. The definitions below say how it is found."
    explained = {rule: meaning for rule, meaning in meanings.items() if meaning}
    if not fusion.is_scored:
        return [table, explained]
    caption = (
        "The right panel compares on the same tasks, which is sharper than comparing the intervals on the left. The "
        "best of several rules on this gold is flattered by having been picked on it."
    )
    return [_picture(fusion, figures.rule_errors, "Each rule's error", caption), table, explained]


def _voters(fusion: Fusion, shown: pd.DataFrame) -> list[Part]:
    names, measures = fusion.voter_labels, ["agreement", "accuracy"] if fusion.is_scored else ["agreement"]
    rows: list[Fields] = []
    for row in shown.to_dict("records"):
        verdict = Entry(row["verdict"], f"by {row['judged_by']}" if row["judged_by"] else "")
        scores = [entries.plain(row, measure) for measure in measures]
        rows.append([names[row["voter"]], f"{row['votes']:,}", verdict, *scores, names.get(row["overlaps_with"], "")])
    note = f"{figures.voters_shown(fusion, shown)} voters.csv has all." if len(shown) < len(fusion.voters) else ""
    headers = ["voter", "votes", "verdict", *(f"{measure} (95%)" for measure in measures), "overlaps with"]
    if "camp" in shown:
        headers.append("camp")
        rows = [[*row, str(camp or "")] for row, camp in zip(rows, shown["camp"], strict=True)]
    parts: list[Part] = [Table(headers, rows, "Verdicts", note)]
    if shown["score"].notna().any():
        caption = "The tick is what a voter would score by giving its labels to tasks at random."
        parts.insert(0, _picture(fusion, figures.voter_scores, "The score of each voter", caption))
    if fusion.is_scored and len(fusion.correlations):
        caption = (
            "Independent voters are near 0. A block of high values is a group that errs together, and high values "
            "everywhere are tasks or classes that are hard for all. Grey pairs share too few gold tasks or errors."
        )
        parts.append(_picture(fusion, figures.error_correlations, "Do voters err together?", caption))
    return parts


def _panels(fusion: Fusion) -> list[Part]:
    if fusion.panels is None or len(fusion.panels) < 2:
        return []
    caption = (
        "Each point is the recommended answer from the first so many voters alone, with the same gold. A task that "
        "none of them voted on counts as wrong. A panel may tie on the gold and still change many other labels, so it "
        "is advised only where it can lose little on the whole table."
    )
    caption = old_texts(fusion.run).get("panels", caption)
    note = (
        "A panel of n is the voters up to rank n, and the clearly bad come last. The last column is the rise in error "
        "if that voter alone leaves a weighted vote of all: it is near 0 for one whom the others can replace. "
        "voters.csv has every voter."
    )
    rows = [
        [f"{row['rank']:.0f}", fusion.voter_labels[row["voter"]], entries.signed(row, "dropping")]
        for _, row in _first_ranks(fusion).iterrows()
    ]
    return [
        _picture(fusion, figures.panel_errors, "Error of smaller panels", caption),
        Table(["rank", "voter", "lost by dropping it (95%)"], rows, "Voters by what they add", note),
    ]


def _first_ranks(fusion: Fusion) -> pd.DataFrame:
    return fusion.voters.dropna(subset="rank").nsmallest(MOST_OTHER_VOTERS, "rank")


def _classes(fusion: Fusion) -> list[Part]:
    parts: list[Part] = []
    if fusion.classes is not None:
        largest = fusion.classes.nlargest(MOST_CLASSES, "share")
        rows = []
        for row in largest.to_dict("records"):
            by_counting = number(row["label_share"]), number(row["plurality_share"])
            rows.append([fusion.class_labels[row["class"]], entries.plain(row, "share"), *by_counting])
        note = (
            "Counting labels is biased, as errors go more one way than another. The true share corrects that by gold."
        )
        if len(largest) < len(fusion.classes):
            note += f" These are the {len(largest)} largest classes, and classes.csv has all."
        parts.append(Table(["class", "true share (95%)", "in labels.csv", "by plurality"], rows, "True shares", note))
    if fusion.margins is not None and len(fusion.margins):
        caption = (
            "Where δ is negative, tasks of that class get more votes for the rival than for the truth. margins.csv has "
            "the intervals, which are wide for a class with little gold."
        )
        parts.append(_picture(fusion, figures.margin_matrix, "The margin of each class over each rival", caption))
    return parts


def _confidence(fusion: Fusion) -> list[Part]:
    caption = "It ranks the tasks, and is no accuracy: it cannot see an error that most voters share."
    if fusion.is_scored:
        caption = "The probability that the label is right, as learnt from the gold."
    caption = old_texts(fusion.run).get("confidence", caption)
    parts: list[Part] = []
    if (fusion.labels["confidence"] < 1).any():
        parts.append(_picture(fusion, figures.confidence_spread, "Tasks by confidence", caption))
    if fusion.is_scored:
        caption = "Points under the diagonal are labels that are right less often than their confidence claims."
        parts.append(_picture(fusion, figures.confidence_against_gold, "Confidence against gold", caption))
    return parts


def _key_to_labels(fusion: Fusion, listed: pd.DataFrame) -> Table:
    """Of thousands of voters or answers, only those that the page names."""
    voters = {*listed["voter"], *listed["overlaps_with"]}
    voters.update(fusion.voters.loc[fusion.voters["overlaps_with"] != "", "voter"].head(MOST_OTHER_VOTERS))
    if fusion.correlations is not None:
        voters.update(fusion.correlations["voter"], fusion.correlations["other"])
    if fusion.panels is not None:
        voters.update(_first_ranks(fusion)["voter"])
    classes = fusion.class_labels
    if fusion.margins is None:
        doubtful = fusion.labels.nsmallest(MOST_TASKS, "confidence")
        classes = {name: classes[name] for name in sorted({*doubtful["label"], *doubtful["plurality"]})}
    named = {name: label for name, label in fusion.voter_labels.items() if name in voters}
    return key_table({"voter": named, "class": classes})
