"""One pass over all cells before the first runs: are they valid, and will they fit?"""

from dataclasses import dataclass

from simulator.errors import InputError
from simulator.memory import PROCESS_BYTES, gigabytes, machine_memory, memory_on_offer, shared_memory
from simulator.scenario import Cell, Scenario
from simulator.scenario.blocks import matrix_bytes, memory_needs

MAX_SIMULATED_VOTERS = 10**6
MAX_VOTES = 10**15
FIXES = {
    "voters": "Use fewer voters, or spread gamma or accuracy over fewer of them.",
    "rounds": "Use fewer rounds, or raise record_every.",
}


@dataclass(frozen=True)
class Survey:
    """`worker_bytes` is the memory that the largest cell takes of a worker, of which `workers_fitting` have room."""

    cells: int
    votes: int
    most_voters: int
    worker_bytes: int
    workers_fitting: int
    records_replications: bool


def survey(scenario: Scenario, *, simulating: bool = True) -> Survey:
    """The theory alone takes more voters than can be simulated; their cells then need no other limit."""
    votes, most_voters, worker_bytes, records = 0, 0, PROCESS_BYTES, False
    memory = machine_memory()
    for point, cell in scenario.cells():
        most_voters = max(most_voters, cell.voters)
        records |= cell.record_replications
        with scenario.placing_errors(point):
            if not simulating and cell.voters > MAX_SIMULATED_VOTERS:
                _check_memory({"voters": matrix_bytes(cell)}, memory)
                continue
            votes += cell.votes
            _check_size(cell, votes)
            worker_bytes = max(worker_bytes, _check_memory(memory_needs(cell), memory))
    return Survey(len(scenario), votes, most_voters, worker_bytes, shared_memory() // worker_bytes, records)


def _check_size(cell: Cell, votes_so_far: int) -> None:
    if cell.voters > MAX_SIMULATED_VOTERS:
        largest = max(cell.counts, key=cell.counts.__getitem__)
        key = "voter_count" if cell.groups[largest].count is None else f"voters.{largest}.count"
        raise InputError(
            f"{key}: {cell.voters:,} voters are over the limit of {MAX_SIMULATED_VOTERS:,} for a simulation. "
            "Use fewer, or get the theory alone with `check`."
        )
    squares_overflow = cell.replications * (cell.rounds * cell.tasks_per_round) ** 2 >= 2**63
    if votes_so_far > MAX_VOTES or squares_overflow:
        limit = "replications × (rounds × tasks_per_round)² under 9e18" if squares_overflow else "1e15 votes"
        raise InputError(
            f"rounds = {cell.rounds:,}, tasks_per_round = {cell.tasks_per_round:,} and replications = "
            f"{cell.replications:,}: the run is too large, as the limit is {limit}. Lower them."
        )


def _check_memory(needs: dict[str, int], memory: int) -> int:
    total = PROCESS_BYTES + sum(needs.values())
    if total > memory:
        key = max(needs, key=needs.__getitem__)
        raise InputError(
            f"{key}: this size needs about {gigabytes(total)} of memory, and {memory_on_offer()}. "
            f"{FIXES.get(key, 'Lower it.')}"
        )
    return total
