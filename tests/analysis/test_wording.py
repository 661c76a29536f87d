import math

import pytest

from analysis import entries
from analysis.wording import cell_name, counted, from_log, interval, number, percent, rarity, regime_phrase


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.21105, "0.21"),
        (0.9996, "0.9996"),
        (4.2e-5, "4.2e-5"),
        (99.7, "100"),
        (12345, "12,345"),
        (-0.0692, "-0.069"),
        (0, "0"),
        (math.nan, "–"),
        (-math.inf, "-∞"),
    ],
)
def test_numbers(value, text):
    assert number(value, 2) == text


def test_a_value_that_underflows_is_read_from_its_logarithm():
    assert from_log(0.0, -400 + math.log10(2.5)) == "2.50e-400"
    assert from_log(0.0, -400.00001) == "1.00e-400"
    assert from_log(0.0, math.nan) == "0"


def test_an_intervals_ends_are_told_apart():
    assert interval(0.21103, 0.21101, 0.21106) == "0.2110 (0.2110 to 0.2111)"
    assert interval(0.5, 0.4, 0.6) == "0.500 (0.400 to 0.600)"
    assert interval(0.5, math.nan, math.nan) == "0.500"


def test_nearly_all_is_not_rounded_to_all():
    assert [percent(share) for share in (0, 0.0025, 0.9999, 1)] == ["0%", "0.25%", "99.9%", "100%"]


def test_all_is_all_despite_the_rounding_of_a_sum():
    assert [percent(share) for share in (1 - 2e-16, 1 + 2e-16)] == ["100%", "100%"]


@pytest.mark.parametrize(
    ("regimes", "phrase"),
    [
        (["positive"] * 2, "δ > 0 in both classes"),
        (["positive"] * 1000, "δ > 0 in all 1,000 classes"),
        (["unknown"] * 3, "δ is unknown"),
        (["zero", "negative", "positive"], "δ < 0 in 1 and δ = 0 in 1 of 3 classes"),
    ],
)
def test_regimes(regimes, phrase):
    assert regime_phrase(regimes) == phrase


def test_names_and_counts():
    assert cell_name({"voters.rules.count": 8, "rules.crh.decay": 0.1 + 0.2}) == "rules.count = 8, crh.decay = 0.3"
    assert [counted(1, "class"), counted(2, "class"), counted(2000, "cell")] == ["1 class", "2 classes", "2,000 cells"]


def test_a_tiny_share_is_one_in_so_many():
    told = [rarity(share) for share in (0, 0.34, 1 / 2040, 8.7e-7, 1e-12, 2.5e-16)]
    assert told == ["0%", "34%", "1 in 2,000", "1 in 1.1 million", "1 in 1 trillion", "1 in 4.0e15"]


@pytest.mark.parametrize(
    ("ends", "text"),
    [
        ((0.33, 0, 0.36), "33% (0% to 36%)"),
        ((0.991, 0.988, 0.994), "99.1% (98.8% to 99.4%)"),
        ((0.9995, 0.9992, 0.9998), "99.95% (99.9% to 99.98%)"),
        ((1, 0.9991, 1), "100% (99.9% to 100%)"),
        ((0, 0, 0.002), "none seen (under 1 in 500)"),
        ((0.002, 0.00199, 0.00201), "1 in 500 (1 in 503 to 1 in 498)"),
    ],
)
def test_a_share_and_its_ends_read_differently(ends, text):
    assert str(entries.share(dict(zip(("x", "x_low", "x_high"), ends, strict=True)), "x")) == text
