"""What is said of a fused table on every scale."""

from collections.abc import Callable

import pandas as pd

from analysis.columns import INTERVAL, NOMINAL
from analysis.fusion.tables import Fusion
from analysis.migration import old_texts
from analysis.wording import counted, number, some

NAMED = 4  # voters with one fault; a list without scores names twice as many
HOW_TO_REVIEW = "fill in the truth column of review.csv from the top, and give that file as --gold"


def sentences(fusion: Fusion, *steps: Callable[[Fusion], str]) -> list[str]:
    return list(filter(None, (step(fusion) for step in steps)))


def some_voters(fusion: Fusion, chosen: pd.Series) -> str:
    voters = fusion.voters.loc[chosen, "voter"]
    return some(voters.head(2 * NAMED).map(fusion.voter_labels).tolist(), len(voters))


def copies(fusion: Fusion) -> str:
    names = some_voters(fusion, fusion.voters["overlaps_with"] != "")
    until = old_texts(fusion.run).get("until gold", ", until gold corrects that") if fusion.is_scored else ""
    return f"Voters who agree with another more than skill explains count for less{until}: {names}." if names else ""


def extent(fusion: Fusion) -> str:
    run = fusion.run
    gold = f"{counted(run['gold_tasks'], 'task')} with gold" if run["gold_tasks"] else "no gold"
    chosen = run["gold_tasks"] - run["sample_tasks"]
    if chosen:
        gold += f", of which {chosen:,} {'was' if chosen == 1 else 'were'} chosen and left out of the scores"
    votes = counted(run["votes"], "vote") + ("" if fusion.is_anonymous else f" by {counted(run['voters'], 'voter')}")
    classes = counted(run["classes"], "class" if fusion.scale == NOMINAL else "grade")
    scale = "as numbers" if fusion.scale == INTERVAL else f"in {classes}"
    return f"{votes} on {counted(run['tasks'], 'task')}, {scale}; {gold}."


def agreement(fusion: Fusion) -> str:
    if fusion.agreement is None or fusion.agreement["value"].isna().all():
        return ""
    alpha = fusion.agreement.iloc[0]
    ends = f" ({alpha['low']:z.2f} to {alpha['high']:z.2f})" if alpha.notna().all() else ""
    return f"The voters agree with a Krippendorff's alpha of {alpha['value']:z.2f}{ends}, on the {fusion.scale} scale."


def use_of_gold(fusion: Fusion) -> str:
    """Which gold was taken for a random sample, and which was not."""
    run, said = fusion.run, []
    if assumed := run["assumed_tasks"]:
        said.append(
            f"The gold of {counted(assumed, 'task')} is taken for a random sample, as it fits what the votes suggest. "
            "If it is none, give --gold-sample chosen."
        )
    if chosen := run["chosen_tasks"]:
        said.append(
            f"The gold of {counted(chosen, 'task')} is no random sample, so it sets only the labels of those tasks."
        )
    if skipped := run["skipped_tasks"]:
        unit = "% of the range of the scores" if fusion.scale == INTERVAL else " points"
        said.append(
            f"The sample passes over {counted(skipped, 'task')} with no label, which could move a score by up to "
            f"{number(100 * skipped / (skipped + run['sample_tasks']), 2)}{unit}."
        )
    if waiting := run["tasks_after_skips"]:
        said.append(
            f"Tasks that were skipped, or are new to the table, come before {counted(waiting, 'filled random row')} of "
            "review.csv. Fill in the new one from the top, also where the label is right, and all will count."
        )
    return old_texts(run).get("use of gold", " ".join(said))
