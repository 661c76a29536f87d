import os
import re
import signal
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest

from analysis.findings import findings
from analysis.wording import interval
from tests.builders import COMMAND

pytest.importorskip("solara", reason='needs the dashboard: pip install ".[app]"')
expect = pytest.importorskip("playwright.sync_api", reason='needs Playwright: pip install ".[dev]"').expect

from websockets.exceptions import InvalidStatus  # noqa: E402
from websockets.sync.client import connect  # noqa: E402

from simulator.dashboard.server import redirect_to  # noqa: E402

# δ = (0.6 × 8 - 0.9 × liars) / voters
SCENARIO = """
description = "<u>Eight</u> against {{ 1 + 1 }}"
classes = 3
rounds = 12
replications = 40
rare_errors = "never"
[voters."<b>good</b>"]
kind = "honest"
count = 8
gamma = 0.6
[voters.liars]
kind = "malicious"
count = 2
gamma = 0.9
[voters.absent]
kind = "noisy"
count = 0
gamma = 0.333
[rules."<i>*mine*</i>"]
kind = "truth-discovery"
normaliser = "max"
"""
SPARE_GROUPS = [f"spare_{number}_of_a_long_name_without_any_space" for number in range(10)]
SCENARIO += "".join(f'[voters.{name}]\nkind = "honest"\ncount = 0\n' for name in SPARE_GROUPS)
UNHELPFUL = {"SOLARA_ASSETS_PROXY": "false", "solara_assets_cdn": "http://127.0.0.1:1/"}
# In one turn of the browser's event loop, so that no answer to the change can come before the click.
CHANGE_AND_CLICK = """([count, label]) => {
  const slider = document.querySelector('[name="voters.liars.count"]');
  slider.value = count;
  slider.dispatchEvent(new Event("input"));
  [...document.querySelectorAll("button")].find((button) => button.innerText === label).click();
}"""
# It also makes one frame take as long as six should, as on a busy machine.
WATCH_FRAMES = """() => {
  const round = document.querySelector(".round"), bars = document.querySelector(".group path");
  window.frames_seen = [];
  new MutationObserver(() => {
    frames_seen.push([round.textContent, bars.outerHTML]);
    if (frames_seen.length === 2) for (const start = performance.now(); performance.now() - start < 500; );
  }).observe(round, { subtree: true, characterData: true });
}"""
# Numbers that a line ends within or that leave their box, and boxes that hide part of what they hold.
CUT_OFF = r"""() => {
  const faults = [], texts = document.createTreeWalker(document.querySelector(".dashboard"), NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const room = text.parentElement.closest("td, .group p, main, .settings, .dashboard").getBoundingClientRect();
    for (const number of text.data.matchAll(/(?<!\w)\d[\d.,e-]*/g)) {
      const range = new Range();
      range.setStart(text, number.index);
      range.setEnd(text, number.index + number[0].length);
      const [box, ...more] = range.getClientRects(), right = Math.min(room.right, innerWidth);
      if (box && (more.length || box.left < room.left - 1 || box.right > right + 1)) faults.push(text.data);
    }
  }
  const hides = (part) => part.scrollHeight > part.clientHeight || part.scrollWidth > part.clientWidth;
  const boxes = [...document.querySelectorAll(".results :is(div, section)")];
  return [...faults, ...boxes.filter((box) => getComputedStyle(box).overflow !== "visible" && hides(box))];
}"""
LOOKS = """(rows) => Object.fromEntries(rows.map((row) => {
  const { stroke, strokeDasharray } = getComputedStyle(row.querySelector("polyline"));
  return [row.innerText.trim(), `${stroke}|${strokeDasharray}`];
}))"""


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """It must listen on loopback alone, say nothing but its address, and end cleanly on Ctrl-C."""
    file = tmp_path_factory.mktemp("dashboard") / "odd.toml"
    file.write_text(SCENARIO, encoding="utf-8")
    words = [*COMMAND, "app", file, "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(words, env=os.environ | UNHELPFUL, text=True, **pipes) as process:
        try:
            address = re.search(r"http\S+", process.stdout.readline())[0]
            yield SimpleNamespace(address=address, host=urlsplit(address).netloc)
            assert {link.laddr.ip for link in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)
        finally:
            process.kill()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_playing_changing_saving_and_watching_a_lock_in(tab, server, run, tmp_path):
    page = tab.page
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(redirect_to(server.address, tmp_path))
    extent, round_shown = page.locator(".extent"), page.locator(".round")
    expect(extent).to_contain_text("10 voters, 40 replications. Now: δ = 0.30")
    assert (round_shown.inner_text(), page.locator(".to-come").count()) == ("Round 12 of 12", 0)
    expect(page.locator(".description")).to_have_text("<u>Eight</u> against {{ 1 + 1 }}")
    expect(page.locator(".group strong")).to_have_text(["<b>good</b>", "liars"])
    expect(page.locator(".numbers .name")).to_have_text(["plurality", "<i>*mine*</i>"])
    assert page.locator(".dashboard :is(b, em, i, u)").count() == 0

    every_frame_is_shown(page)

    with page.expect_download() as saving:
        page.evaluate(CHANGE_AND_CLICK, [5, "Save as a scenario"])
    saving.value.save_as(tmp_path / "saved.toml")
    voters = tomllib.loads((tmp_path / "saved.toml").read_text(encoding="utf-8"))["voters"]
    assert (voters["liars"]["count"], voters["absent"]["gamma"]) == (5, 0.333)
    results = run(tmp_path / "saved.toml")
    expect(extent).to_contain_text("13 voters")
    expect(page.locator(".finding p")).to_contain_text(findings(results, Path(saving.value.suggested_filename)))
    finals = results.summary[["final_error", "final_low", "final_high"]]
    expect(page.locator(".numbers td:nth-child(2) .field")).to_have_text([interval(*row) for row in finals.to_numpy()])

    the_first_lock_ins_are_shown(page, results)
    nothing_is_hidden_or_white_in_the_dark(page)

    press(page, "All")
    page.evaluate(CHANGE_AND_CLICK, [8, "Reset"])
    expect(extent).to_contain_text("16 voters, 40 replications. Now: δ = -0.15")
    press(page, "Step")
    expect(round_shown).to_have_text("Round 1 of 12")

    page.get_by_role("slider", name="liars (malicious): count").fill("0")
    page.get_by_role("slider", name="<b>good</b> (honest): count").fill("0")
    expect(page.get_by_role("alert")).to_contain_text("every count is 0")
    expect(page.locator(".results")).to_have_count(0)
    press(page, "Save as a scenario")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")

    assert {urlsplit(url).netloc for url in tab.asked if not url.startswith("file:")} == {server.host}
    assert tab.errors == []


def every_frame_is_shown(page):
    page.evaluate(WATCH_FRAMES)
    press(page, "▶")
    page.wait_for_function("frames_seen.length >= 12")
    rounds, bars = zip(*page.evaluate("frames_seen"), strict=True)
    assert list(rounds) == [f"Round {number} of 12" for number in range(1, 13)]
    assert len(set(bars)) == 12


def the_first_lock_ins_are_shown(page, results):
    lock_in = results.summary[["lock_in", "lock_in_low", "lock_in_high"]].to_numpy()[1]
    expect(page.locator(".numbers td:nth-child(3) .field")).to_have_text(["cannot", interval(*lock_in)])
    page.get_by_role("radio").first.check()
    press(page, "Watch one lock in")
    expect(page.locator(".no-lock-in")).to_contain_text("No replication locked in under plurality")
    expect(page.locator(".weights h2")).to_have_text("Mean weights under plurality")
    for button, row in zip(("<i>*mine*</i>", "Watch one lock in"), results.locked_in.itertuples(), strict=False):
        press(page, button)
        expect(page.locator(".errors h2")).to_have_text(f"Running error in replication {row.replication}")
        expect(page.locator(".lock-in")).to_have_text(f"locked in from round {row.lock_in_round}")
        expect(page.locator(".numbers td:last-child").last).to_contain_text(
            f"{round(3 * row.final_error)} of 3, locked in"
        )
    page.get_by_role("slider", name="Round").fill("12")
    assert float(page.locator(".share").last.inner_text().partition("%")[0]) > 100 * 5 / 13


def nothing_is_hidden_or_white_in_the_dark(page):
    expect(page.get_by_role("button", name="Save as a scenario")).to_be_in_viewport(ratio=1)
    expect(page.locator(".numbers")).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 700, "height": 720})
    settings, results = (page.locator(part).bounding_box() for part in (".settings", ".results"))
    assert settings["x"] + settings["width"] <= results["x"]
    press(page, "Dark")
    expect(page.locator(".dashboard")).to_have_css("background-color", "rgb(22, 24, 27)")


def test_no_number_or_group_is_cut_off_and_the_weights_play_in_view(tab, server):
    page = tab.page
    page.goto(server.address)
    page.get_by_role("spinbutton").fill("3")
    page.get_by_role("checkbox", name="log-odds").check()
    for name in SPARE_GROUPS:
        page.locator(f'[name="voters.{name}.count"]').fill("1")
    expect(page.locator(".group")).to_have_count(12)
    page.get_by_role("radio").last.check()
    for width in (1280, 700, 390):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate(CUT_OFF) == []
        page.locator(".finding").scroll_into_view_if_needed()
        page.get_by_title("Play").click()
        for part in (".player", ".weights > .note", ".group >> nth=0", ".group >> nth=3"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.get_by_role("slider", name="Round").fill("12")
    expect(page.locator(".group", has_text="liars").locator(".against")).to_contain_text("against their choice")
    assert tab.errors == []


def test_colours_stay_sliders_return_and_the_address_keeps_the_settings(tab, server):
    page, rules = tab.page, tab.page.locator(".numbers label")
    page.goto(server.address)
    expect(rules).to_have_count(2)
    looks = rules.evaluate_all(LOOKS)
    for name, count in (("truth-discovery", 3), ("<i>*mine*</i>", 2)):
        page.get_by_role("checkbox", name=name).click()
        expect(rules).to_have_count(count)
        now = rules.evaluate_all(LOOKS)
        looks = now | looks
        assert now.items() <= looks.items()
    assert len({look.partition("|")[0] for look in looks.values()}) == 3

    gamma, row = page.locator('[name="voters.absent.gamma"]'), page.locator('.slider:has([name="voters.absent.gamma"])')
    for key, value in (("ArrowLeft", "0.33"), ("ArrowRight", "0.333"), ("End", "1")):
        gamma.press(key)
        expect(row.locator(".whole")).to_have_text(value)
    row.get_by_role("button").click()
    expect(row.locator(".whole")).to_have_text("0.333")

    page.get_by_role("slider", name="<b>good</b> (honest): γ").press("ArrowRight")
    page.get_by_role("combobox").select_option("10")
    page.get_by_role("radio").first.check()
    page.get_by_role("spinbutton").fill("7")
    page.wait_for_url(re.compile("replication=7"))
    expect(page.locator(".dashboard main")).to_have_attribute("aria-busy", "false")
    before = page.locator(".dashboard").inner_text().splitlines()
    page.goto(page.url.replace("token=", "token=old") + "&voters.liars.count=999&<u>=1")
    expect(page.locator(".errors h2")).to_contain_text("replication 7")
    expect(page.get_by_role("alert")).to_contain_text("“voters.liars.count=999” and “<u>=1”")
    press(page, "OK")
    assert page.locator(".dashboard").inner_text().splitlines() == before

    press(page, "↺ All settings")
    expect(page.locator(".extent")).to_contain_text("10 voters, 40 replications. Now: δ = 0.30")
    assert tab.errors == []


def test_only_the_token_opens_the_page_its_files_and_its_websocket(tab, server):
    get, socket = tab.page.request.get, f"ws://{server.host}/jupyter/api/kernels/1/channels?session_id=1"
    script = f"http://{server.host}/static/main-vuetify.js"
    for address in (f"http://{server.host}", f"http://{server.host}/?token=é", server.address[:-1], script):
        assert (get(address).status, "needs its token" in get(address).text()) == (403, True)
    assert get(server.address, headers={"Host": "elsewhere.invalid"}).status == 400
    assert "is not a setting" in get(f"{server.address}&modelid=1").text()
    assert (get(server.address).status, get(script).status) == (200, 200)

    cookies = {"Cookie": "; ".join(f"{each['name']}={each['value']}" for each in tab.page.context.cookies())}
    session_only = {"Cookie": "solara-session-id=1"}
    for headers in (session_only, cookies | {"Origin": "http://127.0.0.1:1"}):
        with pytest.raises(InvalidStatus, match="403"), connect(socket, additional_headers=headers, proxy=None):
            pass
    with connect(socket, additional_headers=cookies, proxy=None) as admitted:
        assert admitted.response.status_code == 101
