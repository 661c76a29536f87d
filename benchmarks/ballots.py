"""Processor time to draw a vote, with and without a ballot. Run: python -m benchmarks.ballots"""

from time import process_time

from simulator import load_scenario
from simulator.model import VotingModel

VOTERS, REPLICATIONS, REPEATS = 100, 16_384, 7


def nanoseconds_a_vote(classes: int, ballot: str | None) -> float:
    asked = {"ballot": ballot, "ballot_size": classes // 2} if ballot else {}
    voters = {"honest": {"count": VOTERS, **asked}}
    _, cell = next(
        load_scenario({"classes": classes, "rounds": 1, "voters": voters, "rules": {"plurality": {}}}).cells()
    )
    model, times = VotingModel(cell, range(REPLICATIONS)), []
    for _ in range(REPEATS):
        start = process_time()
        for voter in model.voters:
            voter.cast()
        times.append(process_time() - start)
    model.release()
    return 1e9 * min(times) / (VOTERS * REPLICATIONS)


if __name__ == "__main__":
    for ballot in (None, "which-one", "is-in", "candidates"):
        costs = (f"{nanoseconds_a_vote(classes, ballot):5.1f} ns with {classes:,} classes" for classes in (10, 1000))
        print(f"{ballot or 'no ballot':11}", *costs, sep="  ")
