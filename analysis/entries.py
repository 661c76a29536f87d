"""Estimates as fields of a table. Each function takes a row of results, and the name of an estimate in it."""

import math

from analysis.columns import PREDICTED_DECADES, RARE, REPLICATIONS, WIDENED
from analysis.statistics import Interval, Row, verdict
from analysis.table import Entry
from analysis.wording import COMMON, digits_apart, estimate, from_log, number, percent, rarity, round_number, under


def plain(row: Row, name: str) -> str:
    """For example "0.500 (0.400 to 0.600)"."""
    return str(estimate(*Interval.of(row, name)))


def rate(row: Row, name: str) -> Entry:
    """Seeing no case does not show that the rate is 0."""
    value, low, high = Interval.of(row, name)
    if value == 0 != high:
        return Entry("none seen", "" if math.isnan(high) else under(high))
    return estimate(value, low, high)


def origin(source: str, method: str = "") -> str:
    """A remark on an error that is not simply the replications', or whose `method` says that it was widened."""
    words = {REPLICATIONS: "", RARE: f"by {RARE}"}.get(source, f"from {source}")
    return (words + "".join(method.partition(WIDENED)[1:])).removeprefix(", ")


def final_error(row: Row) -> Entry:
    """From a row of `cells.sourced_summary`."""
    entry = rate(row, "final_error")
    return entry._replace(remark=", ".join(filter(None, (entry.remark, origin(row["source"], row["method"])))))


def share(row: Row, name: str) -> Entry:
    """For example "34% (30% to 38%)" or "1 in 2,000 (1 in 9,000 to 1 in 300)". Numbers that differ read differently."""
    value, low, high = ends = Interval.of(row, name)
    if math.isnan(value):
        return Entry("–")
    if value == 0:
        return Entry("none seen", f"under {rarity(high)}")
    text = percent if value >= COMMON else rarity
    digits = next((each for each in (2, 3) if len({text(end, each) for end in ends}) == len(set(ends))), 4)
    return Entry(text(value, digits), f"{text(low, digits)} to {text(high, digits)}" if low < high else "")


def median_round(row: Row, name: str) -> Entry:
    value, low, high = Interval.of(row, name)
    if math.isnan(value):
        return Entry("–")
    return Entry(round_number(value), "too few for an interval" if math.isnan(low) else f"{low:,.0f} to {high:,.0f}")


def difference(row: Row, name: str = "difference") -> Entry:
    """For example "+0.12, worse (0.10 to 0.14)"."""
    value, low, high = Interval.of(row, name)
    digits, sign = digits_apart(low, high), "+" if value > 0 else ""
    ends = f"{number(low, digits)} to {number(high, digits)}"
    return Entry(f"{sign}{number(value, digits)}, {verdict(row, name)}", ends)


def signed(row: Row, name: str, decimals: int = 3) -> str:
    """For example "+0.010 (-0.005 to +0.025)"."""
    value, low, high = Interval.of(row, name)
    return "" if math.isnan(value) else f"{value:+z.{decimals}f} ({low:+z.{decimals}f} to {high:+z.{decimals}f})"


def prediction(row: Row, digits: int = 4) -> str:
    """The value in a row of theory.csv, with ≈ where it is known only within limits."""
    return ("≈ " if row["low"] < row["high"] else "") + from_log(row["value"], row["log10"], digits)


def probability(row: Row) -> str:
    """A rule's prediction or bound. An extreme one is only a power of ten, to which a bound rounds up."""
    if not PREDICTED_DECADES < abs(row["log10"] or 0) < math.inf:
        return rarity(row["value"]) if row["quantity"] == "predicted_lock_in" else number(row["value"])
    return f"1e{math.ceil(row['log10'])}" if row["quantity"] == "first_error_bound" else f"≈ 1e{round(row['log10'])}"
