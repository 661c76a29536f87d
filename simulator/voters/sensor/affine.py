"""Decisions by the largest affine score. They need only the mean observation, which is a mixture of Gaussians.

Each answer wins on a convex region, whose normal mass is found in logarithms, to full precision however small.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from simulator.voters.sensor.law import Law, Scores
from simulator.voters.sensor.transition import (
    CLOSED_FORM,
    QUADRATURE,
    ROUNDING,
    SEED,
    Row,
    exact_row,
    log_minus,
    log_of,
    log_sum,
    sampled_row,
    trials_for,
    wins_of,
)

UNLIKELY = 45  # e-folds below the error, past which a share of outliers is left out
QUADRATURE_WORK = 2 * 10**8  # numbers handled, past which a matrix is sampled instead
LOG_TAU = np.log(2 * np.pi)
NODES, WEIGHTS = special.roots_sh_legendre(48)
OFFSETS = np.arange(-90, 91) / 10  # from the peak of an integrand, in standard deviations
PARALLEL = 1e-12  # the sine of an angle that is only rounding


class Mixture(NamedTuple):
    """For each share of outliers: its log weight, the mean scores, and ln P(each beats the right one)."""

    shares: np.ndarray
    log_weights: np.ndarray
    means: np.ndarray
    log_beats: np.ndarray


def distinct(scores: Scores) -> tuple[Scores, np.ndarray, np.ndarray]:
    """The scores that differ by more than a constant, which of them each class has, and its share of that answer."""
    coefficients, answers = np.unique(scores.coefficients + 0.0, axis=0, return_inverse=True)
    answers = answers.ravel()
    best = np.array([scores.intercepts[answers == answer].max() for answer in range(len(coefficients))])
    wins = scores.intercepts == best[answers]
    return Scores(coefficients, best), answers, wins / np.bincount(answers, wins)[answers]


class Race:
    """Two or more distinct scores, taken of the mean of `repeats` observations."""

    def __init__(self, law: Law, scores: Scores, repeats: int) -> None:
        self.law, self.scores, self.repeats, self.size = law, scores, repeats, len(scores.intercepts)
        self.shares, self.log_weights = law.outlier_shares(repeats)
        centred = scores.coefficients - scores.coefficients.mean(axis=0)
        _, strengths, directions = np.linalg.svd(centred - centred[0], full_matrices=False)
        basis = directions[strengths > ROUNDING * strengths[0]]
        # Only these few directions matter. `loads` turn unit noise in them into scores: clean, and of an outlier.
        self.rank, self.outlier_root = len(basis), _root((basis @ law.outlier_root).T)
        self.loads = centred @ basis.T, centred @ basis.T @ self.outlier_root
        self.gap_variances = [scipy.spatial.distance.cdist(load, load, "sqeuclidean") for load in self.loads]

    def row(self, truth: int, right: int) -> Row:
        """For a truth whose answer is `right`: integrated on a line, a plane or a simplex, and else sampled."""
        mixture = self._likely_mixture(truth, right)
        work = len(mixture.shares) * self.law.classes * self.size**2
        if self.rank == 1 or (self.rank == 2 and work * self.size <= QUADRATURE_WORK):
            rivals = ~np.eye(self.size, dtype=bool)
            logs = [
                self.log_probability(mixture, [(winner, j) for j in np.flatnonzero(row).tolist()])
                for winner, row in enumerate(rivals)
            ]
            return exact_row(np.array(logs), right, CLOSED_FORM if self.rank == 1 else QUADRATURE)
        if self._is_simplex and work * len(OFFSETS) <= QUADRATURE_WORK:
            return exact_row(self._simplex_logs(mixture), right, QUADRATURE)
        return self._sampled(mixture, truth, right)

    def mixture(self, truth: int) -> Mixture:
        """With `log_beats` still to be filled in."""
        clean, outlying = self.scores(self.law.real[truth]), self.scores(self.law.outliers[truth])
        means = np.outer(1 - self.shares, clean) + np.outer(self.shares, outlying)
        return Mixture(self.shares, self.log_weights, means, np.zeros_like(means))

    def log_probability(self, mixture: Mixture, pairs: list[tuple[int, int]]) -> float:
        """That the first of each pair scores above the second. For a rank of 1 or 2."""
        above, below = np.array(pairs).T
        shares = mixture.shares[:, None, None]
        noises = np.hstack([np.sqrt(1 - shares) * np.eye(self.rank), np.sqrt(shares) * self.outlier_root.T])
        normals = (self.loads[0][above] - self.loads[0][below]) @ _root(noises / np.sqrt(self.repeats))
        masses = _log_mass(normals, mixture.means[:, above] - mixture.means[:, below])
        return float(log_sum(mixture.log_weights + masses))

    def _blend(self, shares: np.ndarray, clean: np.ndarray, outlying: np.ndarray) -> np.ndarray:
        """A variance of the mean observation, from those of single ones."""
        return ((1 - shares) * clean + shares * outlying) / self.repeats

    def _likely_mixture(self, truth: int, right: int) -> Mixture:
        """Without the shares of outliers that add neither to the error nor to the right answer."""
        shares, log_weights, means, log_beats = self.mixture(truth)
        rivals = np.arange(self.size) != right
        spreads = np.sqrt(self._blend(shares[:, None], *(each[right, rivals] for each in self.gap_variances)))
        log_beats[:, right] = -np.inf
        log_beats[:, rivals] = special.log_ndtr((means[:, rivals] - means[:, [right]]) / spreads)
        danger = log_weights + log_beats.max(axis=1)
        kept = (danger >= danger.max() - UNLIKELY) | (log_weights >= -UNLIKELY)
        return Mixture(shares[kept], log_weights[kept], means[kept], log_beats[kept])

    @cached_property
    def _is_simplex(self) -> bool:
        """Where all gaps vary equally, the scores may be taken as independent."""
        variances = self.gap_variances if self.law.contamination else self.gap_variances[:1]
        gaps = (each[np.triu_indices(self.size, 1)] for each in variances)
        return all(np.ptp(each) <= ROUNDING * each.max() for each in gaps)

    def _simplex_logs(self, mixture: Mixture) -> np.ndarray:
        spreads = np.sqrt(self._blend(mixture.shares[:, None], *(each[0, 1] / 2 for each in self.gap_variances)))
        means = mixture.means / spreads
        leads = (means[:, :, None] - means[:, None, :])[:, ~np.eye(self.size, dtype=bool)]
        logs = _log_largest(leads.reshape(-1, self.size - 1)).reshape(means.shape)
        return log_sum(mixture.log_weights[:, None] + logs, axis=0)

    def _sampled(self, mixture: Mixture, truth: int, right: int) -> Row:
        """Where errors are rare, each trial is drawn given that some rival beats the right answer.

        It then counts for one over the number of rivals that do, in units of the sum of their probabilities.
        """
        rng, trials = np.random.default_rng([SEED, truth]), trials_for(10 * self.law.classes * self.size)
        log_beats = mixture.log_weights[:, None] + mixture.log_beats
        log_union = float(log_sum(log_beats.ravel()))
        if log_union >= 0:
            parts = _choose(rng, mixture.log_weights, trials)
            return sampled_row(wins_of(self._draw(mixture, parts, rng)), trials, right, self.law.classes)
        parts, rivals = np.divmod(_choose(rng, log_beats.ravel(), trials), self.size)
        scores, each = self._draw(mixture, parts, rng), np.arange(trials)
        shares = mixture.shares[parts, None]
        # Draw the rival's lead from its tail above 0, and move every score by its regression on that lead.
        pulls = self._blend(shares, *(((load - load[right]) @ load.T)[rivals] for load in self.loads))
        variances = pulls[each, rivals] - pulls[:, right]
        excess = -special.ndtri_exp(mixture.log_beats[parts, rivals] - rng.standard_exponential(trials))
        gaps = mixture.means[parts, rivals] - mixture.means[parts, right] + np.sqrt(variances) * excess
        scores += pulls * ((gaps - scores[each, rivals] + scores[:, right]) / variances)[:, None]
        ahead = np.maximum((scores > scores[:, [right]]).sum(axis=1), 1)
        return sampled_row(wins_of(scores, 1 / ahead), trials, right, self.law.classes, log_union)

    def _draw(self, mixture: Mixture, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The scores of a trial from each of those parts of the mixture."""
        scores, shares = mixture.means[parts], mixture.shares[parts, None]
        for share, load in zip((1 - shares, shares), self.loads, strict=True):
            if share.any():
                scores += np.sqrt(share / self.repeats) * (rng.standard_normal((len(parts), self.rank)) @ load.T)
        return scores


def _root(noises: np.ndarray) -> np.ndarray:
    """A square root of the covariance that independent noises (rows) add up to, without squaring their scales."""
    return np.linalg.qr(noises)[1].mT


def _choose(rng: np.random.Generator, logs: np.ndarray, trials: int) -> np.ndarray:
    return rng.choice(len(logs), trials, p=special.softmax(logs))


def _log_mass(normals: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Of {z: normals · z + margins > 0}, on a line or in a plane. Normals are (regions, sides, 1 or 2)."""
    lengths = np.linalg.norm(normals, axis=2)
    units, distances = normals / lengths[..., None], margins / lengths
    if normals.shape[2] == 2:
        return _log_polygon(units, distances)
    return _log_between(*_stretch(units[..., 0], distances))


def _stretch(slopes: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of {s: slopes · s + heights > 0 along the last axis}. Level slopes are left out."""
    crossings = -heights / np.where(abs(slopes) > PARALLEL, slopes, 1)
    start = np.where(slopes > PARALLEL, crossings, -np.inf).max(axis=-1)
    return start, np.where(slopes < -PARALLEL, crossings, np.inf).min(axis=-1)


def _log_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The normal mass of an interval, mirrored into the lower tail, where it keeps its digits."""
    start, end = np.where(start > 0, (-end, -start), (start, end))
    return log_minus(special.log_ndtr(end), special.log_ndtr(start))


def _log_polygon(units: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Seen from the origin, a polygon is what lies behind its near edges, less what lies behind its far ones."""
    distances = np.where(abs(distances) < ROUNDING, ROUNDING, distances)  # an edge through the origin has no behind
    start, end = _edges(units, distances)
    behind, there = np.full(distances.shape, -np.inf), start < end
    behind[there] = _log_behind(abs(distances[there]), start[there], end[there])
    near, far = (log_sum(np.where(side, behind, -np.inf)) for side in (distances < 0, distances > 0))
    return log_minus(np.where((distances > 0).all(axis=1), 0, near), far)


def _edges(units: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stretch of each side's line that the other sides leave, measured from its point nearest the origin."""
    cosines = units @ units.transpose(0, 2, 1)
    sines = (units[..., ::-1] * [-1, 1]) @ units.transpose(0, 2, 1)
    own, other = distances[:, :, None], distances[:, None, :]
    start, end = _stretch(sines, other - own * cosines)
    earlier = np.tri(distances.shape[1], k=-1, dtype=bool)
    hidden = np.where(cosines > 0, (other < own) | ((other == own) & earlier), other + own <= 0)
    return start, np.where((hidden & (abs(sines) <= PARALLEL)).any(axis=2), -np.inf, end)


def _log_behind(distance: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The mass that a stretch of a line hides from the origin."""
    halves = (np.maximum((start, end), 0), np.maximum((-end, -start), 0))
    return np.logaddexp(*(log_minus(_log_beyond(distance, a), _log_beyond(distance, b)) for a, b in halves))


def _log_beyond(h: np.ndarray, s: np.ndarray) -> np.ndarray:
    """What the line at distance h hides from s on: ∫ h exp(-r²/2) / (2π r²) ds, where r² = h² + s²."""
    logs, close = np.full(h.shape, -np.inf), h**2 + s**2 < 4
    logs[close] = log_of(np.maximum(special.ndtr(-h[close]) / 2 - special.owens_t(h[close], s[close] / h[close]), 0))
    distant = ~close & np.isfinite(s)  # there the difference above would cancel
    h, s = h[distant], s[distant]
    reach = 80 / (s + np.sqrt(s**2 + 80))  # over which the integrand falls by e^40
    steps = reach[:, None] * NODES
    integrand = np.exp(-steps * (s[:, None] + steps / 2)) / (h[:, None] ** 2 + (s[:, None] + steps) ** 2)
    logs[distant] = np.log(h * reach * (integrand @ WEIGHTS)) - (h**2 + s**2) / 2 - LOG_TAU
    return logs


def _log_largest(leads: np.ndarray) -> np.ndarray:
    """The probability that one of several independent unit normals is the largest, from its mean's leads (a row).

    The integrand φ(x) Π Φ(x + lead) is smooth and log-concave, so even steps around its peak converge fast.
    """
    from scipy.optimize.elementwise import find_root  # slow to load

    leads, places = np.unique(np.sort(leads, axis=1).round(13), axis=0, return_inverse=True)

    def slope(x: np.ndarray, row: np.ndarray) -> np.ndarray:
        return (np.sqrt(2 / np.pi) / special.erfcx(-(x[:, None] + leads[row]) / np.sqrt(2))).sum(axis=1) - x

    past_peak = np.maximum(-leads.min(axis=1), 0) * leads.shape[1] + 5
    peak = find_root(slope, (-1, past_peak), args=(np.arange(len(leads)),)).x
    x = peak[:, None] + OFFSETS
    logs = sum(special.log_ndtr(x + lead[:, None]) for lead in leads.T) - (x**2 + LOG_TAU) / 2
    return (log_sum(logs) + np.log(OFFSETS[-1] / (len(OFFSETS) // 2)))[places.ravel()]
