import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import statistics

EXPERIMENTS = 1000
LEAST_COVERAGE = 0.95 - 4 * np.sqrt(0.95 * 0.05 / EXPERIMENTS)


def coverage(intervals, truth):
    return np.mean([interval.low <= truth <= interval.high for interval in intervals])


@pytest.mark.parametrize(("hits", "trials"), [(0, 1000), (1, 10), (37, 50), (8, 8), (0, 1)])
def test_single_trials_get_the_exact_binomial_interval(hits, trials):
    exact = stats.binomtest(hits, trials).proportion_ci()
    errors = (np.arange(trials) < hits).astype(int)
    assert statistics.rate_of(errors, 1) == pytest.approx((hits / trials, exact.low, exact.high))


def test_replications_that_are_all_right_or_all_wrong_count_once_each():
    assert np.allclose(statistics.rate_of(np.array([60] * 3 + [0] * 17), 60), statistics.binomial(3, 20))


def test_with_many_replications_the_interval_is_the_normal_one():
    errors = np.random.default_rng(0).binomial(60, np.linspace(0.1, 0.6, 20_000))
    interval = statistics.rate_of(errors, 60)
    assert (interval.high - interval.low) / 2 == pytest.approx(1.96 * stats.sem(errors / 60), rel=0.01)


@pytest.mark.parametrize(
    ("replications", "locked", "usual"), [(200, 0, 0.2), (200, 0, 2e-4), (300, 0.1, 0.03), (5, 0, 0.3)]
)
def test_rates_cover_the_truth(replications, locked, usual):
    generator = np.random.default_rng(1)
    chances = np.where(generator.random((EXPERIMENTS, replications)) < locked, 0.9, usual)
    intervals = [statistics.rate_of(errors, 60) for errors in generator.binomial(60, chances)]
    assert coverage(intervals, locked * 0.9 + (1 - locked) * usual) > LEAST_COVERAGE


def test_a_classs_rate_covers_the_truth_when_its_tasks_vary():
    generator = np.random.default_rng(2)
    n = generator.binomial(20, 0.2, (EXPERIMENTS, 300))
    e = generator.binomial(n, generator.choice([0.05, 0.75], n.shape))
    moments = np.stack([e, n, e * e, e * n, n * n], axis=-1).sum(axis=1)
    interval = statistics.clustered_rate(moments, 300)
    assert LEAST_COVERAGE < np.mean((interval.low <= 0.4) & (interval.high >= 0.4)) < 0.99


@pytest.mark.parametrize(
    ("both", "own", "base", "locked"),
    [
        (0.1, 0.02, 0.1, 0),
        (0.3, 0.001, 0.001, 0),
        (2e-4, 1e-4, 3e-4, 0),
        (0.02, 0.01, 0.2, 0.1),
        (0.004, 1e-4, 4e-4, 0),
    ],
)
def test_paired_differences_and_ratios_cover_the_truth(both, own, base, locked):
    generator = np.random.default_rng(3)
    joint = generator.multinomial(60, [both, own, base, 1 - both - own - base], (EXPERIMENTS, 200))
    errors = np.where(generator.random((EXPERIMENTS, 200)) < locked, 60, joint[..., 0] + joint[..., 1])
    pairs = [statistics.paired(*pair, 60) for pair in zip(errors, joint[..., 0] + joint[..., 2], strict=True)]
    rate = locked + (1 - locked) * (both + own)
    assert coverage([pair[0] for pair in pairs], rate - both - base) > LEAST_COVERAGE
    assert coverage([pair[1] for pair in pairs], rate / (both + base)) > LEAST_COVERAGE


def test_pairing_narrows_the_difference_as_students_test_does():
    joint = np.random.default_rng(4).multinomial(60, [0.3, 0.01, 0.02, 0.67], 5000)
    errors, baseline = joint[:, 0] + joint[:, 1], joint[:, 0] + joint[:, 2]
    difference, _ = statistics.paired(errors, baseline, 60)
    student = stats.ttest_rel(errors / 60, baseline / 60).confidence_interval()
    assert difference.high - difference.low == pytest.approx(student.high - student.low, rel=0.03)


def test_the_mean_has_students_interval():
    values = np.array([0.1, 0.4, 0.2, 0.7])
    student = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.mean(values.sum(), values @ values, 4) == pytest.approx((0.35, student.low, student.high))


@pytest.mark.parametrize("hits", [1, 999, 1000, 1001, 10**5])
@pytest.mark.parametrize("trials", [1e7, 2e8, 1e9, 1e12, 1e15])
def test_binomial_limits_have_their_tails_however_many_the_trials(hits, trials):
    _, low, high = statistics.binomial(hits, trials)
    tails = stats.binom.sf(hits - 1, trials, low), stats.binom.cdf(hits, trials, high)
    assert tails == pytest.approx((0.025, 0.025), abs=1e-6)
    assert statistics.binomial(trials - hits, trials)[1:] == pytest.approx((1 - high, 1 - low), abs=1e-15, rel=0)


def test_the_mean_of_skewed_tiny_estimates_is_covered():
    estimates = np.random.default_rng(1).gamma(2, 0.5e-200, (4000, 8))
    _, low, high = statistics.mean_rate(estimates)
    assert np.mean((low < 1e-200) & (high > 1e-200)) > 0.95 - 4 * (0.95 * 0.05 / 4000) ** 0.5
    assert np.median(high / low) < 5


def test_the_median_and_its_order_statistics():
    assert statistics.median(np.arange(100, 0, -1)) == (50.5, 40, 61)  # the textbook ranks for 100 values
    assert statistics.median(np.arange(6)) == (2.5, 0, 5)
    assert np.isnan(statistics.median(np.arange(5))[1:]).all()


def test_a_difference_is_clear_only_if_its_interval_leaves_out_0():
    ends = {"difference_low": [-0.2, -0.2, 0, 0.1, np.nan], "difference_high": [-0.1, 0, 0.2, 0.2, np.nan]}
    rows = pd.DataFrame(ends).assign(difference=0.0)
    expected = ["better", "not clear", "not clear", "worse", "not clear"]
    assert statistics.verdict(rows).tolist() == expected
    assert [statistics.verdict(row) for row in rows.to_dict("records")] == expected
