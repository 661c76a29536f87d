"""What the rules and the terms mean, for a reader who has seen nothing but a page of results."""

RULES = {  # by kind
    "plurality": "The majority vote: every voter counts the same, and the class with most votes wins.",
    "truth-discovery": (
        "A weighted vote. It never sees the truth, so it gives more weight to voters who agreed with its own earlier "
        "decisions. That feedback can find the good voters, or hand the vote to the bad ones."
    ),
    "iwmv": "Iterative weighted majority voting: a weight grows in step with the voter's record of agreement.",
    "log-odds": "A weight is the log-odds of the voter's record of agreement, and negative for one worse than chance.",
    "catd": "Confidence-aware truth discovery: it is slow to trust a voter whose record is short.",
    "dawid-skene": "It learns which classes each voter confuses, and picks the likeliest class.",
    "bayes": "It is told how every voter really votes. No real rule can do better, so it is the floor and no choice.",
    "ebcc": "Like dawid-skene, with hidden subtypes of each class, which allow for errors that voters share.",
    "bwa": "A weighted average of the votes for each class, which trusts voters who stay near it.",
    "mace": "It learns how often each voter knows the answer, and what it says when it guesses.",
    "glad": "It learns each voter's ability and each task's difficulty.",
    "m-msr": "It weights voters by how often pairs of them agree, and leaves out pairs that do not fit.",
    "guarded": "Plurality, until checked answers show that a learning rule is better, and again when they do not.",
    "stake": "A vote weighted by stake. With slashing, a dissenter loses part of its stake to those who agreed.",
}
OLD_RECOVERY = (  # of formats 1 and 2
    "A bad spell is a stretch in which errors outnumber right decisions by five rounds' worth of tasks. In results of "
    "this format, a replication has recovered if its final error is under one half, even if it is locked in."
)
TERMS = {
    "Margin δ": (
        "The expected share of the votes for the true class, less that for a rival. With ever more voters M, plurality "
        "gets a class right if δ > 0 against every rival, and wrong if δ < 0 against any. Where attacks come and go, "
        "or some tasks are hard, δ is the worst of the final rounds. It is unknown where voters react to the others."
    ),
    "Replication": "One whole run through the rounds, on votes drawn anew. All rules see the same votes.",
    "Cell": "One setting of the swept keys.",
    "Final error": "The share of tasks decided wrongly, or not at all, in the last fifth of the rounds.",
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
    "Stable state": "Weights that a rule's own decisions reproduce, and return to after a small disturbance.",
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
