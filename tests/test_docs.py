"""The manual's commands and examples work, the shipped scenarios run, and the key reference matches the models."""

import re
import shlex
import shutil
import tomllib
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import pytest

import simulator
from analysis.findings import findings
from simulator.api import load_for_sizing
from simulator.real_votes.reading.sources import EXAMPLES
from simulator.rules.settings import Stop
from simulator.scenario.files import shipped_scenarios
from simulator.scenario.population import Committee
from simulator.scenario.schema import TopLevel
from tests.builders import ROOT

DOCS = list((ROOT / "docs").glob("*.md"))
PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *DOCS)}
MODELS = [
    TopLevel,
    Committee,
    Stop,
    *simulator.VOTER_KINDS.kinds.values(),
    *(r.Settings for r in simulator.RULE_KINDS.kinds.values()),
]
LOADER = import_module("simulator.scenario.scenario")
# What these stand for in the manual's prose
PLACEHOLDERS = {"SCENARIO": "positive-margin", "NAME": "bad-start", "N": "0"}
PLACEHOLDERS |= {"DIR": "done", "VOTES": "votes.csv", "FILE": "fitted.toml"}
SERVERS = re.compile(r"^app\b|--cluster")  # the browser and cluster tests start these
WITHOUT_NO_REPORT = ("check", "size", "list", "schema", "report", "replay", "breakdown", "fit")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    """Each call of run.py on the page, in a block or in a sentence."""
    calls = re.findall(r"python run\.py ([^`&#>\n]+)", PAGES[page].replace("\\\n", ""))
    return [[PLACEHOLDERS.get(word, word) for word in shlex.split(call)] for call in calls if not SERVERS.search(call)]


def save_scenarios(page, folder):
    """A TOML block that opens with a file's name in a comment is one that the reader saves."""
    for block in blocks(page, "toml"):
        if name := re.match(r"# (\S+\.toml)\n", block):
            (folder / name[1]).write_text(block, encoding="utf-8")


def quickened(words):
    if words[0] == "learn":
        return [*words, "--epochs", 1, "--seeds", 2, "--size", 1, "--hidden", 4]
    return words if words[0] in WITHOUT_NO_REPORT else [*words, "--no-report"]


@pytest.fixture
def shortened(monkeypatch):
    """Few rounds and replications, and of a scenario's sweep only the two ends of each axis."""
    build_cell, read_toml = LOADER.build_cell, LOADER.read_toml

    def short_cell(*arguments):
        cell = build_cell(*arguments)
        if cell.cost_of_fits:
            cell = replace(cell, replications=2, tasks_per_round=10)
        enough = max(getattr(group, "start", 1) + 4 for group in cell.groups.values())
        return replace(
            cell, rounds=min(cell.rounds, enough), replications=min(cell.replications, 8), rare_errors="never"
        )

    def short_sweep(path):
        document = read_toml(path)
        axes = LOADER.Scenario(document, path, {}).source()["sweep"].get("together", [])
        ends = [{key: values[:: max(len(values) - 1, 1)] for key, values in axis.items()} for axis in axes]
        return {**document, "sweep": {"together": ends}}

    monkeypatch.setattr(LOADER, "build_cell", short_cell)
    monkeypatch.setattr(LOADER, "read_toml", short_sweep)


@pytest.mark.parametrize("name", shipped_scenarios())
def test_every_shipped_scenario_runs(shortened, run, name):
    results = run(name)
    assert results.summary["final_error"].between(0, 1).all() and findings(results)


@pytest.mark.parametrize("page", sorted(filter(commands, PAGES)))
def test_every_command_runs(shortened, cli, tmp_path, page):
    save_scenarios(page, tmp_path)
    shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios")
    shutil.copy(EXAMPLES["example"], tmp_path / "votes.csv")
    (tmp_path / "mine.py").write_text("\n".join(blocks("extending.md", "python")))
    (tmp_path / "oracle.toml").write_text(*blocks("theory.md", "toml"))
    simulator.run("positive-margin", out="done", report=False)
    for words in commands(page):
        if words[0] != "learn" or find_spec("jax"):
            ending = cli(*quickened(words))
            assert (ending.status, ending.err) == (0, ""), words


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "python")))
def test_every_python_example_runs(shortened, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    save_scenarios(page, tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "toml")))
def test_every_toml_example_is_valid(page):
    for example in map(tomllib.loads, blocks(page, "toml")):
        source, overrides = (example, {}) if "classes" in example else ("amplification", example)
        assert list(load_for_sizing(source, overrides, 0.1).cells())


@pytest.mark.parametrize("model", MODELS)
def test_every_key_is_documented(model):
    manual = "".join(PAGES.values())
    assert [key for key in model.model_fields if not re.search(rf"`\[?{key}\b", manual)] == []


@pytest.mark.parametrize("page", ["scenarios.md", "rules.md", "sensors.md", "oracles.md"])
def test_every_documented_key_exists_and_has_the_stated_default(page):
    fields = {key: field for model in reversed(MODELS) for key, field in model.model_fields.items()}
    for header, rows in re.findall(r"^(\| key \|.*)\n.*\n((?:\|.*\n)+)", PAGES[page], re.MULTILINE):
        for keys, default in re.findall(r"^\|(.*?)\|(.*?)\|", rows, re.MULTILINE):
            defaults = [fields[key].default for key in re.findall("`(.*?)`", keys)]
            if "| default |" in header and re.fullmatch(r'[\d, ]*\d |\s`".*"` ', default):
                assert defaults == tomllib.loads(f"stated = [{default.replace('`', '')}]")["stated"], keys


@pytest.mark.parametrize("page", ["README.md", "benchmarks/README.md", *sorted(f"docs/{p.name}" for p in DOCS)])
def test_every_link_leads_somewhere(page):
    path = ROOT / page
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!http)([\w./-]*)(?:#([\w-]+))?[)"]', path.read_text("utf-8")):
        linked = path.parent / (target or path.name)
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings], anchor
