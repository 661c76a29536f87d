"""What `breakdown` prints."""

import pandas as pd

from analysis.attacks import THREATS
from analysis.table import Table
from simulator.cli.terminal import say, show


def show_breakdown(shares: pd.DataFrame, group: str, limit: float) -> None:
    voters, fewest, most, whole = shares.loc[0, ["voters", "fewest_tried", "most_tried", "share_of"]]
    held = f"of {group}, among {voters:,} voters," if whole == "voters" else f"of the stake in the hands of {group}"
    error = "the final error, with the classes counted equally,"
    say(f"The largest share {held} up to which {error} stays under {limit:g}:", "bold")
    rows, (sees, obstacle) = [], shares.loc[0, ["sees", "why_no_worst"]]
    for row in shares.itertuples():
        worst = "" if obstacle else _share(row.worst_share, row.worst_count)
        ends = " to ".join(dict.fromkeys([_share(row.share_low), _share(row.share_high)]))  # one, if they read the same
        rows.append([row.rule, worst, _share(row.share, row.count), ends])
    headers = ["rule", f"strongest attack, {THREATS[sees]}", "the scenario's attack", "by its 95% intervals"]
    show(Table(headers, rows).without_empty_columns())
    if obstacle:
        say(f"No stronger attack by {group} was searched for: {obstacle}")
    else:
        say("Against the strongest attack, the error over all rounds and both intervals must stay under it too.")
    if limit <= 0.5:
        say("A share at which most replications lock in is not survived.")
    if whole == "voters" and (fewest, most) != (0, voters):
        say(f"Only counts from {fewest:,} to {most:,} were tried: with others, copiers have no source or nobody votes.")


def _share(share: float, count: int | None = None) -> str:
    return "none" if pd.isna(share) else f"{share:.1%}" + ("" if pd.isna(count) else f" ({count:,})")
