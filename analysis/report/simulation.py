"""The report of a simulation: what it holds in which order, and its account of what was run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np

from analysis import glossary
from analysis.cells import labels, rules_explained, shown_cells, value_text
from analysis.figures.catalogue import CELLS, SWEEP, exhibits
from analysis.findings import findings
from analysis.loops import lock_in_caveat
from analysis.migration import old_texts
from analysis.report import outcomes, predictions
from analysis.report.page import Part, Picture, Spread, in_turn, key_table, write_page
from analysis.results import Results
from analysis.table import Entry, Table

OUTCOMES = outcomes.comparisons_table, outcomes.undecided_table, outcomes.timing_table, outcomes.replay_table
PREDICTIONS = (
    *(predictions.learners_table, predictions.states_table, predictions.theory_table),
    *(predictions.rules_table, predictions.phases_table, predictions.sensors_table),
)
SETTINGS = (
    *("classes", "prior", "rounds", "replications", "tasks_per_round"),
    *("hard_tasks", "voter_count", "committee", "rare_errors", "record_every", "seed"),
)
ROWS_TO_LEAD_WITH, MOST_LISTED, LONGEST_VALUE = 9, 30, 200
SWEPT = "swept"
READING = (
    "δ is the truth's lead over its closest rival in expected share of the votes. Errors are taken over the last fifth "
    "of the rounds, and all rules see the same votes."
)


def write_report(results: Results, folder: Path, spread: Spread = in_turn) -> None:
    """Writes report.html, and each figure as figures/NAME.png and .svg. They are the same whatever the rcParams."""
    pictures: dict[str, list[Part]] = {SWEEP: [], CELLS: [_choice_of_cells(results)]}
    for exhibit in exhibits(results):
        picture = Picture(exhibit.name, exhibit.title, exhibit.caption, partial(exhibit.draw, results))
        pictures.setdefault(exhibit.section, []).append(picture)
    found, description, summary = findings(results), results.scenario["description"], outcomes.summary_table(results)
    lead: list[Part] = [summary]
    tables = [build(results) for build in OUTCOMES]
    if len(results.summary) > ROWS_TO_LEAD_WITH and len(results.cells) > 1:
        lead = [outcomes.scoreboard(results), *found[1:]]
        found = found[:1]
        tables.insert(0, summary)
    old = old_texts(results.run) | {"Lock-in": lock_in_caveat(results)}
    terms = {term: old.get(term) or meaning for term, meaning in glossary.TERMS.items()}
    sections: dict[str, Sequence[Part]] = {
        "": [*lead, f"Scenario: {description}" if description else "", READING, rules_explained(results)],
        **pictures,
        "Tables": tables,
        "Theory": [build(results) for build in PREDICTIONS],
        "What was run": what_was_run(results),
        "Definitions": [terms],
    }
    with matplotlib.style.context("default"):
        write_page(folder, results.name, found, sections, results.run["versions"], spread)


def what_was_run(results: Results) -> list[Table]:
    members = members_table(results, "voters", "Group"), members_table(results, "rules", "Rule")
    return [_settings_table(results), _sweep_table(results), *members, key_table(labels(results))]


def _choice_of_cells(results: Results) -> str:
    chosen = shown_cells(results)
    if len(chosen) == len(results.cells):
        return ""
    reasons = "; ".join(f"cell {cell}, where {why.text}" for cell, why in chosen.items())
    return f"These figures show {len(chosen)} of the {len(results.cells):,} cells, picked and not typical: {reasons}."


def _settings_table(results: Results) -> Table:
    scenario = results.scenario
    stated = {key: _value(scenario[key]) for key in SETTINGS if scenario.get(key) is not None}
    if len(set(scenario["prior"])) == 1:
        stated["prior"] = "uniform"
    rows = [[key, SWEPT if _is_swept(results, key) else text] for key, text in stated.items()]
    return Table(["Key", "Value"], rows, "Scenario", "run.json has the whole scenario, with its matrices.")


def _sweep_table(results: Results) -> Table:
    rows = [
        [Entry(key, "moves with the key above" if place else ""), Entry(_listed(list(map(value_text, values))))]
        for axis in results.axes
        for place, (key, values) in enumerate(axis.items())
    ]
    return Table(["Key", "Values"], rows, "Sweep")


def members_table(results: Results, section: str, noun: str) -> Table:
    """The scenario holds the first cell's value of a swept key, which must not pass for that of all."""
    rows = []
    for name, table in results.scenario[section].items():
        path = f"{section}.{name}"
        stated = {key: SWEPT if _is_swept(results, f"{path}.{key}") else _value(value) for key, value in table.items()}
        kind = stated.pop("kind")
        settings = ", ".join(f"{key} = {value}" for key, value in stated.items())
        rows.append([name, kind, SWEPT if _is_swept(results, path, inside=False) else settings])
    return Table([noun, "Kind", "Settings"], rows, section.capitalize())


def _is_swept(results: Results, path: str, inside: bool = True) -> bool:
    """Whether the key is swept, or a table that holds it, or, with `inside`, a key within it."""
    own = f"{path.lower()}."
    keys = [f"{key}." for key in results.plain_keys]
    return any(own.startswith(key) or (inside and key.startswith(own)) for key in keys)


def _value(value: Any) -> str:
    """A setting in a few words: of a matrix, only its size."""
    if isinstance(value, dict):
        return " ".join(f"{key} {_value(inner)}" for key, inner in value.items())
    if not isinstance(value, list):
        return value_text(value)
    shape = np.array(value, object).shape
    if len(shape) == 1:
        return _listed(list(map(_value, value)))
    size = f"{shape[-2]} × {shape[-1]}"
    return f"a {size} matrix" if len(shape) == 2 else f"{shape[0]} matrices of {size}"


def _listed(texts: list[str]) -> str:
    texts = [text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…" for text in texts]
    if len(texts) <= MOST_LISTED:
        return ", ".join(texts)
    return f"{', '.join(texts[:5])}, …, {texts[-1]} ({len(texts):,} in all)"
