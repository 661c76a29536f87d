"""What the terms mean, for a reader who has seen nothing but a page of results."""

TERMS = {
    "Margin δ": (
        "The expected share of the votes for the true class, less that for a rival. With ever more voters M, plurality "
        "gets a class right if δ > 0 against every rival, and wrong if δ < 0 against any. Where attacks come and go, "
        "or some tasks are hard, δ is the worst of the final rounds. It is unknown where voters react to the others."
    ),
    "Replication": "One whole run through the rounds, on votes drawn anew. All rules see the same votes.",
    "Cell": "One setting of the swept keys.",
    "Final error": "The share of tasks decided wrongly, or not at all, in the last fifth of the rounds.",
    "Gold": "Tasks whose truth is checked and told to a rule, after it has decided them.",
    "Amplification": "A rule's final error over plurality's. Below 1 the rule helps, and above 1 it harms.",
    "Lock-in": (
        "The share of replications in which a rule that learns ends up trusting the wrong voters, so that it errs "
        "about half the time or more, and goes on doing so. It dates from the round since which errors have always "
        "outnumbered right decisions. The classes count equally in both, however rare some are."
    ),
    "Bad spell and recovery": (
        "A bad spell is a stretch in which errors outnumber right decisions by five rounds' worth of tasks. A "
        "replication has recovered, from the round after its worst spell, if it is not locked in and its final error "
        "is under one half with the classes counted equally."
    ),
    "Stable state": (
        "Weights that a rule's own decisions reproduce, and return to after a small disturbance. Replications may "
        "settle in different ones, so none predicts the rule's mean error."
    ),
    "Urn function and tipping point": (
        "The error of a rule's next decision, after a run in which a given share of its decisions was wrong. Below a "
        "tipping point that share tends to fall, and above it to rise."
    ),
    "Rare-event sampling": (
        "Where errors or lock-in are too rare for the replications to show, votes are drawn so that they are common, "
        "and each outcome is weighted back to its true probability."
    ),
    "Intervals": (
        "They are 95%. Seeing no error gives an upper limit above 0. A difference is clear when its interval leaves "
        "out 0, which chance alone can bring about in up to one cell in twenty."
    ),
    "Theorems": (
        "Numbered as in Aeeneh, Zlatanov and Yu, “New Bounds on the Accuracy of Majority Voting for Multi-Class "
        "Classification”, as are the equations."
    ),
}
