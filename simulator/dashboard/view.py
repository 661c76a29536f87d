"""All that the page shows of a run, as plain data with every frame in it, so that the browser plays it unaided."""

from itertools import groupby
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from analysis import entries, glossary
from analysis.columns import REPLICATIONS
from analysis.figures.style import GROUP_COLOURS
from analysis.statistics import Interval, Row
from analysis.table import Entry, Table
from analysis.wording import counted, number, percent, rule_name, under
from simulator.dashboard.runs import Checkpoint, Recording, Run, bar_starts, record
from simulator.rules import BASELINE
from simulator.scenario import Cell
from simulator.study.estimates import lock_in_rounds

View = dict[str, Any]

TERMS = ("Margin δ", "Replication", "Final error", "Lock-in", "Rare-event sampling", "Intervals")
GAMMA = "The probability that a voter sees the truth. Otherwise it guesses among all the classes."
USUAL_KINDS = ("honest", "noisy", "malicious")  # first, so that they have the same colours in every scenario
SMOOTH_TASKS = 20_000  # behind a point of a curve, ...
NARROWEST_FEATURE = 1 / 15  # ... unless that would blur more of the run than this
SMALL_ERROR, WIDE_RANGE = 0.05, 100  # errors all under the one, and that far apart, get a logarithmic axis
MOST_POINTS = 1000


def view_of(run: Run, replication: int | None, checkpoint: Checkpoint) -> View:
    """The finding and the table are of all replications. The plots are too, or else of that one."""
    cell = run.cell
    alone = None if replication is None else record(cell, range(replication, replication + 1), checkpoint)
    recording = alone or run.recording
    rows = dict(tuple(run.trajectory.groupby("rule")))
    plot = ErrorPlot(cell, [rows[name] for name in cell.rules], alone)
    rules = [
        {
            "name": name,
            "label": rule_name(name),
            "line": plot.line(plot.errors[place]),
            "band": "" if alone else plot.band(rows[name]),
            **_weights(recording, place),
            "by_weight": rule.by_weight,
            "is_fitted": rule.kind.fits_each_round(),
            "locked": np.flatnonzero(run.recording.counts.locked[place]).tolist(),
            "locked_from": _locked_from(cell, alone, place) if alone else None,
        }
        for place, (name, rule) in enumerate(cell.rules.items())
    ]
    return {
        "findings": run.findings,
        "is_final": run.is_final,
        "extent": f"{counted(cell.voters, 'voter')}, {counted(cell.replications, 'replication')}",
        "table": _table(run, alone, replication)._asdict(),
        "rounds": recording.rounds,
        "standing": _attack_and_margin(rows[BASELINE], recording.rounds),
        "plot": plot.for_page(),
        "rules": rules,
        "groups": _groups(cell),
        "terms": list((run.meanings | {term: glossary.TERMS[term] for term in TERMS} | {"A voter's γ": GAMMA}).items()),
    }


def _weights(recording: Recording, place: int) -> View:
    """The bars and percentages of the weight that counts for a voter's choice and, if there is any, against it."""
    bars, shares = recording.weights[:, place].astype(float), 100 * recording.shares[:, place].astype(float)
    positive, negative = ({"bars": bars[i].round(2).tolist(), "shares": shares[i].round(2).tolist()} for i in (0, 1))
    return {"positive": positive, "negative": negative if np.any(negative["shares"]) else None}


class ErrorPlot:
    """Running errors on an axis that fits them. Places are percentages, from the left and from the top."""

    def __init__(self, cell: Cell, rows: list[pd.DataFrame], alone: Recording | None) -> None:
        """`rows` are each rule's of the trajectory."""
        self.cell, self.baseline = cell, rows[0]
        rounds = np.arange(1, cell.rounds + 1) if alone else cell.recorded_rounds
        tasks = cell.tasks_per_round * (1 if alone else cell.replications)
        longest = ceil(min(SMOOTH_TASKS / tasks, NARROWEST_FEATURE * len(rounds)))
        widths = np.minimum(rounds if alone else _window_widths(self.baseline), longest)
        step = ceil(len(rounds) / MOST_POINTS)
        drawn_points = range((len(rounds) - 1) % step, len(rounds), step)  # so that the last round is one
        self.rounds = rounds[drawn_points]
        self.windows = [slice(point + 1 - widths[point], point + 1) for point in drawn_points]
        self.note = f"By round, averaging up to {widths.max():,}" if widths.max() > 1 else "By round"
        self.errors = [self._running(own) for own in (alone.errors if alone else [each["error"] for each in rows])]
        self.exact = np.array([np.nan]) if alone else self._running(self.baseline["exact"])
        drawn = np.concatenate([*self.errors, self.exact])
        lowest, highest = np.nanmin(drawn), np.nanmax(drawn)
        self.is_log = bool(0 < WIDE_RANGE * lowest < highest < SMALL_ERROR)
        if self.is_log:
            decades = np.floor(np.log10(lowest)), np.ceil(np.log10(highest))
            self.ticks = np.asarray(MaxNLocator(5, integer=True).tick_values(*decades))
        else:
            limits = [] if alone else [self._running(each["error_high"]).max() for each in rows]
            self.ticks = _round_steps_to(max([highest, *limits]) or 1)  # a band that is cut off would look narrow

    def for_page(self) -> View:
        labels = [f"{10**tick if self.is_log else tick:.3g}".replace("e-0", "e-") for tick in self.ticks]
        rounds = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(0, self.cell.rounds)
        return {
            "note": self.note,
            "errors": list(zip(np.linspace(100, 0, len(labels)).tolist(), labels, strict=True)),
            "rounds": [(self._across(tick), f"{tick:,.0f}") for tick in rounds if 0 <= tick <= self.cell.rounds],
            "exact": self.line(self.exact) if np.isfinite(self.exact).all() else "",
            "attacks": self._attacks(),
        }

    def line(self, errors: np.ndarray) -> str:
        return " ".join(self._points(errors))

    def band(self, rows: pd.DataFrame) -> str:
        low, high = (self._points(self._running(rows[end])) for end in ("error_low", "error_high"))
        return " ".join(low + high[::-1])

    def _running(self, errors: Any) -> np.ndarray:
        """It looks back only, so that nothing shows before it happens."""
        errors = np.asarray(errors)
        return np.array([errors[window].mean() for window in self.windows])

    def _across(self, rounds: Any) -> Any:
        return 100 * rounds / self.cell.rounds

    def _points(self, errors: np.ndarray) -> list[str]:
        """The first round's error reaches back to the axis, so that a single round is a line too."""
        with np.errstate(divide="ignore"):
            heights = np.log10(errors) if self.is_log else errors
        down = np.clip(100 * (self.ticks[-1] - heights) / np.ptp(self.ticks), -10, 100)
        points = [f"{x:.2f},{y:.2f}" for x, y in zip(self._across(self.rounds), down, strict=True)]
        return [f"0,{down[0]:.2f}", *points]

    def _attacks(self) -> list[tuple[float, float, float]]:
        """The left edge, width and strength of each stretch of attack, where attacks change."""
        rows = self.baseline
        strengths = rows["strength"].fillna(rows["phase"].str.startswith("attack").astype(float))
        edges = self._across(np.append(0, rows["round"]))
        stretches, start = [], 0
        for strength, same in groupby(strengths):
            end = start + len(list(same))
            if strength:
                stretches.append((edges[start], edges[end] - edges[start], strength))
            start = end
        return stretches


def _window_widths(rows: pd.DataFrame) -> np.ndarray:
    """For each round, how many to average: a third of those since the start or the last change of attack."""
    phases = zip(rows["phase"], rows["strength"].fillna(0), strict=True)
    return np.concatenate([np.arange(len(list(same))) // 3 + 1 for _, same in groupby(phases)])


def _round_steps_to(top: float) -> np.ndarray:
    """Matplotlib takes a range under 1e-13 for an empty one, so it gets the leading digits alone."""
    unit = 10.0 ** np.floor(np.log10(top))
    return unit * np.asarray(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, top / unit))


def _table(run: Run, alone: Recording | None, replication: int | None) -> Table:
    """A row for each rule. The page puts the rule's name and line before it, as a button."""
    counts_votes = run.summary["votes_per_task"].ne(run.cell.voters).any()
    rows: list[list[Entry | str]] = [
        [
            Entry(_rate(row, "final_error"), entries.origin(row["source"], row["method"])),
            _rate(row, "replicated_error") if row["source"] != REPLICATIONS else "",
            "cannot" if np.isnan(row["lock_in"]) else _rate(row, "lock_in"),
            number(row["votes_per_task"], 2) if counts_votes else "",
            _ending(run.cell, alone, place) if alone else "",
        ]
        for place, row in enumerate(run.summary.to_dict("records"))
    ]
    headers = [
        "Final error",
        "Replications saw",
        "Lock-in",
        "Votes a task",
        f"Final errors in replication {replication}",
    ]
    return Table(headers, rows).without_empty_columns()


def _rate(row: Row, name: str) -> str:
    """Seeing no case does not show that the rate is 0."""
    value, _, high = Interval.of(row, name)
    return under(high) if value == 0 < high else entries.plain(row, name)


def _locked_from(cell: Cell, alone: Recording, place: int) -> int | None:
    """The round from which a single replication was locked in under the rule at that place, if it was."""
    return int(lock_in_rounds(cell, alone.counts, place)[0]) if alone.counts.locked[place, 0] else None


def _ending(cell: Cell, alone: Recording, place: int) -> str:
    errors = f"{alone.counts.errors[place, 1, 0]:,} of {cell.final_rounds * cell.tasks_per_round:,}"
    since = _locked_from(cell, alone, place)
    return errors if since is None else f"{errors}, locked in from round {since:,}"


def _attack_and_margin(baseline: pd.DataFrame, rounds: list[int]) -> list[str]:
    """For each frame, the attack and the margin under equal weights."""
    sentences = []
    for row in baseline.set_index("round").loc[np.maximum(rounds, 1)].itertuples():
        attack = f"attack at strength {row.strength:.2g}" if row.strength > 0 else row.phase
        margin = "" if np.isnan(row.delta) else f"δ = {number(round(row.delta, 12), 2)} under equal weights"
        sentences.append(f"Now: {', '.join(filter(None, (attack, margin)))}." if attack or margin else "")
    return sentences


def _groups(cell: Cell) -> list[View]:
    """Each group's caption and colour, and the range of its bars among a frame's weights."""
    kinds = list(dict.fromkeys([*USUAL_KINDS, *(group.kind for group in cell.groups.values())]))
    groups, first = [], 0
    for name, starts in bar_starts(cell).items():
        kind, count = cell.groups[name].kind, cell.counts[name]
        bars = f"; a bar is {starts.step:,} of them" if starts.step > 1 else ""
        groups.append(
            {
                "name": name,
                "about": f"{count:,} {kind}, {percent(count / cell.voters)} of the voters{bars}",
                "colour": GROUP_COLOURS[kinds.index(kind) % len(GROUP_COLOURS)],
                "bars": (first, first + len(starts)),
            }
        )
        first += len(starts)
    return groups
