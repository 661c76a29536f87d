"""Tails of the lead of one rival over the truth, for Poisson counts and for the voters themselves.

Both come from Cauchy's integral: P(D >= a) is the mean of E[z^D] z^-a / (1 - 1/z) over a circle |z| = exp(tilt) > 1.
At the saddle point the integrand is one narrow hump, so the same few midpoint nodes serve for any size and depth.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from .answer import log_complement, log_of

SKELLAM_COST = 4500  # steps for one tail
CHUNK = 1024  # tails at a time, to stay in the cache
WALK_COST = 9000  # steps for one tail, for each group
CANCELLATION_LIMIT = 1e-6  # a sum this far below its terms still has nine digits
STEPS = np.array([1, 0, -1])[:, None, None]
NODES = 64
STIRLING_FROM = 100  # the count from which three terms of the series reach the last digit
LARGEST_TILT = 1500.0  # twice the e-folds between 1 and the smallest double


def log_poisson(count: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
    """ln P(X = count). Large counts use Stirling's series, since the plain formula cancels there."""
    plain = xlogy(count, rate) - rate - gammaln(count + 1)
    near = (count > STIRLING_FROM) & (np.abs(count - rate) < rate / 2)
    if not near.any():
        return plain
    n, mean = np.where(near, count, 1.0), np.where(near, rate, 1.0)
    deviance = n * np.log1p((n - mean) / mean) - (n - mean)
    stirling = (1 / 12 - (1 / 360 - 1 / (1260 * n**2)) / n**2) / n
    return np.where(near, -deviance - np.log(2 * np.pi * n) / 2 - stirling, plain)


def log_skellam_tail(up: np.ndarray, down: np.ndarray, start: np.ndarray) -> np.ndarray:
    """ln P(X - Y >= start) for independent Poisson X and Y with rates `up` and `down`; all of one shape."""
    shape = up.shape
    up, down, start = up.ravel(), down.ravel(), start.ravel()
    likely = start <= up - down  # then the other tail is the small one
    sides = np.where(likely, [down, up, 1 - start], [up, down, start])
    logs = np.concatenate([_small_skellam_tail(*sides[:, at : at + CHUNK]) for at in range(0, len(up), CHUNK)])
    return np.where(likely, log_complement(logs), logs).reshape(shape)


def _small_skellam_tail(up: np.ndarray, down: np.ndarray, start: np.ndarray) -> np.ndarray:
    logs = np.where(start == 0, -down, -np.inf)  # right where X is always 0 and there is no saddle point
    usual = (up > 0) | (start < 0)
    logs[usual] = _skellam_integral(up[usual], down[usual], start[usual])
    return logs


def _skellam_integral(up: np.ndarray, down: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Cauchy's integral, whose saddle point here has a closed form."""
    spread = np.sqrt(np.hypot(start, 2 * np.sqrt(up) * np.sqrt(down)))
    larger = np.log((spread**2 + np.abs(start)) / 2)  # of the two rates, once tilted to a mean of `start`
    tilt = _clear_of_pole(np.where(start >= 0, larger - log_of(up), log_of(down) - larger), spread)
    rise, fall = np.exp(log_of(up) + tilt), down * np.exp(-tilt)
    gain = np.where(tilt < 1, up * np.expm1(np.minimum(tilt, 1)), rise - up)
    height = gain + down * np.expm1(-tilt) - start * tilt

    angle, weight = _circle(np.sqrt(rise + fall))
    size = np.exp(-2 * (rise + fall)[:, None] * np.sin(angle / 2) ** 2)
    phase = (rise - fall)[:, None] * np.sin(angle) - start[:, None] * angle
    return height + np.log(weight * (size * _over_pole(phase, tilt, angle)).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Walks:
    """R walks, with a step for each voter. `probabilities` is (3, G, R): of a step up, of none and of one down."""

    counts: np.ndarray
    probabilities: np.ndarray

    @property
    def highest(self) -> np.ndarray:
        """(R,) the furthest that each walk can get."""
        up, stay, _ = self.probabilities
        return self.counts @ np.where(up > 0, 1, np.where(stay > 0, 0, -1))

    def log_tail(self, start: int) -> np.ndarray:
        """(R,) ln P(the walk ends at `start` or above); NaN where rounding would spoil it."""
        likely = start <= self._moments(self.probabilities)[0]  # then the other tail is the small one
        sides = Walks(self.counts, np.where(likely, self.probabilities[::-1], self.probabilities))
        logs = sides._small_tail(np.where(likely, 1 - start, start))
        return np.where(likely, log_complement(logs), logs)

    def tilted(self, tilt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities reweighted by exp(tilt · step), and (R,) ln E exp(tilt · end)."""
        logs = log_of(self.probabilities) + STEPS * tilt
        total = np.logaddexp.reduce(logs, axis=0)
        gentle = np.minimum(tilt, 1)  # near 0 only log1p keeps the digits that 1e9 voters need
        precise = np.log1p(self.probabilities[0] * np.expm1(gentle) + self.probabilities[2] * np.expm1(-gentle))
        return np.exp(logs - total), self.counts @ np.where(tilt < 1, precise, total)

    def saddle(self, start: np.ndarray) -> np.ndarray:
        """(R,) the least tilt >= 0 that brings the mean to about `start` - 1/2, by guarded Newton steps."""
        tilt, low, high = np.zeros(len(start)), np.zeros(len(start)), np.full(len(start), LARGEST_TILT)
        for _ in range(200):
            mean, variance = self._moments(self.tilted(tilt)[0])
            short = start - 0.5 - mean
            done = (np.abs(short) <= 0.1 + 0.05 * np.sqrt(variance)) | ((tilt == 0) & (short < 0))
            if done.all():
                break
            low, high = np.where(short > 0, tilt, low), np.where(short > 0, high, tilt)
            newton = tilt + np.clip(short / np.maximum(variance, 1e-200), -1 - tilt, 1 + tilt)
            tilt = np.where(done, tilt, np.where((low < newton) & (newton < high), newton, (low + high) / 2))
        return tilt

    def _moments(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each walk's end, under those probabilities."""
        up, stay, down = probabilities
        return self.counts @ (up - down), self.counts @ (stay * (up + down) + 4 * up * down)

    def _small_tail(self, start: np.ndarray) -> np.ndarray:
        """For a `start` above the mean, moved up where the walk can only end at every other place."""
        up, stay, down = self.probabilities
        moving = up + down > 0
        fixed_parity = ~(moving & (stay > 0)).any(axis=0)
        start = start + fixed_parity * ((self.counts @ moving - start) % 2)
        reachable = start <= self.highest
        logs = np.full(len(start), -np.inf)
        if reachable.any():
            logs[reachable] = Walks(self.counts, self.probabilities[..., reachable])._integrate(start[reachable])
        return logs

    def _integrate(self, start: np.ndarray) -> np.ndarray:
        """Cauchy's integral, on the circle through the saddle point."""
        tilt = self.saddle(start)
        tilt = _clear_of_pole(tilt, np.sqrt(self._moments(self.tilted(tilt)[0])[1]))
        probabilities, height = self.tilted(tilt)
        angle, weight = _circle(np.sqrt(self._moments(probabilities)[1]), humps=2)
        terms = []
        # A walk that seldom stays put nearly keeps its parity, which raises a second hump at z = -1.
        for side, turn in (1, 0), (-1, np.pi):
            log_size, phase = self._transform(probabilities, angle, side)
            sign = np.where((self.counts.sum() - start) % 2, side, 1)[:, None]
            pole = _over_pole(phase - start[:, None] * angle, tilt, angle + turn)
            terms.append(sign * np.exp(log_size) * pole)
        total, scale = np.sum(terms, axis=(0, 2)), np.abs(terms).sum(axis=(0, 2))
        return height - start * tilt + np.log(np.where(total > CANCELLATION_LIMIT * scale, total * weight, np.nan))

    def _transform(self, probabilities: np.ndarray, angle: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Log modulus and phase of side^M E[z^end] at z = side · exp(i angle)."""
        sine, cosine = np.sin(angle), np.cos(angle)
        versine = 2 * np.sin(angle / 2) ** 2 if side > 0 else 1 + cosine
        log_size, phase = np.zeros_like(angle), np.zeros_like(angle)
        chunk = max(1, 2**16 // (NODES * len(angle)))
        for at in range(0, len(self.counts), chunk):
            counts = self.counts[at : at + chunk].astype(float)
            up, stay, down = probabilities[:, at : at + chunk, :, None]
            loss = 2 * stay * (up + down) * versine + 4 * up * down * sine**2
            turn = np.arctan2((up - down) * sine, side * stay + (up + down) * cosine)
            log_size += np.einsum("g,grn->rn", counts / 2, np.log1p(-np.minimum(loss, 1 - 1e-16)))
            phase += np.einsum("g,grn->rn", counts, turn)
        return log_size, phase


def _clear_of_pole(tilt: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The tilt, raised where the circle would pass too near the pole at z = 1 for the nodes to resolve."""
    return np.maximum(tilt, 2 / np.maximum(spread, 4))


def _circle(spread: np.ndarray, humps: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The angles (n, NODES) next to z = 1 and their weight (n,), for sums of standard deviation `spread`."""
    half_circle = np.maximum(humps * NODES, np.ceil(12 * spread) + 16)  # aliasing stays below exp(-39)
    return np.pi * (np.arange(NODES) + 0.5) / half_circle[:, None], 1 / half_circle


def _over_pole(phase: np.ndarray, tilt: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """The real part of exp(i phase) / (1 - 1/z) at z = exp(tilt + i angle)."""
    shrink = np.exp(-tilt)[:, None]
    real = 2 * shrink * np.sin(angle / 2) ** 2 - np.expm1(-tilt)[:, None]
    imaginary = shrink * np.sin(angle)
    return (np.cos(phase) * real + np.sin(phase) * imaginary) / (real**2 + imaginary**2)
