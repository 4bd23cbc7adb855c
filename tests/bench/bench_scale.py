"""A large server and a long day: the daemon on 384 CPUs, a day's profile, and top under churn."""
import json
import os
import pty
import select
import subprocess
import tempfile
import time
from pathlib import Path

from bench.measure import Figure, median_figure, wall_seconds
from support.harness import BUILD, NUMAPROF, ROOT, run as run_command, workload


def built(name):
    run_command("ninja", "-C", BUILD / "release", f"tests/bench/{name}", timeout=900)
    return BUILD / "release/tests/bench" / name


def large_server(quick):
    figures = []
    for machine in ("sapphire-rapids", "zen4-on-6.12"):
        # Through time, since a direct child would inherit this process's peak memory.
        command = ["/usr/bin/time", built("large_server"), machine, 2 if quick else 20]
        runs = [json.loads(run_command(*command, cwd=ROOT).stdout) for _ in range(3)]
        figures += [
            median_figure(f"daemon on 384 CPUs, {machine}",
                          [one["samples"] / one["seconds"] / 1e6 for one in runs],
                          "million samples/s", at_least=2, remark="on one core"),
            median_figure("its peak memory, with the rings",
                          [one["peak_kib"] * 1024 / 1e6 for one in runs], "MB", at_most=200)]
    return figures


def long_day(quick):
    seconds, budget = (60, 10**7) if quick else (86400, 10**9)
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "day.nprof")
        largest = run_command(built("long_recording"), profile, seconds, budget, timeout=7200)
        return [Figure("a day on 256 threads: the largest that the profile was",
                       int(largest.stdout) / 1e6, "MB", at_most=budget / 1e6),
                Figure("its report", wall_seconds(NUMAPROF, "report", profile), "s", at_most=60)]


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def watch_screen(screen, target, line):
    """Keeps top's terminal empty until the target has run that many threads."""
    target.stdin.write(line)
    while target.stdout not in (ready := select.select([screen, target.stdout], [], [])[0]):
        os.read(ready[0], 65536)
    target.stdout.readline()


def top_under_churn(quick):
    tenth = 2000 if quick else 100000
    screen, terminal = pty.openpty()
    with subprocess.Popen([workload("scale/churn.c"), "threads"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as target:
        target.stdout.readline()
        with subprocess.Popen([NUMAPROF, "top", str(target.pid)], stdin=terminal, stdout=terminal,
                              env={**os.environ, "TERM": "xterm"}) as top:
            time.sleep(2)
            sizes = []
            for _ in range(10):
                watch_screen(screen, target, b"%d\n" % tenth)
                sizes.append(resident_mb(top.pid))
            top.terminate()
    return [Figure(f"top after {10 * tenth:,} short threads, over top after {3 * tenth:,}",
                   sizes[-1] / sizes[2], "x", at_most=1.1, remark=f"{sizes[-1]:.0f} MB")]


def run(quick: bool) -> list[Figure]:
    return large_server(quick) + top_under_churn(quick) + long_day(quick)
