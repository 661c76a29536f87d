"""Counter-based random draws, on the output function of SplitMix64."""

import numpy as np
from numba import float64, int16, int64, njit, uint64

from simulator.kernels.compiling import kernel, reads, vectorise, writes

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
HALF_WORD = np.uint64(32)
CLASS_BITS = np.uint64(16)
STRETCH = 1024  # addresses that stay in the first-level cache while one voter after another draws


@njit(inline="always")
def _scramble(word: np.uint64) -> np.uint64:
    """The middle of `_mix`. For a word that is random already, it alone gives as good a top half."""
    word *= np.uint64(0xBF58476D1CE4E5B9)
    return (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@njit(inline="always")
def _mix(word: np.uint64) -> np.uint64:
    word = _scramble(word ^ (word >> np.uint64(30)))
    return word ^ (word >> np.uint64(31))


@kernel(uint64, int64, int64, int64, int64, int64)
def task_addresses(
    seed_key: np.uint64, first_round: int, rounds: int, tasks: int, first_replication: int, replications: int
) -> np.ndarray:
    """A random word for each (round, task, replication), which depends on those and the seed alone."""
    vectorise()
    addresses, keys = np.empty((rounds, tasks, replications), np.uint64), np.empty(replications, np.uint64)
    for r in range(replications):
        keys[r] = _mix(GOLDEN * np.uint64(first_replication + r))
    for offset in range(rounds):
        round_key = _mix(seed_key + GOLDEN * np.uint64(first_round + offset))
        for task in range(tasks):
            task_key = _mix(round_key + GOLDEN * np.uint64(task))
            for r in range(replications):
                addresses[offset, task, r] = _mix(task_key ^ keys[r])
    return addresses


@kernel(reads(uint64, 1), uint64)
def uniform(addresses: np.ndarray, stream: np.uint64) -> np.ndarray:
    draws = np.empty(addresses.size)
    for i in range(addresses.size):
        draws[i] = np.int64(_mix(addresses[i] ^ stream) >> np.uint64(11)) * 2.0**-53
    return draws


@kernel(reads(float64, 2))
def alias_table(matrix: np.ndarray) -> np.ndarray:
    """Walker's alias table for each row. An entry packs the probability to stay (in 2^-32), column and alias."""
    rows, classes = matrix.shape
    table = np.empty((rows, classes), np.uint64)
    mass, queue = np.empty(classes), np.empty(classes, np.int64)
    for row in range(rows):
        light, heavy = 0, classes  # light columns fill the queue from the front, heavy ones from the back
        for column in range(classes):
            mass[column] = matrix[row, column] * classes
            table[row, column] = column << 16 | column
            if mass[column] < 1.0:
                queue[light], light = column, light + 1
            else:
                queue[heavy - 1], heavy = column, heavy - 1
        for place in range(classes):
            if place == heavy or heavy == classes:
                break  # what is left is full, but for rounding
            small, large = queue[place], queue[heavy]
            table[row, small] = np.uint64(mass[small] * 2.0**32) << HALF_WORD | np.uint64(small << 16 | large)
            mass[large] = (mass[large] + mass[small]) - 1.0
            heavy += mass[large] < 1.0
    return table


@kernel(reads(uint64, 2), reads(uint64, 1), reads(uint64, 2), reads(int16, 2), writes(int16, 3), int64)
def sample(
    addresses: np.ndarray, streams: np.ndarray, table: np.ndarray, rows: np.ndarray, votes: np.ndarray, first: int
) -> None:
    """Fills votes[:, first] with a class for each address, from that address's row of an alias table.

    Each further stream fills the next voter's place. A 32-bit draw times the number of classes gives the column in
    its top half and a fraction in its bottom half. The look-up has a loop of its own, so that the others vectorise.
    """
    classes, entries = np.uint64(np.uint32(table.shape[1])), table.reshape(table.size)
    rounds, tasks = addresses.shape
    spot, entry = np.empty(tasks, np.uint64), np.empty(tasks, np.uint64)
    for n in range(rounds):
        for m in range(streams.size):
            stream = streams[m]
            for i in range(tasks):
                row_start = np.uint64(np.uint16(rows[n, i])) * classes << HALF_WORD
                spot[i] = row_start + (_scramble(addresses[n, i] ^ stream) >> HALF_WORD) * classes
            for i in range(tasks):
                entry[i] = entries[spot[i] >> HALF_WORD]
            for i in range(tasks):
                stays = np.uint32(spot[i]) < np.uint32(entry[i] >> HALF_WORD)
                votes[n, first + m, i] = np.int16(entry[i] >> CLASS_BITS) if stays else np.int16(entry[i])


@kernel(reads(uint64, 2))
def common_entry(table: np.ndarray) -> int:
    """For a table that either keeps the column or jumps a fixed way past the row, its stay << 16 | jump. Else -1.

    Voters with a gamma have such tables, shifted or not.
    """
    classes = table.shape[1]
    if table.shape[0] > classes:
        return -1
    jump = np.int16(table[0, 0])
    stay = table[0, (jump + 1) % classes] >> HALF_WORD
    for row in range(table.shape[0]):
        for column in range(classes):
            entry, peak = table[row, column], (row + jump) % classes
            if np.int16(entry) != peak or (column != peak and entry >> HALF_WORD != stay):
                return -1
    return int(np.int64(stay) << 16 | jump)


@njit(inline="always")
def _column_and_fraction(draw: np.uint32, classes: np.uint32) -> tuple[np.int16, np.uint32]:
    """The top and the bottom half of their product, in 32-bit arithmetic."""
    half = np.uint32(16)
    high, low = np.uint32(np.uint32(draw >> half) * classes), np.uint32(np.uint32(np.uint16(draw)) * classes)
    return np.int16(np.uint32(high + np.uint32(low >> half)) >> half), np.uint32(draw * classes)


@kernel(reads(uint64, 2), reads(uint64, 1), int64, int64, reads(int16, 2), writes(int16, 3), int64)
def sample_evenly(
    addresses: np.ndarray,
    streams: np.ndarray,
    entry: int,
    classes: int,
    rows: np.ndarray,
    votes: np.ndarray,
    first: int,
) -> None:
    """The same draws as `sample` for a table with a `common_entry`, without the look-up.

    The 64-bit arithmetic has a loop of its own, so that the rest runs on more and narrower lanes.
    """
    vectorise()
    stay, jump, size = np.uint32(entry >> 16), np.int16(entry), np.int16(classes)
    draws, peaks = np.empty(STRETCH, np.uint32), np.empty(STRETCH, np.int16)
    for n in range(addresses.shape[0]):
        for start in range(0, addresses.shape[1], STRETCH):
            width = min(STRETCH, addresses.shape[1] - start)
            for i in range(width):
                peak = np.int16(rows[n, np.uint64(start + i)] + jump)
                peaks[i] = np.int16(peak - size) if peak >= size else peak
            for m in range(streams.size):
                for i in range(width):
                    draws[i] = _scramble(addresses[n, np.uint64(start + i)] ^ streams[m]) >> HALF_WORD
                for i in range(width):
                    column, fraction = _column_and_fraction(draws[i], np.uint32(np.uint16(classes)))
                    peak, stays = peaks[i], -np.int16(fraction < stay)  # a mask, as LLVM may branch on a condition
                    votes[n, first + m, np.uint64(start + i)] = peak ^ ((peak ^ column) & stays)


@kernel(reads(uint64, 2), reads(uint64, 1), float64, writes(int16, 3), int64)
def drop_absent(
    addresses: np.ndarray, streams: np.ndarray, participation: float, votes: np.ndarray, first: int
) -> None:
    """Turns into -1 those votes of `sample`'s voters for which `uniform` would be `participation` or more."""
    vectorise()
    limit = np.int64(np.ceil(participation * 2.0**53))
    for n in range(addresses.shape[0]):
        for m in range(streams.size):
            for i in range(addresses.shape[1]):
                absent = np.int64(_mix(addresses[n, i] ^ streams[m]) >> np.uint64(11)) >= limit
                votes[n, first + m, i] |= -np.int16(absent)
