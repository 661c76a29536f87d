"""Each command and its Python call, on a small and a large input: python -m benchmarks.commands [NAMES] (Linux)

Times are by the clock, so the machine should be idle. A command runs in a new process, with the kernels compiled. A
call gets the same input, in a process that has made that call before on another; `fuse` and `fit` then write nothing.
The memory is that of the command's own process, without its workers. It needs the extra `dev`, and Chromium for `app`.
"""

import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tomli_w

import simulator
from analysis import theory
from benchmarks.engine import FILL_SIZE, FILLS, fill_uniforms
from tests.browser.conftest import FLAGS, PATIENCE
from tests.crowds import crowd
from tests.raters import raters

ROOT = Path(__file__).resolve().parents[1]
WARM_UP, SMALL, LARGE = "warm-up", "small", "large"
GOLD = "votes.csv --gold gold.csv --gold-sample random"
WITH_GOLD: dict[str, Any] = {"votes": "votes.csv", "gold": "gold.csv", "gold_sample": "random"}
# Not ru_maxrss, which a new process inherits from the one that started it.
PROGRAM = """
from simulator.cli import main
try: main()
finally: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


class Job(NamedTuple):
    """Its files are in the working folder, and it may write to `out` there."""

    about: str
    command: str | None
    call: Callable[[], object] | None


def moderators(scale: str, **changes: Any) -> str:
    """Writes scenario.toml, and says what is in it."""
    source = {
        WARM_UP: {"classes": 3, "voter_count": 12, "rounds": 25, "replications": 20, "rare_errors": "always"},
        SMALL: {"classes": 4, "voter_count": 15, "rounds": 120, "replications": 500},
        LARGE: {"classes": 8, "voter_count": 240, "rounds": 400, "replications": 1500},
    }[scale] | changes
    voters = {
        "staff": {"kind": "honest", "share": 0.2, "accuracy": {"from": 0.6, "to": 0.85}, "hard_accuracy": 0.5},
        "volunteers": {"kind": "honest", "share": "rest", "accuracy": 0.45, "participation": 0.7},
        "trolls": {"kind": "malicious", "share": 0.2, "accuracy": 0.75, "start": 20},
    }
    rules = {"truth-discovery": {"decay": 0.99}, "log-odds": {"gold": 0.05}}
    Path("scenario.toml").write_text(tomli_w.dumps({"hard_tasks": 0.15, "voters": voters, "rules": rules, **source}))
    return "{voter_count:,} voters, {classes} classes, {rounds} rounds × {replications:,}".format(**source)


def stored_run(scale: str) -> str:
    about = moderators(scale, rare_errors="never")
    simulator.run("scenario.toml", out="stored", report=False)
    return about


def labels(scale: str) -> str:
    tasks, voters, classes = {WARM_UP: (300, 15, 3), SMALL: (800, 25, 3), LARGE: (100_000, 2000, 8)}[scale]
    table = crowd(1, tasks=tasks, voters=voters, classes=classes, per_task=5, skew=4, hard=0.1, spammers=0.15)
    names = np.array([f"topic {letter}" for letter in "abcdefgh"])
    votes = pd.DataFrame({"task": table.task, "worker": table.voter, "label": names[table.label]})
    return written(votes, names[table.gold])


def written(votes: pd.DataFrame, truths: np.ndarray) -> str:
    """As votes.csv, with gold.csv for a random tenth of the tasks."""
    gold = pd.DataFrame({"task": range(len(truths)), "truth": truths}).sample(frac=0.1, random_state=1)
    votes.sample(frac=1, random_state=1).to_csv("votes.csv", index=False)
    gold.to_csv("gold.csv", index=False)
    return f"{len(votes):,} votes of {votes['worker'].nunique():,} voters, {len(gold):,} gold"


def run(scale: str) -> Job:
    return Job(moderators(scale), "run scenario.toml --out out", partial(simulator.run, "scenario.toml", out="out"))


def sweep(scale: str) -> Job:
    steps = {WARM_UP: 2, SMALL: 3, LARGE: 6}[scale]
    ranges = {"voters.trolls.share": (0, 0.6), "voters.volunteers.accuracy": (0.35, 0.7)}
    grid = {key: {"from": low, "to": high, "steps": steps} for key, (low, high) in ranges.items()}
    about = f"{steps**2} cells of {moderators(WARM_UP if scale == WARM_UP else SMALL, sweep=grid)}"
    return Job(about, "run scenario.toml --out out", partial(simulator.run, "scenario.toml", out="out"))


def estimate(scale: str) -> Job:
    return Job(moderators(scale), None, partial(simulator.estimate, "scenario.toml"))


def check(scale: str) -> Job:
    return Job(moderators(scale), "check scenario.toml", partial(simulator.check, "scenario.toml"))


def predict_loop(scale: str) -> Job:
    voters, classes, rounds = {WARM_UP: (20, 3, 50), SMALL: (30, 4, 120), LARGE: (3000, 20, 5000)}[scale]
    honest = [gamma * np.eye(classes) + (1 - gamma) / classes for gamma in (0.15, 0.3, 0.5)]
    panel = theory.Crowd([*honest, np.roll(honest[-1], 1, axis=1)], [voters * tenths // 10 for tenths in (4, 3, 2, 1)])
    formula = theory.Formula(lambda rates: -np.log(rates), normaliser="sum")
    call = partial(theory.predict_loop, [theory.Stretch(rounds, [(1.0, panel)])], formula)
    return Job(f"{voters:,} voters, {classes} classes, {rounds:,} rounds", None, call)


def size(scale: str) -> Job:
    error = 1e-9 if scale == LARGE else 0.02
    about = f"{moderators(scale).split(', ')[1]}, to an error of {error:g}"
    return Job(about, f"size scenario.toml --error {error}", partial(simulator.size, "scenario.toml", error))


def replay(scale: str) -> Job:
    return Job(stored_run(scale), "replay stored --replication 7", partial(simulator.replay, "stored", 7))


def report(scale: str) -> Job:
    return Job(stored_run(scale), "report stored", partial(simulator.report, "stored"))


def attacked(scale: str) -> str:
    """A search plays its scenario many times over for each rule, so it gets less."""
    rules = {"truth-discovery": {"decay": 0.99}}
    if scale == LARGE:
        return moderators(SMALL, rules=rules, voter_count=60, rounds=200) + ", one learning rule"
    return moderators(scale, rules=rules) + ", one learning rule"


def attack(scale: str) -> Job:
    call = partial(simulator.attack, "scenario.toml", "trolls", out="out")
    return Job(attacked(scale), "attack scenario.toml --group trolls --out out", call)


def breakdown(scale: str) -> Job:
    call = partial(simulator.breakdown, "scenario.toml", "trolls")
    return Job(attacked(scale), "breakdown scenario.toml --group trolls", call)


def fuse(scale: str) -> Job:
    return Job(labels(scale), f"fuse {GOLD} --out out", partial(simulator.fuse, **WITH_GOLD))


def fuse_scores(scale: str) -> Job:
    tasks, voters = {WARM_UP: (300, 15), SMALL: (800, 25), LARGE: (100_000, 2000)}[scale]
    votes, truths = raters(1, "biased", tasks, voters)
    call = partial(simulator.fuse, **WITH_GOLD, scale="interval")
    return Job(written(votes.round(1), truths.round(1).to_numpy()), f"fuse {GOLD} --scale interval --out out", call)


def fit(scale: str) -> Job:
    return Job(labels(scale), f"fit {GOLD} --out fitted.toml", partial(simulator.fit, **WITH_GOLD))


def learn(scale: str) -> Job:
    examples, features, classes = {WARM_UP: (200, 10, 3), SMALL: (400, 20, 4), LARGE: (2000, 100, 5)}[scale]
    rng, truths = np.random.default_rng(1), np.arange(examples) % classes
    np.savez("examples.npz", x=rng.normal(rng.normal(0, 0.4, (classes, features))[truths]), y=truths)
    call = partial(simulator.learn, "examples.npz", out="out", seeds=2, epochs=50)
    about = f"{examples:,} × {features} features, {classes} classes, 2 seeds, 50 epochs"
    return Job(about, "learn --data examples.npz --seeds 2 --epochs 50 --out out", call)


def app(scale: str) -> Job:
    return Job(moderators(scale), "app scenario.toml --port 0 --no-browser", None)


JOBS = {
    job.__name__: job
    for job in (
        *(run, sweep, estimate, check, predict_loop, size, replay, report, attack, breakdown),
        *(fuse, fuse_scores, fit, learn, app),
    )
}
WITHOUT_INPUT = ("list", "schema")


def by_command(words: str) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    start, line = time.perf_counter(), [sys.executable, "-c", PROGRAM, *words.split()]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        answered = first_finding(process) if words.startswith("app") else None
        printed = process.communicate()[0]
    if process.returncode:
        sys.exit(f"`{words}` failed.")
    return (answered or time.perf_counter()) - start, int(printed.split()[-1]) * 1024 / 1e6


def first_finding(server: subprocess.Popen[str]) -> float:
    """The time at which the dashboard shows it. The browser starts beside the server, which is then stopped."""
    from playwright.sync_api import sync_playwright

    try:
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            page.wait_for_selector(".finding p", timeout=PATIENCE)
            return time.perf_counter()
    finally:
        server.send_signal(signal.SIGINT)


def seconds(call: Callable[[], object]) -> float:
    return timeit(call, "gc.enable()", number=1)


def show(name: str, job: Job) -> None:
    """The call goes first, so that it compiles whatever the command would."""
    call, command, peak = f"{seconds(job.call):.2f}" if job.call else "–", "–", "–"
    shutil.rmtree("out", ignore_errors=True)  # or the command would resume it
    if job.command:
        command, peak = map(format, by_command(job.command), (".1f", ",.0f"))
    print(f"| {name} | {job.about} | {command} | {call} | {peak} |", flush=True)


def show_sizes(name: str) -> None:
    for scale in (WARM_UP, SMALL, LARGE):
        with TemporaryDirectory() as folder, chdir(folder):
            job = JOBS[name](scale)
            if scale != WARM_UP:
                show(f"`{name}`, {scale}", job)
            elif job.call:
                job.call()


def main(*names: str) -> None:
    if unknown := set(names) - {*JOBS, *WITHOUT_INPUT}:
        sys.exit(f"No {', '.join(unknown)} among: {' '.join([*JOBS, *WITHOUT_INPUT])}")
    logging.getLogger("votefusion").setLevel(logging.ERROR)
    os.environ["PYTHONPATH"] = str(ROOT)
    importing = partial(subprocess.run, [sys.executable, "-c", "import simulator"], check=True)
    uniform, imported = (median(seconds(work) for _ in range(5)) for work in (fill_uniforms, importing))
    print(f"One NumPy uniform takes {uniform / (FILLS * FILL_SIZE) * 1e9:.1f} ns,", end=" ")
    print(f"and a new process {imported:.2f} s to `import simulator`.\n")
    print("| job | input | command, s | call, s | peak, MB |\n|---|---|---|---|---|")
    for name in names or [*JOBS, *WITHOUT_INPUT]:
        if name in JOBS:
            show_sizes(name)
        else:
            show(f"`{name}`", Job("–", name, None))


if __name__ == "__main__":
    main(*sys.argv[1:])
