"""The end of `fuse` in the terminal: the finding, a short table, and where the rest is."""

from pathlib import Path

from analysis.fusion.findings import extent, findings, rule_listing
from analysis.fusion.tables import Fusion
from simulator.cli.terminal import say, show_table


def show_fusion(fusion: Fusion, out: Path, report: bool = True) -> None:
    for place, sentence in enumerate(findings(fusion)):
        say(sentence, None if place else "bold")
    say()
    show_table(*rule_listing(fusion))
    say()
    for sentence in (extent(fusion), *fusion.run["notes"]):
        say(sentence)
    say(f"Labels: {out / 'labels.csv'}")
    if fusion.run["review"]:
        say(f"Review: {out / 'review.csv'}")
    if report:
        say(f"Report: {out / 'report.html'}")
