"""The loop of labelling: which tasks to ask for next, and what each gold task may be used for."""

import numpy as np
import pandas as pd

from analysis.columns import INTERVAL
from simulator.real_votes.table import VoteTable

# Why a task has gold, as review.csv says it. The first two were asked for there. The others came from elsewhere: drawn
# at random, picked in another way, or nobody has said how.
RANDOM, UNCERTAIN, SAMPLED, CHOSEN, GIVEN = "random", "uncertain", "sampled", "chosen", "given"
GOLD_SAMPLES = {RANDOM: SAMPLED, CHOSEN: CHOSEN}
FEWEST_RANDOM, MOST_RANDOM, MOST_UNCERTAIN = 50, 200, 100  # new rows of review.csv
FILLED_FOR_A_SKIP = 4  # rows; so a skipped row can move a score by a fifth at the very most
AMPLE_SAMPLE = 40  # the first random rows, less the skips allowed


def random_order(table: VoteTable) -> np.ndarray:
    """It goes by the tasks' ids, so it stays the same from one run to the next."""
    return np.argsort(pd.util.hash_array(np.array(table.tasks, object), categorize=False))


def rows_from_the_top(filled: np.ndarray, skipped: np.ndarray) -> int:
    """How many rows were worked through in order: up to where the filled ones most outweigh the skipped."""
    return int(np.argmax(np.append(0, np.cumsum(filled - FILLED_FOR_A_SKIP * skipped))))


class Review:
    """What is known of how the gold was picked. It never goes by the gold's labels, which cannot tell.

    Attributes:
        order: All tasks, at random.
        in_sample: For each task, whether it has gold and is of a random sample. Only these give scores.
        teaches: Whether the other labels may learn from its gold.
        is_assumed: Whether it is in the sample only because nobody said how it was picked.
        follows_skips: Whether it is a random row of review.csv that is out of the sample, as rows above it are empty.
        skipped: Whether it is one of the few empty rows that the sample passes over.
    """

    def __init__(self, table: VoteTable, gold_sample: str | None = None) -> None:
        self.table, self.order, known = table, random_order(table), table.has_gold
        why = np.where(known, GIVEN, "").astype(object) if table.gold_why is None else table.gold_why
        self.why = np.where(why == GIVEN, GOLD_SAMPLES[gold_sample], why) if gold_sample else why
        from_the_top = self._from_the_top()
        certain = known if known.all() else (from_the_top & known) | (self.why == SAMPLED)
        self.skipped = from_the_top & ~known
        self.is_assumed = (self.why == GIVEN) & ~certain
        self.in_sample = certain | self.is_assumed
        self.follows_skips = (self.why == RANDOM) & ~certain
        # Uncertain tasks were picked by their votes alone, which leaves P(truth | votes) as it is. But without a random
        # sample beside them, what they teach would be carried over to sure tasks that nobody has checked.
        # For numbers they would only add their noise to the line.
        is_ample = self.in_sample.sum() >= AMPLE_SAMPLE and table.scale != INTERVAL
        self.teaches = self.in_sample | ((self.why == UNCERTAIN) & is_ample)

    def among(self, chosen: np.ndarray) -> np.ndarray:
        """Those tasks, in the random order."""
        return self.order[chosen[self.order]]

    def _from_the_top(self) -> np.ndarray:
        """The tasks at the start of the random order, for as far as the review's rows are filled with few skips.

        A task that has gold for another reason joins once the order reaches it. Else the sample would lack such tasks.
        """
        asked, known = (self.why == RANDOM)[self.order], self.table.has_gold[self.order]
        length, from_the_top = rows_from_the_top(asked, ~known), np.zeros(len(known), bool)
        if asked[:length].sum() >= min(asked[length:].sum(), AMPLE_SAMPLE):  # a few corrections may lead by luck
            from_the_top[self.order[:length]] = True
        return from_the_top

    def rows(
        self, answers: dict[str, np.ndarray], truths: np.ndarray, confidence: np.ndarray, wanted: int = 0
    ) -> pd.DataFrame:
        """review.csv: about `wanted` random tasks, the least certain of the others, and then all the gold so far.

        The arrays, and the columns of `answers`, have an entry for each task.
        """
        table = self.table
        random, others = np.split(self.among(~table.has_gold), [np.clip(wanted, FEWEST_RANDOM, MOST_RANDOM)])
        uncertain = others[np.argsort(confidence[others], kind="stable")[:MOST_UNCERTAIN]]
        labelled = np.flatnonzero(table.has_gold)
        tasks = np.concatenate([random, uncertain, labelled])
        why = [RANDOM] * len(random) + [UNCERTAIN] * len(uncertain) + self.why[labelled].tolist()
        columns = {name: column[tasks] for name, column in {**answers, "truth": truths}.items()}
        return pd.DataFrame({"task": np.array(table.tasks, object)[tasks], "why": why, **columns})
