"""The speed and memory of `numaprof report`, on made-up profiles and beside `perf report`."""
import shutil
import tempfile
import time
from pathlib import Path

from support import harness
from support import timed_kernels
from bench.measure import Figure, alternate, median_figure
from support.harness import NUMAPROF, report, workload
from support.made_up import made_up

MACHINE = "machine sockets=2 nodes=4 cpus=32"


def cost(*command):
    """Wall seconds and peak megabytes. A direct child would inherit this process's peak."""
    start = time.perf_counter()
    result = harness.run("/usr/bin/time", "-f", "%M", *command, timeout=900)
    return time.perf_counter() - start, int(result.stderr.split()[-1]) * 1024 / 1e6


def reporting(*files):
    return lambda: cost(NUMAPROF, "report", *files, "--by-alloc-site")


def bulk(path, samples, blocks, threads=256, sites=5000):
    return made_up(path, f"{MACHINE}\nbulk samples={samples} blocks={blocks} threads={threads} "
                         f"sites={sites}")


def scale(folder, samples, rounds):
    """Samples fall at random on all blocks, which is the worst case for the caches."""
    blocks = samples // 10
    base = bulk(folder / "base.nprof", samples, blocks)
    tenfold = bulk(folder / "tenfold.nprof", 10 * samples, blocks)
    few = bulk(folder / "few.nprof", samples, 1000, threads=64, sites=50)
    plain = bulk(folder / "plain.nprof", samples, blocks, threads=64, sites=50)
    runs = alternate(rounds, base=reporting(base), plain=reporting(plain), few=reporting(few))
    seconds, megabytes = min(runs["base"])
    tenfold_seconds, tenfold_megabytes = reporting(tenfold)()
    shape = f"{blocks:,} blocks, 5,000 sites, 256 threads"

    def speed(form, label):
        return median_figure(f"report of {samples:,} samples: {label}",
                             [samples / 1e6 / s for s, _ in runs[form]], "M samples/s", at_least=5)

    return [
        speed("few", "1,000 blocks, 50 sites, 64 threads"),
        speed("plain", f"{blocks:,} blocks, 50 sites, 64 threads"),
        speed("base", shape),
        Figure("size of that profile", base.stat().st_size / samples, "bytes a sample", at_most=16),
        Figure("report's memory", megabytes, "MB", at_most=500, remark=shape),
        Figure("time for ten times the samples", tenfold_seconds / seconds, "x", at_most=11),
        Figure("memory for ten times the samples", tenfold_megabytes, "MB", at_most=500),
    ]


def merge(folder, ranks, rounds):
    rank = bulk(folder / "rank.nprof", 10000, 400, threads=4, sites=100)
    runs = alternate(rounds, tenth=reporting(*[rank] * (ranks // 10)),
                     whole=reporting(*[rank] * ranks))
    return [
        median_figure(f"merge of {ranks} ranks over {ranks // 10}",
                      [a[0] / b[0] for a, b in zip(runs["whole"], runs["tenth"])], "x", at_most=11),
        median_figure(f"merge of {ranks} ranks", [s for s, _ in runs["whole"]], "s"),
    ]


def beside_perf(folder, samples, rounds):
    """perf's samples are page faults, the one event with data addresses that any machine has."""
    if not shutil.which("perf"):
        return []
    capture = folder / "perf.data"
    harness.run("perf", "record", "-q", "-e", "page-faults:u", "-c", "1", "-d", "--sample-cpu",
                "-m", "4096", "-o", capture, "--", workload("made_up/faults.c"), samples,
                timeout=900)
    taken = int(harness.run("perf", "report", "-i", capture, "--stats").stdout
                .split("SAMPLE events:")[1].split()[0])
    shapes = {"one block": bulk(folder / "one.nprof", taken, 1, threads=1, sites=1),
              f"{taken // 10:,} blocks": bulk(folder / "many.nprof", taken, taken // 10,
                                              threads=64, sites=50)}
    runs = alternate(rounds, **{name: reporting(path) for name, path in shapes.items()},
                     perf=lambda: cost("perf", "report", "-i", capture, "--stdio", "--mem-mode",
                                       "--sort", "dso_daddr,symbol"))
    return [median_figure(f"report's speed on {name}, over perf report's on one",
                          [a[0] / b[0] for a, b in zip(runs["perf"], runs[name])], "x",
                          at_least=3, remark=f"{taken:,} samples") for name in shapes]


def recorded_size(folder, quick):
    """Random addresses compress worst. Symbols and all else in the file count too."""
    path = folder / "gather.nprof"
    harness.numaprof("record", "-q", "-F", 10000, "-o", path, "--", timed_kernels.program(), 256,
                     f"gather={200 if quick else 10000}")
    samples = report(path, "--matrix")["summary"]["samples"]
    return Figure("size of a recorded random gather", path.stat().st_size / samples,
                  "bytes a sample", at_most=16, remark=f"{samples:,} samples")


def run(quick):
    samples, ranks, rounds = (20_000, 20, 1) if quick else (10_000_000, 1000, 3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*scale(folder, samples, rounds), *merge(folder, ranks, rounds),
                *beside_perf(folder, samples, rounds), recorded_size(folder, quick)]
