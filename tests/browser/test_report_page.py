import base64
from unittest.mock import patch

import pytest

import simulator
from analysis.figures.catalogue import exhibits
from analysis.report import write_report
from analysis.report.page import write_page
from analysis.table import Entry, Table
from tests.analysis.figures.drawn import run

CLASSES = ["<b>", "<i>x</i>", "&amp;"]
TEXT_OF_AN_IMAGE = "svg => new DOMParser().parseFromString(svg, 'image/svg+xml').documentElement.textContent"
A4_TEXT_WIDTH = 680  # CSS pixels, within margins of 15 mm
CUT_OFF = """() => [...document.querySelectorAll('th, td')].filter(field => {
    const [own, box] = [field, field.closest('.scroll')].map(each => each.getBoundingClientRect());
    if (!field.checkVisibility()) return false;
    return own.right > box.right + 1 || own.bottom > box.bottom + 1 || field.scrollWidth > field.clientWidth + 1;
}).length"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    results = run(tmp_path_factory, classes=CLASSES, rounds=1, replications=20, sweep={"voters.liars.count": [3, 7]})
    folder = tmp_path_factory.mktemp("report")
    write_report(results, folder)
    return results, (folder / "report.html").as_uri()


def test_the_report_opens_offline_with_every_figure_and_names_as_text(tab, report):
    page, (results, address) = tab.page, report
    page.context.set_offline(True)
    page.goto(address)

    drawn = page.locator("figure img").evaluate_all(
        "all => all.map(img => [img.closest('figure').id, img.naturalWidth])"
    )
    assert sorted(name for name, _ in drawn) == sorted(exhibit.name for exhibit in exhibits(results))
    assert len(drawn) >= 4 and all(width > 100 for _, width in drawn)

    sources = page.locator("figure img").evaluate_all("all => all.map(img => img.src.split(',')[1])")
    in_figures = "".join(page.evaluate(TEXT_OF_AN_IMAGE, base64.b64decode(svg).decode()) for svg in sources)
    assert all(name in page.inner_text("body") and name in in_figures for name in CLASSES)
    assert page.locator("b, i").count() == 0
    assert (tab.asked, tab.errors) == ([address], [])


def test_on_a_phone_a_figure_is_legible_and_can_be_fitted_to_the_screen(tab, report):
    page = tab.page
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report[1])
    image = page.locator("#error-by-round img")
    pixels_a_point = image.evaluate("img => img.width / (img.naturalWidth * 0.75)")
    assert 9 * pixels_a_point > 9.5, "the height of a tick's label"
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("#error-by-round input").check()
    assert image.evaluate("img => img.width") <= 390


def test_a_printed_table_keeps_its_columns_and_rows_and_a_command_its_options(tab, tmp_path):
    command = Entry(f"votefusion replay results/{'long-' * 20}name --replication 1234 --cell 56", is_code=True)
    wide = Table([f"voters.a_long_name.key{i}" for i in range(9)], [[*["0.123456"] * 8, command]] * 30, "Wide")
    write_page(tmp_path, "Title", ["Finding."], {"Tables": [wide]}, {})
    page = tab.page
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate(CUT_OFF) > 100, "on a screen, the table scrolls and is folded"
    page.emulate_media(media="print")
    assert page.evaluate(CUT_OFF) == 0
    assert page.evaluate("document.documentElement.scrollWidth") == A4_TEXT_WIDTH


@pytest.fixture(scope="module")
def defences(tmp_path_factory):
    """The shipped scenario, with a rule of a long name added. Figures are left out, for speed."""
    folder, long = tmp_path_factory.mktemp("defences"), "a_rule_whose_name_is_far_too_long_for_any_phone"
    overrides = {"replications": 300, "rounds": 100, "rare_errors": "never", f"rules.{long}.kind": "catd"}
    with patch("analysis.report.simulation.exhibits", lambda results: []):
        write_report(simulator.run("defences", overrides=overrides, out=folder, report=False, workers=1), folder)
    return (folder / "report.html").as_uri()


@pytest.mark.parametrize("width", [1280, 700, 390])
def test_the_first_screen_says_what_needs_gold_and_no_table_cuts_a_number(tab, defences, width):
    page = tab.page
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(defences)
    headline = page.locator("#findings p").first
    assert "is only-gold (which needs gold for 10% of the tasks)" in headline.inner_text()
    assert "Without gold, " in headline.inner_text()
    assert headline.evaluate("line => line.getBoundingClientRect().bottom") < 800

    meanings = dict(text.split(": ", 1) for text in page.locator("dl").first.locator("div").all_inner_texts())
    blind = {term.split()[0] for term, meaning in meanings.items() if "never sees the truth" in meaning}
    assert {"undefended", "capped", "open-loop"} <= blind and not blind & {"only-gold", "some-gold", "guarded"}
    assert "learns only from gold" in meanings["only-gold (truth discovery)"]

    for fold in page.locator(".more input").all():
        fold.check()
    assert page.evaluate(CUT_OFF) == 0
