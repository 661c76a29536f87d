"""What `breakdown` prints."""

import pandas as pd

from simulator.cli.terminal import say, show_table


def show_breakdown(shares: pd.DataFrame, group: str, limit: float) -> None:
    voters, fewest, most, whole = shares.loc[0, ["voters", "fewest_tried", "most_tried", "share_of"]]
    held = f"of {group}, among {voters:,} voters," if whole == "voters" else f"of the stake in the hands of {group}"
    error = "the final error, with the classes counted equally,"
    say(f"The largest share {held} up to which {error} stays under {limit:g}:", "bold")
    counted = [group] if whole == "voters" else []
    rows = (
        [row.rule, _share(row.share), *(_count(row.count) for _ in counted), _range(row.share_low, row.share_high)]
        for row in shares.itertuples()
    )
    show_table(["rule", "share", *counted, "by the 95% intervals"], rows)
    if limit <= 0.5:
        say("A share at which most replications lock in is not survived.")
    if counted and (fewest, most) != (0, voters):
        say(f"Only counts from {fewest:,} to {most:,} were tried: with others, copiers have no source or nobody votes.")


def _count(count: float) -> str:
    return "–" if pd.isna(count) else f"{count:,}"


def _share(share: float) -> str:
    return "none" if pd.isna(share) else f"{share:.1%}"


def _range(low: float, high: float) -> str:
    return _share(low) if _share(low) == _share(high) else f"{_share(low)} to {_share(high)}"
