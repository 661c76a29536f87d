"""What a fused table shows, in plain words, the same in the terminal and the report."""

from analysis import entries
from analysis.columns import INTERVAL, ORDINAL
from analysis.fusion import numeric_findings
from analysis.fusion.remarks import HOW_TO_REVIEW, NAMED, agreement, copies, sentences, use_of_gold
from analysis.fusion.scores import NEGLIGIBLE_DIFFERENCE
from analysis.fusion.tables import RECOMMENDED, Fusion
from analysis.fusion.verdicts import CONTRARY, GUESSING, SURE_OF_A_CAMP, UNCLEAR, WEAK, worst_first
from analysis.migration import old_texts
from analysis.results import BASELINE
from analysis.statistics import BETTER, NOT_CLEAR, WORSE, verdict
from analysis.table import Table
from analysis.wording import counted, digits_apart, listed, number, percent, rule_name, some

FAULTS = {CONTRARY: "Worse than chance", GUESSING: "Little or no better than guessing", WEAK: "Well below the others"}
OUTCOMES = {
    BETTER: "beats the majority",
    WORSE: "backfires",
    NOT_CLEAR: "is not clearly better or worse than the majority",
}
OVERCONFIDENT_BY = 0.02  # the mean confidence must pass the upper limit of the accuracy by more than this
ANONYMOUS = (
    "Counts do not say who voted, so there are no voters to weigh: the labels go by the counts alone, unless random "
    "gold corrects them."
)


def findings(fusion: Fusion) -> list[str]:
    """The first is one sentence, the answer to whether weighting helps, or why there is none."""
    if fusion.scale == INTERVAL:
        return numeric_findings.findings(fusion)
    if fusion.is_anonymous:
        scores = [_headline, _shares, _margins, _overconfidence] if fusion.is_scored else []
        return [ANONYMOUS, *sentences(fusion, *scores, agreement, use_of_gold)]
    if (fusion.run["camp_probability"] or 1) < SURE_OF_A_CAMP:
        return sentences(fusion, _camps, copies, agreement, use_of_gold, _gold_for_camps)
    if warning := old_texts(fusion.run).get("unfair sample"):
        return [warning, _changed_labels(fusion)]
    steps = [_changed_labels, _bad_voters]
    if fusion.is_scored:
        steps = [_source_of_gain, _camps, _other_rules, _best_voter, _shares]
        steps += [_bad_voters, _smaller_panel, _effective_voters, _margins, _overconfidence]
    return sentences(fusion, _headline, *steps, copies, agreement, use_of_gold, _next_step)


def rules_table(fusion: Fusion) -> Table:
    if fusion.scale == INTERVAL:
        return numeric_findings.rules_table(fusion)
    rows = []
    if not fusion.is_scored:
        for rule, run in fusion.run["rules"].items():
            unlike = [(fusion.labels[rule] != fusion.labels[other]).sum() for other in (BASELINE, RECOMMENDED)]
            rows.append([rule, *(f"{count:,}" for count in (*unlike, run["ties"]))])
        return Table(["rule", "tasks unlike plurality", "unlike the recommended", "ties"], rows)
    if fusion.scale == ORDINAL:
        for row in fusion.summary.to_dict("records"):
            less = entries.signed(row, "grade_difference")
            rows.append([row["rule"], entries.plain(row, "grade_error"), less, number(row["expected_error"])])
        return Table(["rule", "grades off (95%)", "less plurality's (95%)", "share wrong"], rows)
    has_ties = fusion.summary["ties"].any()
    for row in fusion.summary.to_dict("records"):
        counts = [f"{row['ties']:,}", number(row["error"])] if has_ties else [f"{row['fixed']:,}", f"{row['broken']:,}"]
        decimals = max(len(str(row["tasks"] - 1)), 3)  # enough to show a difference of one task
        less = entries.signed(row, "expected_difference", decimals)
        rows.append([row["rule"], entries.plain(row, "expected_error"), less, *counts])
    last = ["ties", "as written"] if has_ties else ["fixes", "breaks"]
    return Table(["rule", f"{'expected ' if has_ties else ''}error (95%)", "less plurality's (95%)", *last], rows)


def _headline(fusion: Fusion) -> str:
    if not fusion.is_scored:
        if fusion.run["shared_tasks"] == 0:
            return "No task has more than one vote, so there is nothing to weigh, and confidence is an assumption."
        lack = "gold for a random sample" if fusion.run["gold_tasks"] else "gold"
        return (
            f"Without {lack} it cannot be known whether weighting beats the majority here, or whether either is right."
        )
    rows = fusion.summary.set_index("rule")
    own, base = rows.loc[RECOMMENDED], rows.loc[BASELINE]
    tasks = counted(int(own["tasks"]), "gold task")
    method = "Learning from the gold" if fusion.is_anonymous or _gains_by_gold(fusion) else "Weighting"
    if own["fixed"] + own["broken"] + own["ties"] + base["ties"] == 0:
        return f"{method} makes no difference on {tasks}: it and plurality are both wrong on {percent(own['error'])}."
    outcome = f"{method} {OUTCOMES[verdict(own, f'{fusion.measure}_difference')]} here"
    if fusion.scale == ORDINAL:
        return (
            f"{outcome}: on {tasks} the recommended answer is off by {own['grade_error']:.2f} grades on average, "
            f"and plurality by {base['grade_error']:.2f}. They miss the exact grade on "
            f"{percent(own['expected_error'])} and {percent(base['expected_error'])}."
        )
    errors = [round(100 * row["expected_error"], 9) for row in (own, base)]
    ours, theirs = (number(error, digits_apart(errors[0], errors[1], 3)) for error in errors)
    return f"{outcome}: the recommended answer is wrong on {ours}% of {tasks} and plurality on {theirs}%."


def _changed_labels(fusion: Fusion) -> str:
    labels, ties = fusion.labels, fusion.run["rules"][BASELINE]["ties"]
    changed = (labels[RECOMMENDED] != labels[BASELINE]).sum()
    return (
        f"The recommended answer differs from plurality on {changed:,} of {counted(len(labels), 'task')}"
        f"{f' (plurality is tied on {ties:,})' if ties else ''}. Its confidence ranks the tasks, and is no accuracy: "
        "an error that most voters share looks like the truth."
    )


def _gains_by_gold(fusion: Fusion) -> bool:
    """Whether most of a clear lead over plurality came only once the recommended answer had learnt from the gold."""
    rows = fusion.summary.set_index("rule")
    own, base = rows.loc[[RECOMMENDED, BASELINE], f"{fusion.measure}_error"]
    unaided = fusion.run["grade_error_without_gold" if fusion.scale == ORDINAL else "error_without_gold"]
    return verdict(rows.loc[RECOMMENDED], f"{fusion.measure}_difference") == BETTER and unaided - own > base - unaided


def _source_of_gain(fusion: Fusion) -> str:
    if not _gains_by_gold(fusion):
        return ""
    unaided = f"wrong on {percent(fusion.run['error_without_gold'])} of these tasks"
    if fusion.scale == ORDINAL:
        unaided = f"off by {fusion.run['grade_error_without_gold']:.2f} grades"
    return (
        "The gain comes mostly from the gold, and not from weighting voters by their agreement: without gold, the "
        f"recommended answer is {unaided}."
    )


def _camps(fusion: Fusion) -> str:
    probability = fusion.run["camp_probability"]
    if not probability:
        return ""
    camps = [fusion.voters[fusion.voters["camp"] == camp] for camp in (1, 2)]
    first, second = (
        f"{counted(len(own), 'voter')} with {percent(own['votes'].sum() / fusion.run['votes'])} of the votes"
        for own in camps
    )
    text = f"Two camps explain the votes, and contradict each other: {first}, and {second}"
    if probability >= SURE_OF_A_CAMP:
        return f"{text}. The gold sides with the first, camp 1 in voters.csv."
    return f"{text}; only {'more ' if fusion.is_scored else ''}gold can tell which is right."


def _gold_for_camps(fusion: Fusion) -> str:
    return (
        f"The labels follow the first, camp 1 in voters.csv, which is right with a probability of "
        f"{percent(fusion.run['camp_probability'])}. Ten or twenty random labels should settle it: {HOW_TO_REVIEW}."
    )


def _other_rules(fusion: Fusion) -> str:
    rows = fusion.summary.set_index("rule")
    others = rows.drop([BASELINE, RECOMMENDED])
    difference = f"{fusion.measure}_difference"
    is_ahead, exactly = (
        verdict(rows.loc[RECOMMENDED], difference) == BETTER,
        " at the exact grade" * (fusion.scale == ORDINAL),
    )
    groups = {
        f"Clearly better than the recommended answer{exactly}": verdict(others, "recommended_difference") == BETTER,
        "Clearly better than plurality": (verdict(others, difference) == BETTER) & (not is_ahead),
        "Clearly worse than plurality": verdict(others, difference) == WORSE,
    }
    lists = {text: listed([rule_name(rule) for rule in others.index[found]]) for text, found in groups.items()}
    return " ".join(f"{text}: {names}." for text, names in lists.items() if names)


def _best_voter(fusion: Fusion) -> str:
    for rule, name in ((RECOMMENDED, "the recommended answer"), (BASELINE, "plurality")):
        ahead = fusion.voters[verdict(fusion.voters, f"{rule}_difference") == BETTER]
        if len(ahead):
            best = ahead.sort_values(f"{rule}_difference_high").iloc[0]
            text = (
                f"One voter alone is clearly better than {name}: {fusion.voter_labels[best['voter']]} is right on "
                f"{percent(best['accuracy'])} of its {counted(best['gold_votes'], 'gold task')}, and {name} on "
                f"{percent(best['accuracy'] + best[f'{rule}_difference'])}."
            )
            more = len(ahead) - 1
            return text + (f" So {'is' if more == 1 else 'are'} {counted(more, 'other voter')}." if more else "")
    return ""


def _shares(fusion: Fusion) -> str:
    """Of the class to which plurality gives the largest excess of tasks."""
    if fusion.classes is None or len(fusion.classes) < 2:
        return ""
    rows = fusion.classes
    row = rows.loc[(rows["plurality_share"] - rows["share"]).round(9).idxmax()]
    share = entries.share(row, "share") if row["share"] > 0 else f"under {percent(row['share_high'])}"
    return (
        f"The true share of {fusion.class_labels[row['class']]!r} is {share}. Plurality gives it "
        f"{percent(row['plurality_share'])} of the tasks, and labels.csv {percent(row['label_share'])}."
    )


def _bad_voters(fusion: Fusion) -> str:
    if not fusion.is_scored and fusion.run["shared_tasks"] == 0:
        return ""
    voters = worst_first(fusion.voters)
    bad, unclear = voters[~voters["sound"]], (voters["verdict"] == UNCLEAR).sum()
    rest = f" For {counted(unclear, 'voter')} the record allows no verdict." if unclear else ""
    if bad.empty:
        return f"No voter is clearly bad{'' if fusion.is_scored else ' at agreeing with the others'}.{rest}"
    text = f"{len(bad):,} of {counted(len(voters), 'voter')} {'is' if len(bad) == 1 else 'are'} clearly bad."
    for kind, fault in FAULTS.items():
        rows = bad[bad["verdict"] == kind]
        if len(rows):
            scores = [
                f"{fusion.voter_labels[row.voter]} ({percent(row.score)} {'right' if row.by_gold else 'agreement'})"
                for row in rows.head(NAMED).itertuples()
            ]
            text += f" {fault}: {some(scores, len(rows))}."
    return ("" if fusion.is_scored else "If the recommended answers are right, ") + text + rest


def _smaller_panel(fusion: Fusion) -> str:
    panels, voters = fusion.panels, len(fusion.voters)
    if voters == 1 or panels is None or "panels" in old_texts(fusion.run):  # then they were scored otherwise
        return ""
    if not panels["advised"].any():
        return f"The gold shows no smaller panel to lose little against all {voters:,} voters."
    panel = panels[panels["advised"]].iloc[0]
    size, lost = int(panel["voters"]), 100 * panel["most_lost"]
    names = fusion.voters.nsmallest(min(size, 2 * NAMED), "rank")["voter"].map(fusion.voter_labels).tolist()
    loss = f"at most {number(lost, 2)} points worse" if lost > 0 else "no worse"
    return (
        f"A panel of {size:,} loses little against all {voters:,} voters, with {percent(panel['vote_share'])} of the "
        f"votes: {some(names, size)}. Fused with the same gold, it is wrong on {percent(panel['error'])} of the gold "
        f"tasks, and {loss} on the whole table."
    )


def _effective_voters(fusion: Fusion) -> str:
    panel = fusion.run["panel"]
    if panel is None:
        return "There are too few errors on shared gold tasks to tell how many independent voters the panel is worth."
    size = f"{panel['voters_per_task']:,.1f}".removesuffix(".0")
    return (
        f"The {size} voters of a task are worth {panel['effective']:,.1f} independent ones "
        f"({panel['effective_low']:,.1f} to {panel['effective_high']:,.1f}), as their errors have a mean correlation "
        f"of {panel['correlation']:z.2f}."
    )


def _margins(fusion: Fusion) -> str:
    """The class with the most negative δ, if that is clearly under 0."""
    if fusion.margins is None or not (fusion.margins["delta_high"] < 0).any():
        return ""
    lost = fusion.margins[fusion.margins["delta_high"] < 0]
    worst, others, names = lost.loc[lost["delta"].idxmin()], lost["class"].nunique() - 1, fusion.class_labels
    return (
        f"More such voters would not help the majority with {names[worst['class']]!r}: its tasks get more votes for "
        f"{names[worst['rival']]!r} (δ = {number(worst['delta'], 2)})."
    ) + (f" δ is clearly negative in {counted(others, 'other class')} too." if others else "")


def _overconfidence(fusion: Fusion) -> str:
    bands, own = fusion.calibration, fusion.summary.iloc[-1]
    claimed = (bands["confidence"] * bands["tasks"]).sum() / own["tasks"]
    if claimed - OVERCONFIDENT_BY <= 1 - own["expected_error_low"]:
        return ""
    return (
        f"The confidence is too high here: it averages {percent(claimed)} on the gold tasks, where "
        f"{percent(1 - own['expected_error'])} of the recommended labels are right."
    )


def _next_step(fusion: Fusion) -> str:
    """What more gold would buy."""
    run = fusion.run
    if not run["review"]:
        return old_texts(run).get("no review", "")
    if not fusion.is_scored:
        sample = counted(run["review"].get("random", 0), "task")
        return f"To learn whether weighting helps, {HOW_TO_REVIEW}. It starts with a random sample of {sample}."
    if purpose := old_texts(run).get("use of more gold"):
        return f"{purpose}, {HOW_TO_REVIEW}."
    wanted = run["labels_to_settle"]
    if wanted == run["tasks"] - run["gold_tasks"]:
        return (
            f"Settling whether weighting beats the majority may take all {wanted:,} remaining labels: {HOW_TO_REVIEW}."
        )
    if wanted:
        precision = (
            f"{NEGLIGIBLE_DIFFERENCE} grades"
            if fusion.scale == ORDINAL
            else f"{100 * NEGLIGIBLE_DIFFERENCE:.0f} points"
        )
        return (
            f"Up to about {counted(wanted, 'more random label')} would measure what weighting gains or loses to within "
            f"{precision}, and a large difference shows sooner: {HOW_TO_REVIEW}."
        )
    return f"No more gold is needed to compare weighting with the majority. To improve the labels, {HOW_TO_REVIEW}."
