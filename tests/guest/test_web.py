"""The web view in Chromium, on a profile of a real program on two nodes."""
import contextlib
import re

import pytest

from guest.cases import GuestCase
from support.harness import line_of, report, row_at, run, workload
from support.web_harness import browser_fixture, chromium_fixture, save_page, serving  # noqa: F401

SOURCE = "web/solver.c"

SOLVER = GuestCase("web", """
export OMP_PROC_BIND=spread OMP_PLACES=cores OMP_WAIT_POLICY=passive
cd "$(dirname "$APP")"
numaprof record -o "$OLDPWD/solver.nprof" -- ./solver
""", programs=lambda: {"APP": workload(SOURCE, "-fopenmp")}, kernels=("6.12",))


@pytest.fixture(params=["saved", "served"])
def url(request, guest, tmp_path):
    profile = guest.folder / "solver.nprof"
    with contextlib.ExitStack() as stack:
        if request.param == "saved":
            yield save_page(tmp_path / "page.html", profile)
        else:
            yield stack.enter_context(serving(profile))


def assert_tooltip_agrees(browser, row):
    shown = browser.values("#tooltip [data-counter]", "counter")
    assert {"samples", "cost", "remote_cost", "remote_share"} <= set(shown)
    assert shown == pytest.approx({name: row[name] for name in shown}, rel=1e-4)
    bars = browser.values("#tooltip [data-category]", "category")
    for name in ("local", "remote", "loads"):
        assert bars.get(name.title(), 0) == row[name]


@SOLVER.on_each_kernel
def test_from_a_finding_to_its_lines(guest, url, browser):
    profile = guest.folder / "solver.nprof"
    finding = report(profile, "--advice")["rows"][0]
    assert finding["line"] == line_of(SOURCE, "grid")

    def follow_to(marker):
        browser.open(url)
        name = f"solver.c:{line_of(SOURCE, marker)}"
        links = browser.find_all(f".finding[open][data-rule={finding['rule']}] .place a")
        browser.follow(next(link for link in links if link.text == name))
        assert f"@{marker}" in browser.text("#listing [aria-current]")
        browser.hover("#listing [aria-current] .line-number")

    follow_to("grid")
    assert_tooltip_agrees(browser, row_at(report(profile, "--by-alloc-site"), SOURCE, "grid"))
    follow_to("fill")
    touched = row_at(report(profile, "--by-first-touch"), SOURCE, "fill")["first_touch_bytes"]
    assert browser.values("#tooltip [data-category=Pinned]")[-1] == touched
    follow_to("use")
    used = row_at(report(profile, "--by-access-site"), SOURCE, "use")
    assert_tooltip_agrees(browser, used)

    browser.follow("[data-key='panes=both']")
    assert sum(browser.values("#assembly [aria-current] [data-value]")) == used["cost"]
    disassembly = run("objdump", "-d", "-M", "intel", workload(SOURCE, "-fopenmp")).stdout
    mnemonics = dict(re.findall(r"(?m)^ *([0-9a-f]+):\t[^\t]*\t(\w+)", disassembly))
    addresses = browser.texts("#assembly .counted[aria-current] .address")
    assert browser.texts("#assembly .counted[aria-current] .token-keyword") == [
        mnemonics[address] for address in addresses]

    other = browser.find("#assembly .row[data-line]:not([aria-current])")
    browser.centred(other).click()
    assert browser.find("#listing [aria-current]").get_attribute("data-line") == (
        other.get_attribute("data-line"))
