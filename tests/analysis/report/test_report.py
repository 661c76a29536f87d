import base64
import html
import re
import warnings
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binom

import simulator
from analysis.cells import rules_explained, shown_cells
from analysis.figures import error_by_class, error_by_round, save_figure, transition_matrix
from analysis.figures.chart import Chart
from analysis.figures.view import View
from analysis.findings import findings
from analysis.report import write_report
from analysis.report.outcomes import scoreboard, summary_table
from analysis.report.predictions import sensors_table, theory_table
from analysis.report.simulation import members_table
from tests.analysis.figures.drawn import ODD_NAMES, group, lines, run, texts, words

LARGE_TABLES = {"trajectory", "weights", "spread", "margins", "theory_by_class"}


def written(results, folders, files=lambda figure, stem: save_figure(figure, f"{stem}.svg")):
    """Without the PNGs, unless `files` says otherwise: they take as long again."""
    folder = folders.mktemp("report")
    with warnings.catch_warnings(), patch("analysis.report.page.save_figure", files):
        warnings.simplefilter("error", UserWarning)
        write_report(results, folder)
    return folder, (folder / "report.html").read_text(encoding="utf-8")


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def table_of(page, name):
    return text_of(re.search(f'<div id="{name}">(.*?)</table>', page, re.DOTALL)[1])


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    voters = {name: group(2, 0.3) for name in ODD_NAMES[2:]}
    rules = {name: {"kind": "truth-discovery"} for name in ("_hidden", "$x$")}
    changes = {"classes": ODD_NAMES, "voters": voters, "rules": rules, "description": "<script>alert(1)</script>"}
    results = run(tmp_path_factory, rounds=10, **changes)
    return results, *written(results, tmp_path_factory, save_figure)


def test_the_page_opens_with_the_finding(odd):
    results, _, page = odd
    assert text_of(page[page.index("<body>") :]).startswith(f"scenario {findings(results)[0]}")


def test_every_figure_is_on_the_page_and_in_two_files(odd):
    _, folder, page = odd
    shown = dict(re.findall(r'<figure id="([a-z-]+)".*?base64,([^"]*)"', page, re.DOTALL))
    assert list(shown) == [
        "error-by-round",
        "urn-function",
        "margin-by-round",
        "weight-shares",
        "error-spread",
        "error-by-class",
        "margins",
        "transition-matrix",
    ]
    assert {path.name for path in (folder / "figures").iterdir()} == {f"{n}.{s}" for n in shown for s in ("png", "svg")}
    assert all(base64.b64decode(data) == (folder / f"figures/{name}.svg").read_bytes() for name, data in shown.items())


def test_the_page_needs_no_network_and_runs_no_script(odd):
    page = odd[2]
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<script" not in page
    assert "<script>alert(1)</script>" in text_of(page)


@pytest.mark.parametrize(
    ("figure", "names"),
    [
        ("margins", ODD_NAMES),
        ("error-by-class", ODD_NAMES),
        ("weight-shares", ODD_NAMES[2:]),
        ("error-by-round", ["_hidden", "$x$"]),
    ],
)
def test_users_names_stay_text_in_figures(odd, figure, names):
    texts = ElementTree.parse(odd[1] / f"figures/{figure}.svg").iterfind(".//{*}text")
    assert set(names) <= {text.text for text in texts}


def test_users_names_stay_text_on_the_page(odd):
    assert ", ".join(ODD_NAMES) in table_of(odd[2], "scenario")
    assert "<b> honest count = 2" in table_of(odd[2], "voters")


def test_vacuous_and_withheld_bounds_are_said_so(odd):
    results, _, page = odd
    theory, table = results.theory.set_index("quantity"), table_of(page, "plurality-in-theory")
    assert f"(hoeffding) {theory.at['hoeffding', 'value']:.3f}, vacuous" in table
    assert f"(theorem4) {theory.at['theorem4', 'value']:.4f} " in table, "under 1, so not vacuous"
    assert f"(lower_bound) withheld ({theory.at['lower_bound', 'method']})" in table


def test_the_summary_has_the_tables_numbers(odd):
    results, _, page = odd
    row = results.summary.iloc[1]
    assert f"_hidden {row.final_error:#.3g} ({row.final_low:#.3g} to {row.final_high:#.3g})" in table_of(
        page, "summary"
    )


def test_a_large_sweep_is_read_in_part_and_says_so(tmp_path_factory, monkeypatch):
    results = run(
        tmp_path_factory, classes=2, rounds=10, replications=10, sweep={"voters.liars.count": list(range(31))}
    )
    read, cells_read = results.table, {}

    def recording(name, cells=None):
        table = read(name, cells)
        cells_read[name] = max(cells_read.get(name, 0), table.index.nunique())
        return table

    monkeypatch.setattr(results, "table", recording)
    _, page = written(results, tmp_path_factory, lambda _, stem: Path(f"{stem}.svg").touch())
    assert {name: cells_read[name] for name in LARGE_TABLES} == dict.fromkeys(LARGE_TABLES, 3)
    assert "3 of the 31 cells, and summary.csv has them all" in text_of(page)
    assert members_table(results, "voters", "").rows[1][2].startswith("count = swept, gamma = 0.9")


def test_one_round_of_one_replication_with_no_error_or_nothing_else(tmp_path_factory):
    voters = {"good": group(1, 1), "liars": group(0, 1, "malicious")}
    results = run(tmp_path_factory, rounds=1, replications=1, voters=voters, sweep={"voters.liars.count": [0, 3]})
    _, page = written(results, tmp_path_factory)
    assert re.findall(r'<figure id="([a-z-]+)"', page) == [
        "error-by-round",
        "error-by-class",
        "margins",
        "transition-matrix",
    ]
    assert not re.search(r"\bnan\b", text_of(page))
    assert texts(summary_table(results))[1][:4] == ["truth discovery", "none seen", "", "–"]


def test_each_group_of_sensors_has_its_own_row(tmp_path):
    voters = {name: {"kind": "sensor", "count": 1, "means": [0, gap]} for name, gap in (("near", 2), ("far", 4))}
    results = simulator.run({"classes": 2, "rounds": 1, "voters": voters}, out=tmp_path, report=False)
    errors = {row[0]: float(row[1].text) for row in sensors_table(results).rows}
    assert errors == pytest.approx({"near": 0.1587, "far": 0.02275}, rel=1e-3)  # Φ(-1) and Φ(-2)
    assert {len(row) for row in theory_table(results).rows} == {2}


def test_the_number_of_classes_can_be_swept(tmp_path_factory):
    results = run(tmp_path_factory, rounds=1, replications=5, rules={"plurality": {}}, sweep={"classes": [2, 5]})
    assert "δ > 0 in all 5 classes" in findings(results)[1]
    assert (written(results, tmp_path_factory)[0] / "figures/margins.svg").is_file()


def test_the_page_says_what_the_rules_are_and_its_contents_lead_somewhere(odd):
    page = odd[2]
    assert "every voter counts the same" in text_of(page) and "It never sees the truth" in text_of(page)
    links = re.findall(r'href="#([^"]*)"', page)
    assert len(links) > 15 and all(page.count(f'id="{link}"') == 1 for link in links)


def test_a_rule_is_described_by_its_settings_in_all_its_cells(tmp_path_factory):
    taught = {"kind": "truth-discovery", "gold": 0.2, "feedback": "none"}
    rules = {"truth-discovery": {}, "taught": taught, "swept": {"kind": "iwmv"}}
    results = run(tmp_path_factory, rounds=2, rules=rules, sweep={"rules.swept.feedback": ["own", "none"]})
    meanings = rules_explained(results)
    assert "never sees the truth" in meanings["truth discovery"]
    taught, swept = meanings["taught (truth discovery)"], meanings["swept (iwmv)"]
    assert "learns only from gold" in taught and "20% of the tasks" in taught and "never sees" not in taught
    assert "vary with the sweep" in swept and "learn" not in swept


@pytest.mark.parametrize(
    ("table", "phrase"),
    [
        ({"kind": "plurality", "quorum": 0.6}, "over 60% of the votes"),
        ({"kind": "plurality", "stop": {"lead": 3}}, "until a class leads by 3"),
        ({"kind": "stake", "slash": 0.05}, "loses 5% of its stake"),
        ({"kind": "catd", "decay": 0.99}, "forgets 1% of"),
        ({"kind": "iwmv", "max_weight_ratio": 1.5}, "more than 1.5 times"),
        ({"kind": "log-odds", "forced_errors": 1}, "made to err up to round 1"),
        ({"kind": "log-odds", "feedback": "plurality"}, "learns from plurality's decisions"),
        ({"kind": "guarded"}, "the truth of 10% of the tasks"),
    ],
)
def test_a_setting_that_changes_a_rule_shows_in_its_description(tmp_path_factory, table, phrase):
    usual, own = rules_explained(run(tmp_path_factory, rounds=2, replications=2, rules={"own": table})).values()
    assert phrase in own and phrase not in usual


def test_an_error_taken_from_the_theory_stands_beside_what_the_replications_saw(tmp_path_factory):
    changes = {"classes": 2, "rounds": 5, "replications": 1000, "rare_errors": "auto", "rules": {"plurality": {}}}
    results = run(tmp_path_factory, voters={"all": group(5, 0.7)}, **changes)
    seen = np.average(results.spread["final_error"], weights=results.spread["count"])
    exact = binom.cdf(2, 5, 0.85)
    table = summary_table(results)
    fields = dict(zip(table.headers, table.rows[0], strict=True))
    assert seen != exact and str(fields["Final error"]) == f"{exact:.3g} (from the theory)"
    assert float(fields["Replications saw"].text) == seen and fields["Exact error"] == f"{exact:.4g}"

    figure = error_by_class(results)
    (markers,) = (line for line in lines(figure.axes[0], "plurality") if line.get_marker() == "o")
    assert np.array_equal(markers.get_ydata(), results.classes["replicated_error"])
    assert min(markers.get_ydata()) <= seen <= max(markers.get_ydata())
    assert "Taken from the theory: plurality." in words(figure)


def test_a_long_class_name_has_one_label_in_the_finding_the_figures_and_the_key(tmp_path_factory):
    names = [f"customer support ticket category {i} (reviewed)" for i in range(30)]
    matrix = np.eye(30)
    matrix[23, [23, 7]] = 0.4, 0.6
    voters = {"all": {"kind": "honest", "count": 3, "matrix": matrix}}
    results = run(tmp_path_factory, classes=names, rounds=1, replications=5, voters=voters, rules={"plurality": {}})
    folder, page = written(results, tmp_path_factory)
    assert f"(“{names[23]}”, shown as …23…)" in findings(results)[0]
    assert f"…23… class {names[23]}" in table_of(page, "key-to-short-labels")
    assert all("…23…" in (folder / f"figures/{name}.svg").read_text("utf-8") for name in ("margins", "error-by-class"))


def test_a_control_character_does_not_break_a_figure(tmp_path):
    chart = Chart()
    (ax,) = chart.axes
    chart.titles[ax] = "a\vb"
    chart.note(ax, "c\x00d")
    chart.key("e\vf", *ax.plot([0, 1]))
    save_figure(chart.finish(), tmp_path / "odd.svg")
    assert {"a b", "c d", "e f"} <= {
        text.text for text in ElementTree.parse(tmp_path / "odd.svg").iterfind(".//{*}text")
    }


def test_of_many_rules_the_winner_is_named_and_never_left_out(tmp_path_factory):
    rules = {f"r{i}": {"kind": "truth-discovery", "decay": 1 - i / 100} for i in range(6)}
    rules["winner"] = {"kind": "log-odds", "gold": 1}
    results = run(tmp_path_factory, rounds=20, replications=30, rules=rules, sweep={"voters.liars.count": [3, 5, 7]})
    assert findings(results)[0].startswith("The best rule on average is winner (which needs gold for 100% of")
    assert texts(scoreboard(results))[0][0] == "winner"
    shown, left_out = View(results).at_most(list(rules), 5)
    assert "winner" in shown and re.fullmatch(r"Leaves out r\d and r\d\.", left_out)


def test_a_cell_is_drawn_with_the_rule_that_it_was_picked_for(tmp_path_factory):
    """The spoilt rule does the most harm in one cell, but on average it is neither the best nor the worst."""
    rules = {f"fine{i}": {"kind": "log-odds", "gold": 1, "decay": 1 - i / 100} for i in range(5)}
    rules |= {"strict": {"kind": "plurality", "quorum": 0.6}, "spoilt": {"kind": "log-odds", "gold": 1}}
    sweep = {"rules.spoilt.forced_errors": [0, 1, 2, 3, 4, 5, 20]}
    results = run(tmp_path_factory, rounds=20, replications=50, rules=rules, sweep=sweep)
    assert "raises the error most (spoilt)" in shown_cells(results)[6].text
    assert results.summary.groupby("rule")["final_error"].mean().idxmax() == "strict"
    assert all(lines(ax, "spoilt") for ax in error_by_round(results).axes)


@pytest.mark.parametrize("width", [None, 3.3])
def test_every_row_and_column_of_a_matrix_has_its_name(tmp_path_factory, width):
    names = [f"{word} sentiment about topic {i}" for word in ("positive", "negative") for i in range(12)]
    results = run(tmp_path_factory, classes=names, rounds=1, replications=2, sweep={"voters.liars.count": [1, 5]})
    for ax in transition_matrix(results, width=width).axes:
        assert len(ax.get_xticklabels()) == len(ax.get_yticklabels()) == 24


def test_a_plug_in_is_described_by_its_own_docstring_and_never_by_its_parents(tmp_path_factory):
    parent = simulator.RULE_KINDS.kinds["iwmv"]
    simulator.register_rule("told")(type("Told", (parent,), {"__doc__": "Trusts the bold.\n\nMore detail."}))
    simulator.register_rule("untold")(type("Untold", (parent,), {}))
    meanings = rules_explained(run(tmp_path_factory, rounds=2, replications=2, rules={"told": {}, "untold": {}}))
    assert meanings["told"] == f"Trusts the bold. {meanings['untold']}" and "weighted" not in meanings["untold"]
