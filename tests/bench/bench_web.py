"""The saved page of a large profile: its size, and how soon a browser can use it."""
import tempfile
import time
from pathlib import Path

from bench.measure import Figure, median_figure
from support.harness import NUMAPROF, run as run_command
from support.made_up import made_up
from support.web_harness import Browser
from support.web_program import write_source

VIEWS = {"the allocation table": "/allocations", "the costliest site": "/allocations?site=0",
         "the source": "/source?panes=both", "the threads": "/threads",
         "a first time range": "/overview?from=2&to=6"}


def seconds_until_painted(browser, action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    browser.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    return time.perf_counter() - start


def browse(url, rounds):
    browser = Browser()
    times = {name: [] for name in ["the overview, from opening the file", *VIEWS]}
    try:
        for _ in range(rounds):
            steps = [(browser.open, url), *((browser.go, view) for view in VIEWS.values())]
            for name, step in zip(times, steps):
                times[name].append(seconds_until_painted(browser, *step))
        assert browser.complaints() == []
    finally:
        browser.driver.quit()
    return [median_figure(f"web: {name}", values, "s", at_most=2) for name, values in times.items()]


def run(quick: bool) -> list[Figure]:
    shape = ({"samples": 50_000, "threads": 16, "sites": 100} if quick
             else {"samples": 10_000_000, "threads": 256, "sites": 5000})
    remark = ", ".join(f"{value:,} {name}" for name, value in shape.items()) + ", 8 nodes, made up"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = " ".join(f"{name}={value}" for name, value in shape.items())
        profile = made_up(folder / "large.nprof",
                          f"machine sockets=2 nodes=4 cpus=32\nsampler kind=pebs\nbulk {words}")
        text = write_source(folder).read_text()
        for site in range(shape["sites"]):
            (folder / f"site_{site}.c").write_text(text)
        url = (folder / "page.html").as_uri()
        seconds, kib = run_command(
            "/usr/bin/time", "-f", "%e %M", NUMAPROF, "report", profile, "--source-map",
            f"/src={folder}", "--html", folder / "page.html", timeout=900).stderr.split()[-2:]
        return [Figure("web: writing the page", float(seconds), "s", at_most=8, remark=remark),
                Figure("web: memory for that", int(kib) * 1024 / 1e6, "MB", at_most=600),
                Figure("web: size of the page", (folder / "page.html").stat().st_size / 1e6, "MB",
                       at_most=20, remark=remark),
                *browse(url, 1 if quick else 5)]
