"""How a cell's work is cut into blocks and batches, and the memory that takes. No number depends on it."""

from collections.abc import Iterator
from math import ceil

from simulator.scenario import Cell

CACHED_BYTES = 2**21  # a block's state should about fit a core's second-level cache ...
FEWEST_REPLICATIONS = 128  # ... but shorter inner loops cost more than the cache saves,
VOTES_PER_ROUND = 2**15  # and so does Python's part in a round of fewer votes than this,
LAST_LEVEL_BYTES = 2**24  # as long as the state fits the last-level cache
MOST_REPLICATIONS = 4032
FITTING_PER_ROUND = 2**22  # in votes: fits take replications one by one, so a longer round would only delay a job
LANES = 64
BLOCK_BYTES = 2**29
VOTES_PER_STEP = 16_384
STEPS_TO_SET_UP = 120  # what making a batch costs
BATCH_BYTES = 2**27
BATCH_TASK_BYTES = 40  # besides its votes
AGENT_BYTES = 1000
PLACE_BYTES = 200  # of a voter without an agent
TABLE_ROW_BYTES = 600


def split(replications: range, most: int) -> Iterator[range]:
    """Nearly even consecutive parts of at most `most`, in whole vectors where there is room."""
    size = ceil(len(replications) / ceil(len(replications) / most))
    size = min(most, ceil(size / LANES) * LANES)
    return (replications[start : start + size] for start in range(0, len(replications), size))


def _votes_held(cell: Cell) -> int:
    """For one task. A rule that learns gets a place for every voter, whoever was asked."""
    return cell.asked if cell.draws_on_demand and not cell.learns else cell.voters


def _replication_bytes(cell: Cell) -> int:
    """What a round reads and writes for one replication."""
    shape = cell.shape(1)
    state = sum(rule.kind.state_size(shape) for rule in cell.all_rules)
    task = 2 * _votes_held(cell) + 16 * shape.classes + 20
    return 8 * state + shape.tasks * task + 16 * shape.classes * len(cell.rules)


def block_size(cell: Cell) -> int:
    each = _replication_bytes(cell)
    busy = min(VOTES_PER_ROUND // (cell.tasks_per_round * _votes_held(cell)), LAST_LEVEL_BYTES // each)
    quickest = max(CACHED_BYTES // each, busy, FEWEST_REPLICATIONS) // LANES * LANES
    if cell.cost_of_fits:
        quickest = min(quickest, FITTING_PER_ROUND // cell.cost_of_fits)
    return max(1, min(quickest, MOST_REPLICATIONS, BLOCK_BYTES // each))


def rounds_per_batch(cell: Cell, replications: int, steps: int | None = None) -> int:
    """Enough to outweigh Python's cost for the `steps` in which the votes are cast, by default one a voter."""
    votes = cell.tasks_per_round * replications * (_votes_held(cell) + BATCH_TASK_BYTES // 2)
    steps = STEPS_TO_SET_UP + (_votes_held(cell) if steps is None else steps)
    return max(1, min(VOTES_PER_STEP * steps, BATCH_BYTES // 2) // votes)


def matrix_bytes(cell: Cell) -> int:
    """Copiers may follow a spread, and a group that has hard tasks or phases holds a matrix for each case."""
    groups = cell.population.present
    any_spread = any(group.is_spread for group in groups.values())
    distinct = sum(
        (cell.counts[name] if group.is_spread or (any_spread and group.votes_last) else 1)
        * (2 * len(cell.difficulty) if group.varies else 1)
        * (2 if group.beta_shapes else 1)
        for name, group in groups.items()
    )
    return 8 * 8 * distinct * len(cell.classes) ** 2


def memory_needs(cell: Cell) -> dict[str, int]:
    """A generous estimate of one worker's bytes for a cell, by the key that drives them."""
    block = min(block_size(cell), cell.replications)
    task = 2 * _votes_held(cell) + BATCH_TASK_BYTES
    batch = task * cell.tasks_per_round * block * min(rounds_per_batch(cell, block), cell.rounds)
    playing = 2 * (block * _replication_bytes(cell) + batch)
    rows = (cell.rounds // cell.record_every + 2) * len(cell.rules) * (1 + len(cell.groups))
    needs = {
        "voters": cell.voters * (PLACE_BYTES if cell.draws_on_demand else AGENT_BYTES) + matrix_bytes(cell),
        "tasks_per_round": 0,
        "classes": len(cell.classes) ** 2 * TABLE_ROW_BYTES,
        "rounds": rows * TABLE_ROW_BYTES,
        "replications": 200 * len(cell.rules) * cell.replications,
    }
    needs["voters" if cell.tasks_per_round == 1 else "tasks_per_round"] += playing
    return needs
