"""Numbers and regimes in words, the same in the terminal, the figures and the report."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from analysis.table import Entry

UNKNOWN_REGIME = "δ is unknown"
COMMON = 0.01  # a smaller share reads better as "1 in 2,000" than as a percentage
LARGE_NUMBERS = {1e12: " trillion", 1e9: " billion", 1e6: " million", 1: ""}


def number(value: float | None, digits: int = 3) -> str:
    """Rounded to significant digits, but never to a 1 that it is not. A missing value is a dash."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0 or value == 1 or abs(value) >= 10**digits - 0.5:
        return f"{value:,.0f}" if abs(value) < 1e9 else f"{value:.{digits}g}"
    while value < 1 and float(f"{value:.{digits}g}") == 1 and digits < 6:
        digits += 1
    return f"{value:#.{digits}g}".replace("e-0", "e-").removesuffix(".")


def ratio(value: float, digits: int = 3) -> str:
    """Unlike a count, a large ratio is not known to its last digit."""
    return number(float(f"{value:.{digits}g}") if value >= 10**digits else value, digits)


def from_log(value: float | None, log10: float | None, digits: int = 3) -> str:
    """A value of the theory, which may be too small for a float."""
    if log10 is None or not log10 < -300:
        return number(value, digits)
    mantissa, carry = f"{10 ** (log10 % 1):.{digits - 1}e}".split("e")
    return f"{mantissa}e{math.floor(log10) + int(carry)}"


def estimate(value: float, low: float, high: float) -> Entry:
    """With as many digits as it takes to tell the ends of its interval apart."""
    if number(low, 6) == number(high, 6):
        return Entry(number(value))
    digits = digits_apart(low, high, 3)
    return Entry(number(value, digits), f"{number(low, digits)} to {number(high, digits)}")


def interval(value: float, low: float, high: float) -> str:
    return str(estimate(value, low, high))


def under(high: float) -> str:
    """All that is known of a rate when no case was seen: the upper end of its interval."""
    return f"under {number(high, 2)}"


def digits_apart(first: float, second: float, fewest: int = 2) -> int:
    """The fewest digits, up to six, at which two numbers read differently."""
    return next((digits for digits in range(fewest, 7) if number(first, digits) != number(second, digits)), fewest)


def counted(count: int, noun: str) -> str:
    """For example "1 cell" or "2,000 classes"."""
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Sequence[str]) -> str:
    """For example "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def some(names: Sequence[str], count: int) -> str:
    """For example "a, b and 3 more", of `count` in all."""
    return listed([*names, f"{count - len(names):,} more"] if count > len(names) else names)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[0].upper() + text[1:]


def round_number(value: float) -> str:
    """A median may lie between two rounds, and is reached in the later."""
    return f"{math.ceil(value):,}"


def percent(share: float, digits: int = 2) -> str:
    """Nearly all is not rounded to all, unless it falls short only by the rounding of a sum."""
    share = round(share, 12) if share > 0.5 else share
    if share == 1 or share < 1 - 0.5 / 10**digits:
        return "100%" if share == 1 else f"{number(100 * share, digits)}%"
    return f"{math.floor(10 ** (digits + 1) * share) / 10 ** (digits - 1)}%"


def frequency(share: float, noun: str) -> str:
    """For example "in 34% of replications", or "once in 2,000 replications"."""
    if share >= COMMON:
        return f"in {percent(share)} of {noun}s"
    return f"once in {one_in(share)} {noun}s"


def rarity(share: float, digits: int = 2) -> str:
    """For example "34%", or "1 in 2,000"."""
    return f"1 in {one_in(share, digits)}" if 0 < share < COMMON else percent(share, digits)


def one_in(share: float, digits: int = 2) -> str:
    """The inverse of a small share, such as "2,000", "1.2 million" or "4.0e15"."""
    count = float(f"{1 / share:.{digits}g}")
    if count >= 1e15:
        return f"{count:.{digits - 1}e}".replace("+", "")
    size, name = next((size, name) for size, name in LARGE_NUMBERS.items() if count >= size)
    return f"{count / size:,g}{name}"


def regime_phrase(regimes: Iterable[str]) -> str:
    """For example "δ < 0 in 2 of 5 classes", from each class's regime."""
    found = list(regimes)
    if "unknown" in found:
        return UNKNOWN_REGIME
    signs = [(sign, found.count(regime)) for regime, sign in (("negative", "<"), ("zero", "=")) if regime in found]
    if not signs:
        few = {1: "the only class that occurs", 2: "both classes"}
        return f"δ > 0 in {few.get(len(found), f'all {len(found):,} classes')}"
    return " and ".join(f"δ {sign} 0 in {count:,}" for sign, count in signs) + f" of {counted(len(found), 'class')}"


def rule_name(rule: str) -> str:
    return "truth discovery" if rule == "truth-discovery" else rule


def swept_value(value: Any) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 40 else f"{text[:39]}…"


def key_name(key: str) -> str:
    return key.removeprefix("voters.") if key.startswith("voters.") else key.removeprefix("rules.")


def cell_name(point: Mapping[str, Any]) -> str:
    """For example "liars.count = 8"."""
    return ", ".join(f"{key_name(key)} = {swept_value(value)}" for key, value in point.items())
