"""What `breakdown` prints."""

import pandas as pd

from analysis.table import Table
from simulator.cli.terminal import say, show


def show_breakdown(shares: pd.DataFrame, group: str, limit: float) -> None:
    voters, fewest, most, whole = shares.loc[0, ["voters", "fewest_tried", "most_tried", "share_of"]]
    held = f"of {group}, among {voters:,} voters," if whole == "voters" else f"of the stake in the hands of {group}"
    error = "the final error, with the classes counted equally,"
    say(f"The largest share {held} up to which {error} stays under {limit:g}:", "bold")
    rows = []
    for row in shares.itertuples():
        count = "–" if pd.isna(row.count) else f"{row.count:,}"
        ends = " to ".join(dict.fromkeys([_share(row.share_low), _share(row.share_high)]))  # one, if they read the same
        rows.append([row.rule, _share(row.share), count if whole == "voters" else "", ends])
    show(Table(["rule", "share", group, "by the 95% intervals"], rows).without_empty_columns())
    if limit <= 0.5:
        say("A share at which most replications lock in is not survived.")
    if whole == "voters" and (fewest, most) != (0, voters):
        say(f"Only counts from {fewest:,} to {most:,} were tried: with others, copiers have no source or nobody votes.")


def _share(share: float) -> str:
    return "none" if pd.isna(share) else f"{share:.1%}"
