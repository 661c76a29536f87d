import numpy as np

from simulator import Votes
from simulator.real_votes.gold_question import learn_or_ask
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.review import Review
from simulator.rules.tables.recommended import Recommended


def recommend(table):
    """The recommended posteriors as (tasks, classes), with 0 for a class that is no candidate."""
    votes, dense = Votes.of(table), np.zeros((len(table.tasks), len(table.classes)))
    consensus = Recommended.fit(votes, None)
    answer = learn_or_ask(Review(table, "random"), learner(consensus, table, votes))
    dense[answer.candidates.task, answer.candidates.label] = answer.posteriors
    return dense
