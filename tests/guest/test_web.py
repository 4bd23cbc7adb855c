"""The web view in Chromium, on a profile of a real program on two nodes."""
import contextlib
import re

import pytest

from guest.cases import GuestCase
from guest.placement_cases import BALANCER, SECCOMP
from support.harness import line_of, report, row_at, run, workload
from support.page_figures import check_every_page
from support.web_harness import browser_fixture, chromium_fixture, save_page, serving  # noqa: F401

SOURCE = "web/solver.c"

SOLVER = GuestCase("web", """
export OMP_PROC_BIND=spread OMP_PLACES=cores OMP_WAIT_POLICY=passive
cd "$(dirname "$APP")"
numaprof record -o "$OLDPWD/solver.nprof" -- ./solver
""", programs=lambda: {"APP": workload(SOURCE, "-fopenmp")}, kernels=("6.12",))


# The last rank's memory is bound to the other node.
JOB = GuestCase("web-job", r"""
export OMP_NUM_THREADS=1
export NUMAPROF_SOCKET=/run/web-job.sock
numaprofd --socket $NUMAPROF_SOCKET &
until [ -S $NUMAPROF_SOCKET ]; do sleep 0.05; done
for rank in 0 1 2 3; do
  OMPI_COMM_WORLD_RANK=$rank numaprof record -o $rank.nprof -- \
    numactl --physcpubind=$rank --membind=$((rank == 2)) "$APP" 8
done
""", programs=lambda: {"APP": workload("placing/serial.c", "-fopenmp")}, kernels=("6.12",))


@pytest.fixture(params=["saved", "served"])
def url(request, guest, tmp_path):
    profile = guest.folder / "solver.nprof"
    with contextlib.ExitStack() as stack:
        if request.param == "saved":
            yield save_page(tmp_path / "page.html", profile)
        else:
            yield stack.enter_context(serving(profile))


def assert_tooltip_agrees(browser, row):
    shown = {name: value for name, value in browser.figures("#tooltip").items() if name in row}
    assert {"samples", "cost", "remote_cost", "remote_memory_share", "local"} <= set(shown)
    assert shown == pytest.approx({name: row[name] for name in shown}, rel=1e-4, abs=1e-4)


@SOLVER.on_each_kernel
def test_from_a_finding_to_its_lines(guest, url, browser):
    profile = guest.folder / "solver.nprof"
    finding = report(profile, "--advice")["rows"][0]
    assert finding["line"] == line_of(SOURCE, "grid")

    def follow_to(marker):
        browser.open(url)
        name = f"solver.c:{line_of(SOURCE, marker)}"
        links = browser.find_all(f".finding[open][data-rule={finding['rule']}] .lines a")
        browser.follow(next(link for link in links if link.text == name))
        assert f"@{marker}" in browser.text("#listing [aria-current]")
        browser.hover("#listing [aria-current] .line-number")

    follow_to("grid")
    assert_tooltip_agrees(browser, row_at(report(profile, "--by-alloc-site"), SOURCE, "grid"))
    follow_to("fill")
    touched = row_at(report(profile, "--by-first-touch"), SOURCE, "fill")["first_touch_bytes"]
    assert browser.figures("#tooltip")["pinned_first_touch_bytes"] == touched
    follow_to("use")
    used = row_at(report(profile, "--by-access-site"), SOURCE, "use")
    assert_tooltip_agrees(browser, used)

    browser.follow("[data-key='panes=both']")
    assert sum(browser.values("#assembly [aria-current] [data-value]")) == pytest.approx(
        used["memory_cost"] / report(profile)["summary"]["total"]["memory_cost"], rel=1e-4)
    disassembly = run("objdump", "-d", "-M", "intel", workload(SOURCE, "-fopenmp")).stdout
    mnemonics = dict(re.findall(r"(?m)^ *([0-9a-f]+):\t[^\t]*\t(\w+)", disassembly))
    addresses = browser.texts("#assembly .counted[aria-current] .address")
    assert browser.texts("#assembly .counted[aria-current] .token-keyword") == [
        mnemonics[address] for address in addresses]

    other = browser.find("#assembly .row[data-line]:not([aria-current])")
    browser.centred(other).click()
    assert browser.find("#listing [aria-current]").get_attribute("data-line") == (
        other.get_attribute("data-line"))


@BALANCER.on_each_kernel
def test_the_figures_of_a_run_under_the_balancer(guest, browser, tmp_path):
    check_every_page(browser, tmp_path, [guest.folder / "balanced.nprof"])


@SECCOMP.on_each_kernel
def test_the_figures_of_unplaced_sites(guest, browser, tmp_path):
    check_every_page(browser, tmp_path, [guest.folder / "blind.nprof"])
    browser.go("/allocations")
    assert browser.text("#sites td[data-column=remote_share]") == "unknown"


@JOB.on_each_kernel
def test_the_figures_of_a_job_with_an_outlying_rank(guest, browser, tmp_path):
    check_every_page(browser, tmp_path, [guest.folder / f"{rank}.nprof" for rank in range(4)])
    browser.go("/ranks")
    assert "1 of 4 ranks stands out" in browser.text("#spread h1")
    assert browser.text("#ranks td.name").startswith("rank 3")
