import os
import re
import signal
import subprocess
import tomllib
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
  const round = document.querySelector(".extent strong"), bars = document.querySelector(".group path");
  window.frames_seen = [];
  new MutationObserver(() => {
    frames_seen.push([round.textContent, bars.outerHTML]);
    if (frames_seen.length === 2) for (const start = performance.now(); performance.now() - start < 500; );
  }).observe(round, { subtree: true, characterData: true });
}"""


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
    extent = page.locator(".extent")
    expect(extent).to_contain_text("Round 0 of 12, with 10 voters, 40 replications. Now: δ = 0.30")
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
    expect(extent).to_contain_text("Round 12 of 12, with 13 voters")
    expect(page.locator(".finding p")).to_have_text(findings(results))
    finals = results.summary[["final_error", "final_low", "final_high"]]
    expect(page.locator(".numbers td:nth-child(2) .field")).to_have_text([interval(*row) for row in finals.to_numpy()])

    the_first_lock_ins_are_shown(page, results)
    nothing_is_hidden_or_white_in_the_dark(page)

    press(page, "All")
    page.evaluate(CHANGE_AND_CLICK, [8, "Reset"])
    expect(extent).to_contain_text("Round 0 of 12, with 16 voters, 40 replications. Now: δ = -0.15")
    press(page, "Step")
    expect(extent).to_contain_text("Round 1 of 12")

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
    expect(page.locator(".extent")).to_contain_text("Round 12 of 12")
    rounds, bars = zip(*page.evaluate("frames_seen"), strict=True)
    assert list(rounds) == [f"Round {number} of 12" for number in range(1, 13)]
    assert len(set(bars)) == 12


def the_first_lock_ins_are_shown(page, results):
    lock_in = results.summary[["lock_in", "lock_in_low", "lock_in_high"]].to_numpy()[1]
    expect(page.locator(".numbers td:nth-child(3) .field")).to_have_text(["cannot", interval(*lock_in)])
    for row in results.locked_in.iloc[[0, 1]].itertuples():
        press(page, "Watch one lock in")
        expect(page.locator(".errors h2")).to_have_text(f"Running error in replication {row.replication}")
        expect(page.locator(".lock-in")).to_have_text(f"locked in from round {row.lock_in_round}")
        expect(page.locator(".numbers td:last-child").last).to_contain_text(
            f"{round(3 * row.final_error)} of 3, locked in"
        )
    expect(page.locator(".extent")).to_contain_text("Round 12 of 12")
    assert int(page.locator(".share").last.inner_text().partition("%")[0]) > 100 * 5 / 13


def nothing_is_hidden_or_white_in_the_dark(page):
    expect(page.get_by_role("button", name="Save as a scenario")).to_be_in_viewport(ratio=1)
    expect(page.locator(".numbers")).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 700, "height": 720})
    settings, results = (page.locator(part).bounding_box() for part in (".settings", ".results"))
    assert settings["x"] + settings["width"] <= results["x"]
    press(page, "Dark")
    expect(page.locator(".dashboard")).to_have_css("background-color", "rgb(22, 24, 27)")


def test_only_the_token_opens_the_page_its_files_and_its_websocket(tab, server):
    get, socket = tab.page.request.get, f"ws://{server.host}/jupyter/api/kernels/1/channels?session_id=1"
    script = f"http://{server.host}/static/main-vuetify.js"
    for address in (f"http://{server.host}", f"http://{server.host}/?token=é", server.address[:-1], script):
        assert (get(address).status, "needs its token" in get(address).text()) == (403, True)
    assert get(server.address, headers={"Host": "elsewhere.invalid"}).status == 400
    assert (get(server.address).status, get(script).status) == (200, 200)

    cookies = {"Cookie": "; ".join(f"{each['name']}={each['value']}" for each in tab.page.context.cookies())}
    session_only = {"Cookie": "solara-session-id=1"}
    for headers in (session_only, cookies | {"Origin": "http://127.0.0.1:1"}):
        with pytest.raises(InvalidStatus, match="403"), connect(socket, additional_headers=headers, proxy=None):
            pass
    with connect(socket, additional_headers=cookies, proxy=None) as admitted:
        assert admitted.response.status_code == 101
