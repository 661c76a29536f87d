"""The tables of a run and of `attack`, and their columns."""

TEXT_COLUMNS = (
    *("rule", "other", "group", "class", "rival", "regime", "quantity", "method", "phase", "reached_from"),
    *("crossing", "sees", "attack", "file"),
)
REPLICATIONS, EXACT, RARE = "replications", "exact", "rare-event sampling"  # the methods of an error
NOMINAL, ORDINAL, INTERVAL = SCALES = "nominal", "ordinal", "interval"  # of real votes: classes, grades or numbers
PREDICTED_DECADES = 30  # a prediction's logarithm is good to about 1%, so further from 1 it has only a power of ten
WIDENED = ", widened to the predicted "  # in the summary's method, before what disagreed: "error" or "lock-in"


def with_intervals(*names: str) -> list[str]:
    """The columns of some estimates: each one's value, and the two ends of its interval."""
    columns = []
    for name in names:
        stem = "final" if name == "final_error" else name
        columns += [name, f"{stem}_low", f"{stem}_high"]
    return columns


COLUMNS = {
    "summary": (
        *("rule", "voters", *with_intervals("error", "final_error", "lock_in", "difference", "amplification")),
        *with_intervals("undecided", "final_undecided", "lock_in_round", "bad_spell", "recovered", "recovery_round"),
        *("wrong", "final_wrong", "method", "delta_min", "votes_per_task", "phases"),
        *with_intervals("replicated_error"),
    ),
    "trajectory": (
        *("rule", "round", *with_intervals("error", "delta"), "exact", "method"),
        *(*with_intervals("locked_in"), "phase", "final", "strength", "predicted"),
    ),
    "comparisons": ("rule", "other", *with_intervals("difference")),
    "classes": (
        *("rule", "class", *with_intervals("error", "final_error"), "delta_min", "rival", "regime", "method"),
        *with_intervals("replicated_error"),
    ),
    "weights": ("rule", "round", "group", *with_intervals("share")),
    "spread": ("rule", "final_error", "count"),
    "locked_in": ("rule", "replication", "lock_in_round", "final_error"),
    "stable_states": ("rule", "error", *with_intervals("probability")),
    "urn": ("rule", "wrong_share", "error", "crossing"),
    "replications": ("rule", "replication", "error", "final_error", "locked_in", "lock_in_round"),
    "margins": ("class", "rival", "delta"),
    "theory": (
        *("quantity", "value", "log10", "method", "low", "high", "phase", "rule", "group"),
        *("reached_from", "from_equal"),
    ),
    "theory_by_class": ("class", "quantity", "value", "log10", "method", "low", "high"),
}
ATTACK_COLUMNS = (
    *("rule", "sees", *with_intervals("error"), "ceiling", "attack", "file"),
    *(*with_intervals("final_error", "typed_error"), "votes_per_task", "checks_per_task"),
)
