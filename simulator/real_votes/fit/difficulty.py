"""Degrees of difficulty: whether errors gather on some tasks and, if so, each group's matrix at each degree.

A task has a difficulty θ, on which a voter of group g is right about class k with probability σ(a_gk − b_gk θ):
the two-parameter logistic model of item response theory. The density of θ is a normal one times a smooth factor.
A task also has a distractor, one wrong class that draws a part of its wrong votes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, nnls
from scipy.special import expit, log_expit, log_softmax, logit, ndtr

from simulator.real_votes.fit.evidence import Evidence
from simulator.real_votes.fit.groups import MOST_ENTRIES, Groups

CONVINCING = 3.0  # standard errors, which chance passes about once in 700 tables
NOTABLE_FLOOR = 0.001  # the share of tasks lost for good, from which unproven degrees are kept
ENOUGH_TASKS, ENOUGH_OF_A_CLASS = 30_000, 200  # beyond them, tasks are sampled
GRID = np.linspace(-4.5, 4.5, 73)  # of θ, for the likelihood
FINE_GRID = np.linspace(-4.5, 4.5, 1500)  # from which the scenario's degrees are chosen
BUMPS = np.arange(-4, 5)  # the smooth factor's logarithm is a sum of normal curves with these centres
BUMP_SD, INTERCEPT_SD, SLOPE_SD = 2.0, 3.0, 1.0  # of the normal priors; the last two are about the mean of all
PRIOR_PAIRS = 10  # of wrong votes at each θ, which agree as all do
FEWEST_DEGREES, MOST_DEGREES, MOST_ROWS = 6, 12, 40  # the theory of a scenario costs its degrees times its classes
MATCHED_VOTES = np.append(2.0 ** np.arange(11), 1e12)  # a task, at which the degrees keep plurality's error
COMMON_RIVALS = 3  # the commonest mistakes on each class, whose rates the degrees keep
GOLDEN_RATIO = 0.6180339887  # its multiples fill the unit interval evenly
TOTAL_WEIGHT = 10.0  # of the shares' sum, among the summaries
CLOSE_ENOUGH = 2e-3  # the distance between the summaries' means
NEGLIGIBLE_DENSITY = 1e-4  # of the highest


@dataclass(frozen=True)
class Difficulty:
    """
    Attributes:
        clustering: By how many standard errors the errors gather on tasks more than independent ones would.
        shares: Of the tasks at each degree, the easiest first. There is one degree if the votes show no more.
        matrices: (degrees, groups, K, K).
    """

    clustering: float
    shares: np.ndarray
    matrices: np.ndarray


def find_difficulty(evidence: Evidence, groups: Groups) -> Difficulty:
    """A few gold tasks seldom prove that tasks differ. So degrees are also kept unproven, if they set a floor."""
    sample = _Sample(evidence, groups)
    affordable = max(MOST_ROWS // evidence.classes, FEWEST_DEGREES)
    clustering, most = sample.clustering(), min(affordable, MOST_DEGREES, MOST_ENTRIES // groups.matrices.size)
    if clustering > 0 and most > 1:
        model = _TaskModel(sample)
        chosen, shares = _quadrature(model.summaries(evidence.prior), model.density, most)
        matrices = model.matrices(chosen)
        floor = lost_share(shares, np.einsum("g,zgkl->zkl", model.vote_shares, matrices), evidence.prior)
        if clustering >= CONVINCING or floor >= NOTABLE_FLOOR:
            return Difficulty(clustering, shares, matrices)
    return Difficulty(clustering, np.ones(1), groups.matrices[None])


def lost_share(shares: np.ndarray, pooled: np.ndarray, prior: np.ndarray) -> float:
    """That of the tasks on which a wrong class leads, from each degree's matrix of a random vote."""
    return float(shares @ (pooled.argmax(axis=2) != np.arange(len(prior))) @ prior)


class _Sample:
    """The votes of some cases, each shared among the groups as its voter is."""

    def __init__(self, evidence: Evidence, groups: Groups) -> None:
        ranks = np.random.default_rng(0).permutation(len(evidence.sizes))
        cases = np.flatnonzero(ranks[evidence.task] < max(ENOUGH_TASKS, ENOUGH_OF_A_CLASS * evidence.classes))
        self.task, self.truth, self.weight = evidence.task[cases], evidence.truth[cases], evidence.weight[cases]
        self.case, self.voter, entry = evidence.votes_of(cases)
        self.groups, self.classes, self.label = groups, evidence.classes, entry % evidence.classes
        self.is_right = self.label == self.truth[self.case]
        self.accuracy = np.einsum("gkk->gk", groups.matrices)

    def by_group(self, amounts: np.ndarray) -> np.ndarray:
        """(cases, groups) sums of an amount for each vote."""
        shape = (len(self.truth), len(self.groups.members))
        return sparse.csr_array((amounts.astype(float), (self.case, self.voter)), shape) @ self.groups.members

    def clustering(self) -> float:
        """Under independence, the product of two voters' residuals on a task has mean 0, and tasks are independent.

        The standard error is at least 1, about one shared error: voters who never err leave only a trace of smoothing.
        """
        residual = self.is_right - (self.groups.members @ self.accuracy)[self.voter, self.truth[self.case]]
        products = np.bincount(self.case, residual) ** 2 - np.bincount(self.case, residual**2)
        each = np.bincount(self.task, self.weight * products)
        return float(each.sum() / max(np.linalg.norm(each), 1))


class _TaskModel:
    """The fitted model at each θ of the fine grid.

    Attributes:
        density: (θ,).
        accuracy: (θ, groups, K).
        errors: (groups, K, K), where the wrong votes go that the distractor does not draw.
        distractor: (θ, K). Along the grid, each class is the distractor as often as it gets wrong votes.
        pull: (θ, groups) the part of the wrong votes that it draws.
    """

    def __init__(self, sample: _Sample) -> None:
        right, wrong = sample.by_group(sample.is_right), sample.by_group(~sample.is_right)
        responses = _ItemResponses(sample, right, wrong)
        best = responses.maximise()
        intercepts, slopes, bumps = responses.unpack(best)
        self.density = np.exp(_log_density(FINE_GRID, bumps))
        self.accuracy = expit(intercepts - slopes * FINE_GRID[:, None, None])
        self.vote_shares = _shares(sample.weight @ (right + wrong))
        mistakes = sample.groups.matrices * (1 - np.eye(sample.classes))
        self.errors, self.pooled_errors = _shares(mistakes), _shares(np.tensordot(self.vote_shares, mistakes, 1))
        spread = (np.arange(len(FINE_GRID))[:, None] * GOLDEN_RATIO + np.arange(sample.classes) * 2**0.5 + 0.5) % 1
        rows = zip(self.pooled_errors.cumsum(axis=1), spread.T, strict=True)
        self.distractor = np.column_stack([np.searchsorted(row, points) for row, points in rows])
        pull = self._pull(sample, responses.posteriors(best)[1][responses.pattern])
        self.pull = np.column_stack([np.interp(FINE_GRID, GRID, of_group) for of_group in pull])

    def matrices(self, points: np.ndarray) -> np.ndarray:
        """(points, groups, K, K)."""
        classes = np.eye(self.errors.shape[1])
        accuracy, pull = self.accuracy[points, :, :, None], self.pull[points, :, None, None]
        wrong = pull * classes[self.distractor[points]][:, None] + (1 - pull) * self.errors
        return accuracy * classes + (1 - accuracy) * wrong

    def summaries(self, prior: np.ndarray) -> np.ndarray:
        """(θ, summaries): what fewer degrees should keep the mean of, scaled by how much it matters.

        First is plurality's error against the strongest rival, in the normal approximation, at many numbers of
        votes. Then come the same for each class, each group's accuracy, and the most common mistakes.
        """
        truths, wrong = np.arange(len(prior)), (1 - self.accuracy) * self.vote_shares[:, None]

        def share_of(label: np.ndarray) -> np.ndarray:
            """(θ, K): that of the votes which go to a wrong label, given for each truth."""
            pull, own = self.pull[:, :, None], np.moveaxis(self.errors[:, truths, np.atleast_2d(label)], 0, 1)
            return (wrong * (pull * (self.distractor == label)[:, None] + (1 - pull) * own)).sum(axis=1)

        common = np.array([share_of(label) for label in np.argsort(-self.pooled_errors).T[:COMMON_RIVALS]])
        right, rival = 1 - wrong.sum(axis=1), np.maximum(share_of(self.distractor), common[0])
        margin = (right - rival) / np.sqrt(np.maximum(right + rival - (right - rival) ** 2, 1e-12))
        errors = ndtr(-margin * np.sqrt(MATCHED_VOTES)[:, None, None])
        overall = errors @ prior
        relative = overall / np.sqrt(overall @ self.density + 1e-4)[:, None]
        by_class = np.concatenate([errors / 4, common, np.moveaxis(self.accuracy, 1, 0)]) * np.sqrt(prior)
        return np.column_stack([5 * relative.T, *by_class])

    def _pull(self, sample: _Sample, posteriors: np.ndarray) -> np.ndarray:
        """(groups, GRID): the part of the wrong votes that the distractor draws, by the method of moments.

        Two wrong votes with the pulls c and c' agree with probability s + c c' (1 − s), where s is that by chance.
        """
        is_wrong, truth = ~sample.is_right, sample.truth[sample.case]
        others = np.bincount(sample.case, is_wrong)[sample.case] - 1
        answers = sample.case * sample.classes + sample.label
        _, place, alike = np.unique(answers, return_inverse=True, return_counts=True)
        excess = alike[place] - 1 - others * self.pooled_errors[truth, sample.label]
        room = others * (1 - (self.pooled_errors**2).sum(axis=1))[truth]
        excess, room = (sample.by_group(each * is_wrong).T * sample.weight @ posteriors for each in (excess, room))
        overall = excess.sum() / (room.sum() + PRIOR_PAIRS)
        pooled = (excess.sum(axis=0) + PRIOR_PAIRS * overall) / (room.sum(axis=0) + PRIOR_PAIRS)
        own = (excess + PRIOR_PAIRS * pooled) / (room + PRIOR_PAIRS)
        return np.clip(own / np.sqrt(np.where(pooled > 0, pooled, np.inf)), 0, 1)


class _ItemResponses:
    """The posterior density of the intercepts a, the slopes b and the bumps' heights, with θ summed out."""

    def __init__(self, sample: _Sample, right: np.ndarray, wrong: np.ndarray) -> None:
        cases = np.column_stack([sample.truth, right, wrong]).round(2)
        patterns, self.pattern = np.unique(cases, axis=0, return_inverse=True)
        self.weight, self.shape = np.bincount(self.pattern, sample.weight), sample.accuracy.shape
        row, column = np.nonzero(patterns[:, 1:])
        places = (row, column * sample.classes + patterns[row, 0].astype(int))
        self.counts = sparse.csr_array((patterns[row, column + 1], places), (len(patterns), 2 * sample.accuracy.size))
        self.start = np.r_[logit(sample.accuracy).ravel(), np.ones(sample.accuracy.size), np.zeros(len(BUMPS))]

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        intercepts, slopes = parameters[: -len(BUMPS)].reshape(2, *self.shape)
        return intercepts, slopes, parameters[-len(BUMPS) :]

    def maximise(self) -> np.ndarray:
        """Parameters are scaled by about their standard errors, which spares most of the steps."""
        votes = (self.weight @ self.counts).reshape(2, -1).sum(axis=0)
        scale = (1 + np.r_[votes, votes, self.weight.sum() * np.exp(-(BUMPS**2) / 4)] / 50) ** -0.5

        def scaled(steps: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self._loss(self.start + scale * steps)
            return loss, scale * gradient

        options = {"maxiter": 300, "maxcor": 30, "gtol": 0.02, "ftol": 1e-10}
        return self.start + scale * minimize(scaled, 0 * scale, jac=True, method="L-BFGS-B", options=options).x

    def posteriors(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood, and the posterior of θ, (patterns, GRID)."""
        logits = self._logits(parameters)
        joint = self.counts @ log_expit(np.vstack([logits, -logits])) + _log_density(GRID, self.unpack(parameters)[2])
        top = joint.max(axis=1, keepdims=True)
        total = np.exp(joint - top, out=joint).sum(axis=1, keepdims=True)
        return float(self.weight @ (top + np.log(total))[:, 0]), joint / total

    def _logits(self, parameters: np.ndarray) -> np.ndarray:
        intercepts, slopes, _ = self.unpack(parameters)
        return intercepts.reshape(-1, 1) - slopes.reshape(-1, 1) * GRID

    def _loss(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-posterior, and its gradient."""
        intercepts, slopes, bumps = self.unpack(parameters)
        likelihood, posteriors = self.posteriors(parameters)
        posteriors *= self.weight[:, None]
        right, wrong = np.split(self.counts.T @ posteriors, 2)
        residuals = right - (right + wrong) * expit(self._logits(parameters))
        surplus = posteriors.sum(axis=0) - self.weight.sum() * np.exp(_log_density(GRID, bumps))
        gradient = np.r_[residuals.sum(axis=1), -residuals @ GRID, surplus @ _bumps(GRID)]
        offsets = np.r_[(intercepts - intercepts.mean()).ravel(), (slopes - slopes.mean()).ravel(), bumps]
        pulls = offsets / np.repeat([INTERCEPT_SD, SLOPE_SD, BUMP_SD], [slopes.size, slopes.size, len(BUMPS)]) ** 2
        return offsets @ pulls / 2 - likelihood, pulls - gradient


def _bumps(grid: np.ndarray) -> np.ndarray:
    return np.exp(-((grid[:, None] - BUMPS) ** 2) / 2)


def _log_density(grid: np.ndarray, bumps: np.ndarray) -> np.ndarray:
    return log_softmax(_bumps(grid) @ bumps - grid**2 / 2)


def _shares(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=-1, keepdims=True)


def _quadrature(summaries: np.ndarray, density: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` points, with shares that keep the summaries' means: non-negative matching pursuit."""
    points = np.column_stack([summaries - density @ summaries, np.full(len(density), TOTAL_WEIGHT)])
    target, lengths = density @ points, (points**2).sum(axis=1)
    chosen, shares, residual = np.zeros(0, int), np.zeros(0), target
    for _ in range(10 * most):
        new_lengths = lengths - ((points @ np.linalg.qr(points[chosen].T)[0]) ** 2).sum(axis=1)
        gains = points @ residual / np.sqrt(np.where(new_lengths > 1e-9, new_lengths, np.inf))
        tried = np.union1d(chosen, np.argmax(gains * (density > NEGLIGIBLE_DENSITY * density.max())))
        weights = nnls(points[tried].T, target)[0]
        if np.count_nonzero(weights) > most or np.linalg.norm(residual) < CLOSE_ENOUGH:
            break
        chosen, shares = tried[weights > 0], weights[weights > 0]
        residual = target - shares @ points[chosen]
    return chosen, _shares(shares)
