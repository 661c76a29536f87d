"""How far parity, and the rounding of groups to whole voters, can set back an error that more voters bring down."""

import math
from fractions import Fraction

import numpy as np
from scipy.special import ndtr

from analysis.population import Crowd, Panel, pool

from .class_vote import lead, margins
from .panel_errors import MOST_VOTERS
from .quantities import Analysis
from .search import Suspects

PARITY_REACH = 6  # for identical voters, odd and even counts each fall steadily
LARGEST_DENOMINATOR = 100  # of shares whose rounding is taken to repeat
GRID = [round(2 ** (step / 8)) for step in range(240)]  # counts 9% apart, up to `MOST_VOTERS`


class Rounding:
    """For the quantity `name` of panels in the `ideal` proportions."""

    def __init__(self, ideal: Analysis, name: str) -> None:
        self.name, self.shares = name, ideal.shares
        self.panels = [_all_voting(crowd, name) for crowd in ideal.crowds]
        self.period = max(map(_period, self.panels))

    def suspects(self, window: int, most: int, may_rise: bool) -> Suspects:
        """The counts to check after a passing one, largest first: some of the grid, then all of a `window`.

        The window holds at least one period of the rounding. Unless the trend itself `may_rise`, the grid thins out.
        """
        window = max(window, self.period)

        def later_counts(passed: int, _is_exact: bool) -> list[int]:
            last = passed + window - 1
            grid = GRID if may_rise else [count for count in GRID[::4] if count < 4 * last] + GRID[::32]
            beyond = {count for count in grid if last < count <= most}
            return sorted([*range(passed, last + 1), *beyond], reverse=True)

        return later_counts

    def reach(self) -> float:
        """The voters that it takes the trend to make up for any rounding; infinite at δ = 0."""
        return max(_reach(panel, self.name) for panel in self.panels)

    def reach_in_mixture(self, voters: int, worst_class: bool) -> float:
        """The same from `voters` on, by the normal approximation: one kind of task can make up for another."""
        counts = np.geomspace(voters, MOST_VOTERS, 200)[:, None, None]
        prior = self.panels[0].prior
        usual, rounded = np.zeros((2, len(counts), len(prior)))
        for share, panel in zip(self.shares, self.panels, strict=True):
            right = np.einsum("gkk->gk", panel.matrices)[..., None]
            leads, rival = right - panel.matrices, ~np.eye(panel.classes, dtype=bool)
            spread = np.sqrt(counts * np.maximum(pool(right + panel.matrices - leads**2, panel.counts), 1e-300))
            for errors, shift in (usual, 0), (rounded, _shift(leads)):
                errors += share * (ndtr((shift - counts * margins(panel)) / spread) * rival).max(axis=2)
        usual, rounded = (each[:, prior > 0].max(axis=1) if worst_class else each @ prior for each in (usual, rounded))
        last = np.flatnonzero(rounded >= usual[0]).max(initial=0)
        return math.inf if last + 1 == len(counts) else math.ceil(counts[last + 1].item()) - voters + PARITY_REACH


def _all_voting(crowd: Crowd, name: str) -> Crowd:
    """A panel with the same leads, and so the same setbacks: an absence helps no class, or is a wrong vote."""
    if crowd.all_vote:
        return crowd
    size, present = crowd.classes, crowd.participation[:, None, None]
    absent = np.roll(np.eye(size), 1, axis=1) if name == "strong_majority" else np.full((size, size), 1 / size)
    return Panel(present * crowd.matrices + (1 - present) * absent, crowd.counts, crowd.prior)


def _period(ideal: Crowd) -> int:
    """The even period with which rounding repeats, or 2 if there is no short one."""
    shares = (ideal.counts / ideal.voters).tolist()
    fractions = [Fraction(share).limit_denominator(LARGEST_DENOMINATOR) for share in shares]
    period = math.lcm(2, *(fraction.denominator for fraction in fractions))
    exact = np.allclose(np.array(fractions, float), shares, rtol=0, atol=1e-12)
    return period if exact and period <= 2 * LARGEST_DENOMINATOR else 2


def _reach(ideal: Crowd, name: str) -> float:
    """An error depends on (M δ + shift) / √M, the lead over its spread. So 2 shift / δ more voters undo a shift."""
    if len(ideal.counts) == 1:
        return PARITY_REACH
    truths = np.flatnonzero(ideal.prior)
    accuracy = np.diagonal(ideal.matrices, axis1=1, axis2=2)[:, truths]
    if name == "strong_majority":
        pooled = np.diag(ideal.pooled)[truths]
        leads, delta = 2 * accuracy - 1, lead(pooled, 1 - pooled)
    else:
        rival = truths[:, None] != np.arange(ideal.classes)
        leads, delta = (accuracy[..., None] - ideal.matrices[:, truths])[:, rival], margins(ideal)[truths][rival]
    if not delta.all():
        return math.inf
    # Theorems 4 to 6 bound each group on its own, so they wait for the smallest to grow.
    smallest = ideal.counts.min() / ideal.voters
    shift = _shift(leads) + (1 / smallest - 1 if name == "theorem4" else 0)
    by_group = 2 / smallest if name in ("theorem4", "theorem5", "theorem6") else 0
    return math.ceil((2 * shift / np.abs(delta)).max() + by_group) + PARITY_REACH


def _shift(leads: np.ndarray) -> np.ndarray:
    """Rounding moves fewer than G/2 voters between the groups (first axis), and a tie is worth one vote more."""
    return np.ptp(leads, axis=0) * len(leads) / 2 + 1
