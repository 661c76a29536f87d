"""What `breakdown` prints."""

from typing import Any

import pandas as pd

from analysis.attacks import THREATS
from analysis.table import Table
from simulator.cli.terminal import say, show


def show_breakdown(shares: pd.DataFrame, group: str, limit: float) -> None:
    voters, fewest, most, whole = shares.loc[0, ["voters", "fewest_tried", "most_tried", "share_of"]]
    held = f"of {group}, among {voters:,} voters," if whole == "voters" else f"of the stake in the hands of {group}"
    error = "the final error, with the classes counted equally,"
    say(f"The largest share {held} up to which {error} stays under {limit:g}:", "bold")
    columns: dict[str, Any] = {"rule": shares["rule"]}
    obstacle = shares["why_no_worst"][0] if "why_no_worst" in shares else "--no-search was given."
    if not obstacle:
        worst = map(_share, shares["worst_share"], shares["worst_count"])
        columns[f"strongest attack, {THREATS[shares['sees'][0]]}"] = list(worst)
    columns["the scenario's attack"] = list(map(_share, shares["share"], shares["count"]))
    ends = zip(map(_share, shares["share_low"]), map(_share, shares["share_high"]), strict=True)
    columns["by its 95% intervals"] = [low if low == high else f"{low} to {high}" for low, high in ends]
    show(Table(list(columns), list(zip(*columns.values(), strict=True))))
    if obstacle:
        say(f"No stronger attack was searched for: {obstacle}")
    else:
        say("Against the strongest attack it is the error over all rounds, up to the end of its interval.")
    if limit <= 0.5:
        say("A share at which most replications lock in is not survived.")
    if whole == "voters" and (fewest, most) != (0, voters):
        say(f"Only counts from {fewest:,} to {most:,} were tried: with others, copiers have no source or nobody votes.")


def _share(share: float, count: int | None = None) -> str:
    return "none" if pd.isna(share) else f"{share:.1%}" + ("" if pd.isna(count) else f" ({count:,})")
