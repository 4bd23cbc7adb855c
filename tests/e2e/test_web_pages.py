"""The web view in Chromium, on made-up profiles, against the terminal's figures."""
import json

import pytest
from selenium.webdriver.common.keys import Keys

from support.harness import numaprof, report
from support.made_up import made_up
from support.web_harness import browser_fixture, chromium_fixture, save_page, serving  # noqa: F401
from support.web_program import write_profile, write_source

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp \"'"
EVERY_VIEW = ["/allocations", "/allocations?site=0", "/threads?thread=0", "/source?panes=both"]


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    return write_profile(folder / "a.nprof", write_source(folder), sampler="pebs")


@pytest.fixture(scope="module")
def page(profile):
    return save_page(profile.with_suffix(".html"), profile)


def column(browser, table, name):
    return browser.values(f"{table} td[data-column={name}] [data-value]")


def assert_sound(browser):
    """Nothing failed, no figure is a non-number, and nothing is wider than the window."""
    text = browser.text(".app")
    assert not [bad for bad in ("cannot be shown", "NaN", "undefined", "Infinity") if bad in text]
    assert browser.script("return document.documentElement.scrollWidth <= innerWidth")


def test_dragging_over_the_threads_filters_the_other_pages(browser, profile, page):
    browser.open(f"{page}#/threads")
    lanes = browser.centred("#history .overlay")
    with browser.redrawing():
        browser.actions().move_to_element(lanes).click_and_hold().move_by_offset(
            lanes.size["width"] // 4, 0).release().perform()
    browser.follow("nav a[data-key='tab=overview']")
    state = browser.state()
    assert float(state["from"]) == pytest.approx(5, abs=0.11)
    assert float(state["to"]) == pytest.approx(7.5, abs=0.11)
    filtered = report(profile, "--time", f"{state['from']}:{state['to']}")
    assert browser.figures("#verdict")["samples"] == filtered["summary"]["addressed"]
    browser.follow("#clear-range")
    assert browser.figures("#verdict")["samples"] == report(profile)["summary"]["addressed"]


def test_story_and_map_show_the_serial_first_touch(browser, page):
    browser.open(f"{page}#/allocations?site=0")
    assert "malloc(count" in browser.text("#allocated") and "64 MiB" in browser.text("#allocated")
    assert "unit.c:4" in browser.text("#touched")
    assert "by one thread (worker 100), on node 0" in browser.text("#touched")
    assert browser.texts("#used .story-line a") == ["unit.c:5", "unit.c:6", "unit.c:7"]
    assert [text.split()[0] for text in browser.texts("#flame .frame")] == [
        "unit.c:9", "unit.c:2", "malloc"]
    colours = browser.script(
        "return [...document.querySelectorAll('#usage-map .cell')].map(row =>"
        " [...row.querySelectorAll('rect:not(.well)')].map(cell => cell.style.fill))")
    assert colours[:3] == [["var(--local)"] * 8] * 2 + [["var(--remote)"] * 8]
    assert [len(row) for row in colours[3:]] == [8, 32], "the wanderer, then node 0 alone"


def test_history_shows_when_a_thread_was_unpinned(browser, page):
    browser.open(f"{page}#/threads")
    lanes = browser.texts("#history .lane")
    assert ["Unpinned" in lane for lane in lanes] == [False, False, False, True]
    assert all(text in lanes[3] for text in ("Pinned · CPUs 8", "on node 0", "interleave on 0-1"))


def test_link_keeps_order_search_and_theme(browser, page):
    browser.open(f"{page}#/allocations")
    light = browser.find("html").value_of_css_property("background-color")
    browser.find("[data-key=theme]").click()
    browser.find("[data-sort=name]").click()
    browser.find("[data-sort=name]").click()
    browser.find("input.search").send_keys("2 kernel")
    rows = browser.texts("#sites td.name a")
    assert rows == ["unit.c:32", "unit.c:22", "unit.c:12", "unit.c:2"]
    browser.find("input.search").send_keys("3")
    browser.open(browser.driver.current_url)
    assert browser.texts("#sites td.name a") == ["unit.c:32"]
    assert browser.text("[aria-sort=descending]") == "Site"
    assert browser.find("html").value_of_css_property("background-color") != light


def test_keyboard_reaches_a_line_and_its_counters(browser, profile, page):
    browser.open(page)
    with browser.redrawing():
        browser.press("3")
    with browser.redrawing():
        browser.press("/", "kernel2", Keys.TAB, Keys.ENTER)
    assert browser.state()["line"] == "25"
    browser.press(Keys.ARROW_DOWN)
    browser.wait(lambda: "unit.c:26" in browser.text("#tooltip"))
    (row,) = [row for row in report(profile, "--by-access-site")["rows"] if row["line"] == 26]
    shown = browser.figures("#tooltip")
    assert (shown["samples"], shown["cost"]) == (row["samples"], row["cost"])
    assert shown["remote_memory_share_low"] == pytest.approx(row["remote_share_low"], abs=1e-4)
    browser.press(Keys.ESCAPE)
    assert not browser.find("#tooltip").is_displayed()


def test_metric_and_scale_change_the_gutter(browser, profile, page):
    browser.open(f"{page}#/source?metric=stores")
    rows = {row["line"]: row["stores"] for row in report(profile, "--by-access-site")["rows"]}
    assert browser.text("[data-line='7'] .gutter") == f"{rows[7] / sum(rows.values()):.1%}"
    browser.follow("[data-key='scale=absolute']")
    assert browser.text("[data-line='7'] .gutter") == f"{rows[7]:,}"
    assert browser.texts("#listing [data-line='3'] .token-keyword") == ["for", "long"]


def test_nonsense_in_the_address_falls_back(browser, page):
    browser.open(f"{page}#/nowhere?from=9&to=x")
    for view in ("/allocations?site=99&sort=x", "/source?file=7&function=-1&metric=x&from=5&to=1",
                 "/source?file=0&line=99999&panes=both", "/threads?thread=4&from=1e99", "/diff"):
        browser.go(view)
        assert_sound(browser)


def test_markup_in_names_and_source_stays_text(browser, tmp_path):
    source = write_source(tmp_path / MARKUP, f"{MARKUP}<!--")
    files = [write_profile(tmp_path / f"<i>{rank}.nprof", source, prefix=MARKUP, rank=rank)
             for rank in range(2)]
    browser.open(save_page(tmp_path / "page.html", *files, "--baseline", files[0]))
    for view in ["/overview", *EVERY_VIEW, "/ranks", "/diff", "/source"]:
        browser.go(view)
        assert MARKUP in browser.text("main"), view
        assert not browser.find_all("img, .app script"), view
    assert browser.text("#listing [data-line='1'] code").endswith(f"/* {MARKUP}<!-- */")
    assert browser.text(".path") == str(source)
    browser.hover("#listing [data-line='5'] .line-number")
    assert f"{MARKUP}kernel0" in browser.text("#tooltip") and not browser.find_all("img")


@pytest.mark.parametrize("write, nodes, headline", [
    (lambda path: made_up(path, "run"), 2, "too few samples"),
    (lambda path: made_up(path, "sample addr=4096 count=10 node=1"), 2, "too few samples"),
    (lambda path: made_up(path, "sample addr=4096 count=100"), 2, "cannot be judged"),
    (lambda path: write_profile(path, sockets=1, last_line="cut"), 1, "one NUMA node"),
    (lambda path: write_profile(path, sockets=4, nodes_in_socket=6, threads=24), 24, "is remote")],
    ids=["empty", "few", "unplaced", "one-node-and-cut", "24-nodes"])
def test_unusual_profiles_without_sources(browser, tmp_path, write, nodes, headline):
    profile = write(tmp_path / "a.nprof")
    browser.open(save_page(tmp_path / "page.html", profile))
    assert headline in browser.text("#placement")
    assert len(browser.find_all("#machine .node")) == nodes
    assert ("Incomplete." in browser.text("main")) == (nodes == 1)
    assert_sound(browser)
    for view in EVERY_VIEW:
        browser.go(view)
        assert_sound(browser)
    if report(profile)["summary"]["addressed"]:
        assert "No source: cannot read" in browser.text(".pane .notice")
        assert browser.values("#listing [data-value]"), "the counters show without the text"


def test_prediction_is_labelled_on_every_page(browser, tmp_path):
    arguments = [write_profile(tmp_path / "a.nprof", sockets=1), "--emulate-nodes", 2]
    browser.open(save_page(tmp_path / "page.html", *arguments) + "#/overview?from=5")
    total = report(*arguments, "--time", "5:")["summary"]["total"]
    assert browser.figures("#verdict")["remote_memory_share"] == pytest.approx(
        total["remote_memory_share"])
    assert "would be remote" in browser.text("#placement")
    for view in EVERY_VIEW:
        browser.go(view)
        assert "not a measurement" in browser.text("main > .notice")


@pytest.mark.parametrize("name, text, keywords", [
    ("a.cpp", "template <class T> T f();", ["template", "class"]),
    ("a.f90", "call solve(x) ! do", ["call"]),
    ("a.f", "C     CALL A\n      CALL B", ["CALL"]),
    ("a.rs", "fn f() { let x = 1; }", ["fn", "let"])])
def test_each_language_is_highlighted(browser, tmp_path, name, text, keywords):
    (tmp_path / name).write_text(text)
    profile = made_up(tmp_path / "a.nprof", f"sample addr=4096 code=f@{tmp_path / name}:1")
    browser.open(save_page(tmp_path / "page.html", profile) + "#/source")
    assert browser.texts("#listing .token-keyword") == keywords
    assert browser.texts("#listing code") == text.splitlines()


def test_ranks_and_diff_from_the_server(browser, tmp_path):
    ranks = [write_profile(tmp_path / f"{rank}.nprof", rank=rank, threads=2, parallel=rank != 5)
             for rank in range(8)]
    with serving(*ranks) as url:
        browser.open(f"{url}#/ranks")
        assert browser.text("#spread h1").strip() == "1 of 8 ranks stands out"
        assert browser.text("#ranks td.name").startswith("rank 5")
        each = report(ranks[0])["summary"]["addressed"]
        assert column(browser, "#ranks", "samples") == [each] * 8
        assert "rank 5" in browser.text("#spreads tbody tr")

    expected = json.loads(numaprof("diff", ranks[5], ranks[0], "--format", "json").stdout)["rows"]
    with serving(ranks[0], "--baseline", ranks[5]) as url:
        browser.open(f"{url}#/diff")
        assert "is better" in browser.text("#change h1")
        assert browser.texts("#diff td[data-column=verdict]") == [
            row["verdict"] for row in expected]
        assert column(browser, "#diff", "before") == pytest.approx(
            [row["before"]["remote_share"] for row in expected])
