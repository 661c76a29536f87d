"""What holds for every figure."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.legend import Legend

from analysis import statistics
from analysis.figures.catalogue import exhibits
from analysis.figures.chart import Chart
from analysis.figures.estimates import draw_estimates
from analysis.figures.scales import log_label
from analysis.figures.style import Pen
from analysis.figures.view import View
from tests.analysis.figures.drawn import points, run


def test_a_log_axis_shows_the_mean_and_not_that_of_the_logarithms():
    estimate = statistics.rate_of(np.array([0, 0, 0, 4]), tasks=10)
    chart = Chart()
    (ax,) = chart.axes
    ax.set_yscale("log")
    draw_estimates(chart, ax, np.array([1.0]), pd.DataFrame([estimate]), Pen("rule", "black"))
    assert points(ax, "rule")[1] == pytest.approx([0.1])


def test_axes_are_labelled_and_nothing_covers_a_subplot_or_leaves_the_page(two_regimes):
    for exhibit in exhibits(two_regimes):
        figure = exhibit.draw(two_regimes)
        assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes[:2]), exhibit.name
        parts = [*figure.axes, *figure.findobj(Legend), *(text for text in figure.texts if text.get_text())]
        boxes = [part.get_tightbbox() for part in parts]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2)), exhibit.name
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners()), exhibit.name


def test_a_rules_colour_does_not_depend_on_the_other_rules(two_regimes, tmp_path_factory):
    pens = View(run(tmp_path_factory, rules={"first": {"kind": "truth-discovery"}, "truth-discovery": {}})).pens
    assert View(two_regimes).pens.items() <= pens.items()
    assert len({pen.colour for pen in pens.values()}) == 3


def test_the_findings_load_without_matplotlib(request):
    code = "import sys, analysis.findings; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=request.config.rootpath).returncode == 0


def test_seaborn_is_loaded_only_to_draw_and_leaves_pyplot_and_the_settings_alone(two_regimes, request):
    code = """
import sys, matplotlib, analysis.report, analysis.report.fusion
from analysis import figures
assert "seaborn" not in sys.modules
before = dict(dict.items(matplotlib.rcParams))  # read plainly, since asking for the backend would choose one
figures.margin_matrix(sys.argv[1]), figures.error_spread(sys.argv[1], cells=[0])
assert "seaborn" in sys.modules and not sys.modules["matplotlib.pyplot"].get_fignums()
assert dict(dict.items(matplotlib.rcParams)) == before
"""
    subprocess.run([sys.executable, "-c", code, two_regimes.folder], cwd=request.config.rootpath, check=True)


@pytest.mark.parametrize(
    ("value", "text"), [(0.02, "0.02"), (1e-12, "10^{-12}"), (1.5e-4, r"1.5\times10^{-4}"), (1000, "1,000")]
)
def test_log_labels(value, text):
    assert log_label(value) in (text, rf"$\mathdefault{{{text}}}$")
