"""Voters who are copies of each other, such as two judges built on one model, and how much their votes should count.

To a model of independent voters, two who always agree look infallible. Experts agree as well, and the other voters
tell them apart. Among independent voters κ_ab κ_cd = κ_ac κ_bd (Spearman's tetrad), where κ is the correlation of two
voters' labels. So witnesses c and d say how far skill alone explains κ_ab. The overlap is the part of the rest that a
and b have: 0 for independent voters and 1 for exact copies.

The test runs on units of votes: first the busiest voters, then whole blocs, for tables in which pairs seldom meet.

A copy b merely repeats a if they are nearly the same and b tells nothing more of any other voter: κ_bc = κ_ab κ_ac.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from simulator.rules.tables.candidates import MOST_CANDIDATES
from simulator.rules.tables.fingerprints import fingerprints
from simulator.votes import NONE, Votes

MOST_VOTERS = 200  # the busiest, as the test compares all their pairs
FEWEST_SHARED_TASKS = 20  # of a pair; on fewer, its agreement may be luck
STANDARD_ERRORS = 2
LEAST_OVERLAP = 1 / 3  # from which a pair shares its weight
# Real experts err on the same hard tasks, and are still worth following. So a pair with whom the witnesses agree more
# than with each other, by this factor, must be nearly the same voter.
ABLER, LEAST_OVERLAP_OF_THE_ABLE = 1.25, 0.75
LEAST_REPEATED = 0.75  # a repeat's κ with its original, and the share of its tasks that they have in common
STANDARD_ERRORS_OF_NEWS = 3  # by which a copy must tell more of a third voter than its original, to be no repeat
EXACT_COPY, LEAST_SPREAD = 1 - 1e-6, 1e-4  # a κ of 1, and labels that never vary, but for rounding
# A pair is suspect if its κ passes the usual one by this part of the way to 1, and by so many standard errors.
SUSPECT_PART, SUSPECT_ERRORS = 1 / 8, 3
BLOCS, ROUNDS = 2, 6
START_PAIRS = 4  # made-up ones at the usual agreement, in each voter's record
LEVELS = 256  # of the histogram for Otsu's cut
TINY = 1e-9


def without_repeats(votes: Votes) -> tuple[Votes, np.ndarray]:
    """The votes that repeat no other voter's, and for each voter the one whom it repeats, or else itself."""
    original = np.arange(votes.voters)
    while ((source := _sources(votes)) != np.arange(votes.voters)).any():
        is_own = source[votes.voter] == votes.voter
        place = votes.task.astype(np.int64) * votes.voters + source[votes.voter]
        kept = is_own | ~np.isin(place, place[is_own])
        votes = replace(votes, task=votes.task[kept], voter=votes.voter[kept], label=votes.label[kept])
        original = source[original]
    return votes, original


def _sources(votes: Votes) -> np.ndarray:
    """For each voter, one whom it repeats and who repeats nobody, or else itself."""
    busiest, _, kappa, pairs = votes.derived(_busiest)
    rank = np.argsort(np.argsort(-(abs(kappa) * pairs).sum(axis=1).round(6), kind="stable"))  # noise lowers every κ
    is_close = (kappa > LEAST_REPEATED) & (pairs > LEAST_REPEATED * votes.per_voter[busiest])
    repeats = is_close & (overlaps(kappa, pairs) > 0) & (rank[:, None] < rank)
    exact = repeats & (kappa > EXACT_COPY)
    if exact.any():  # first, so that they have no say on the others
        repeats = exact
    a, b = np.nonzero(repeats)
    news = (kappa[b] - kappa[a, b, None] * kappa[a]) * np.sqrt(np.minimum(pairs[a], pairs[b]))
    error = np.sqrt(abs((1 - kappa[a, b, None] ** 2) * (1 - kappa[a] ** 2)) + TINY)
    repeats[a, b] = exact[a, b] | (news < STANDARD_ERRORS_OF_NEWS * error).all(axis=1)
    repeats[repeats.any(axis=0)] = False
    source = np.arange(votes.voters)
    source[busiest] = np.where(repeats.any(axis=0), busiest[repeats.argmax(axis=0)], busiest)
    return source


def find_copies(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's power, which is 1 over the number of its copies on the task, itself included, and each voter's twin.

    That is its closest copy, or the busiest other voter of its bloc, or -1.
    """
    ranked = _busiest_first(votes)
    powers, twin = np.ones(len(votes.task)), np.full(votes.voters, NONE)

    bloc = votes.derived(blocs)
    within = overlaps(*_correlations(votes, bloc, BLOCS + 1)).diagonal()
    for number in np.flatnonzero(within):
        is_member = 2 * np.bincount(votes.voter, bloc == number, votes.voters) > votes.per_voter
        members, inside = ranked[is_member[ranked]], is_member[votes.voter]
        if len(members) > 1 and inside.mean() < 0.5:  # most of a crowd is its consensus, and no bloc
            powers /= 1 + within[number] * others(votes.task, inside) * inside
            twin[members], twin[members[0]] = members[0], members[1]

    busiest, unit, kappa, pairs = votes.derived(_busiest)
    overlap = overlaps(kappa, pairs) * ~np.eye(len(busiest), dtype=bool)
    if overlap.any():
        kept, found = unit != NONE, overlap.any(axis=1)
        partners = _incidence(votes.task[kept], unit[kept], len(busiest)) @ csr_array(overlap)
        powers[kept] = np.minimum(powers[kept], 1 / (1 + partners[votes.task[kept], unit[kept]]))
        twin[busiest[found]] = busiest[overlap.argmax(axis=1)[found]]
    return powers, twin


def _busiest_first(votes: Votes) -> np.ndarray:
    return np.lexsort((votes.derived(fingerprints).voters, -votes.per_voter))


def _busiest(votes: Votes) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The voters with most votes, for each vote its voter's place among them or -1, and their correlations."""
    busiest, place = _busiest_first(votes)[:MOST_VOTERS], np.full(votes.voters, NONE)
    place[busiest] = np.arange(len(busiest))
    unit = place[votes.voter]
    return busiest, unit, *_correlations(votes, unit, len(busiest))


def overlaps(kappa: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each two units, or two votes of one, their overlap where it is clear, and else 0."""
    usual = max((kappa * pairs).sum() / max(pairs.sum(), 1), 0)
    suspect = kappa - usual > np.maximum((1 - usual) * SUSPECT_PART, SUSPECT_ERRORS / np.sqrt(pairs + TINY))
    # Means over the witnesses, through chains a-c-d-b of pairs that are not themselves suspect.
    links = pairs * ~suspect
    sums, known, chains = kappa * links, np.sign(links), links @ links @ links + TINY
    with_witnesses = np.sqrt(np.maximum(sums @ links @ sums / chains, 0))
    among_witnesses = links @ sums @ links / chains
    explained = np.clip(with_witnesses**2 / np.maximum(among_witnesses, TINY), 0, 1 - TINY)
    overlap = (kappa - explained) / (1 - explained)

    variance = 1 / (links.sum(axis=1) + TINY)
    with_at_most = with_witnesses + STANDARD_ERRORS * np.sqrt(np.add.outer(variance, variance)) / 2
    among_at_least = among_witnesses - STANDARD_ERRORS / np.sqrt(known @ links @ known / 2 + TINY)
    is_clear = suspect & (pairs >= FEWEST_SHARED_TASKS) & (kappa * among_at_least > with_at_most**2)
    least = np.where(with_at_most < ABLER * among_witnesses, LEAST_OVERLAP, LEAST_OVERLAP_OF_THE_ABLE)
    return np.where(is_clear & (overlap > least), np.minimum(overlap, 1), 0)


def _correlations(votes: Votes, unit: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray]:
    """κ, and the pairs of votes behind it. It is beyond chance on the shared tasks, so rare labels make no copies."""
    kept = unit != NONE
    task, label, unit = votes.task[kept], votes.label[kept], unit[kept]
    present, answered = (_incidence(rows, unit, units) for rows in (task, votes.derived(answers)[kept]))

    def meetings(first: csr_array, second: csr_array) -> np.ndarray:
        return (first.T @ second).toarray() - np.diag(first.sum(axis=0))

    pairs = meetings(present, present)
    by_chance, repeated, each = np.zeros((units, units)), np.zeros((units, units)), 1 / np.maximum(pairs, 1)
    counts = np.bincount(label)
    too_rare = np.sort(counts)[-MOST_CANDIDATES - 1] if len(counts) > MOST_CANDIDATES else 0
    for common in np.flatnonzero(counts > too_rare):
        gave = label == common
        share = meetings(_incidence(task[gave], unit[gave], units, present.shape[0]), present) * each
        by_chance += share * share.T
        repeated += share**2
    spread = np.sqrt(np.maximum((1 - repeated) * (1 - repeated.T), 0))
    kappa = (meetings(answered, answered) * each - by_chance) / (spread + TINY)
    return kappa, pairs * (spread > LEAST_SPREAD) / (1 + np.eye(units))


def _incidence(row: np.ndarray, unit: np.ndarray, units: int, rows: int | None = None) -> csr_array:
    """(rows, units): how many votes each unit has in each row."""
    return csr_array((np.ones(len(row)), (row, unit)), shape=(rows or row.max() + 1, units))


def answers(votes: Votes) -> np.ndarray:
    """For each vote, a number that it shares with the same labels on the same task."""
    return np.unique(votes.task.astype(np.int64) * votes.classes + votes.label, return_inverse=True)[1]


def blocs(votes: Votes) -> np.ndarray:
    """For each vote, 1 if its voter is of those who agree most with each other, 2 if so among the rest, else 0."""
    bloc = np.zeros(len(votes.task), int)
    for number in range(1, BLOCS + 1):
        free = np.flatnonzero(bloc == 0)
        task, voter, answer = votes.task[free], votes.voter[free], votes.derived(answers)[free]
        inside = np.ones(len(free))
        for _ in range(ROUNDS):
            inside = _upper_side(_rate_of_agreement(voter, others(answer, inside), others(task, inside))) * 1.0
        bloc[free[inside > 0]] = number
    return bloc


def others(group: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """For each vote, the sum over the other votes of its group."""
    return np.bincount(group, amounts)[group] - amounts


def _rate_of_agreement(voter: np.ndarray, alike: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each vote, its voter's on other tasks: else short records would be picked for agreeing by luck."""
    usual = alike.sum() / max(pairs.sum(), 1)
    return (others(voter, alike) + START_PAIRS * usual) / (others(voter, pairs) + START_PAIRS)


def _upper_side(values: np.ndarray) -> np.ndarray:
    """Which values, from 0 to 1, lie above Otsu's cut, the one that leaves the most variance between two sides."""
    level = (values * LEVELS).astype(np.intp)
    shares = np.bincount(level) / len(level)
    levels = np.arange(len(shares))
    below, excess = np.cumsum(shares), np.cumsum(shares * (levels - shares @ levels))
    cut = np.argmax(np.where(shares > 0, excess**2 / (below * (1 - below) + TINY), -1))
    return level > cut
