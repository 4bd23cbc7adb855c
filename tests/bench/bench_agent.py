"""What the agent costs in time and memory, beside heaptrack and DHAT, and how much it names."""
import tempfile
from functools import partial
from pathlib import Path

from support import harness
from bench.measure import Figure, alternate, median_figure, ratios, wall_seconds
from support.raw_profile import named_share
from support.real_programs import COMMANDS, PROGRAMS

NODE_BYTES = 56
NODE_CHUNK_BYTES = 64  # with the C library's header


def loop_figure(prefix, *arguments):
    output = harness.run(*prefix, harness.workload("agent/malloc_loop.c"), *arguments,
                         timeout=900).stdout
    (figure,) = [line for line in output.splitlines() if line.replace(".", "").isdigit()]
    return float(figure)


def peers(folder):
    return {"heaptrack": ["heaptrack", "-o", folder / "heaptrack"],
            "DHAT": ["valgrind", "-q", "--tool=dhat", f"--dhat-out-file={folder}/dhat"]}


def allocation_figures(folder, record, quick):
    rounds, scale = (1, 1) if quick else (7, 50)
    heaptrack = peers(folder)["heaptrack"]

    def compare(mode, size, count):
        return alternate(rounds, alone=lambda: loop_figure([], mode, size, count),
                         agent=lambda: loop_figure(record, mode, size, count),
                         heaptrack=lambda: loop_figure(heaptrack, mode, size, count // 20))

    small = compare("loop", NODE_BYTES, 1_000_000 * scale)
    yield median_figure("small malloc and free, under record", ratios(small, "agent", "alone"), "x",
                        at_most=1.4)
    yield median_figure("small malloc and free, under heaptrack",
                        ratios(small, "heaptrack", "alone"), "x")

    large = compare("paced", 16384, 80_000 * (1 if quick else 5))
    added = {form: [ns - base for ns, base in zip(large[form], large["alone"])] for form in large}
    yield median_figure("added to a large block, under record", added["agent"], "ns", at_most=250)
    yield median_figure("added to a large block, under heaptrack", added["heaptrack"], "ns")


def memory_figures(record, quick):
    def extra_kib(count):
        return (loop_figure(record, "heap", NODE_BYTES, count)
                - loop_figure([], "heap", NODE_BYTES, count))

    count = 1_000_000 if quick else 16_000_000
    fixed = extra_kib(1)
    yield Figure("agent's memory, of the small-block heap",
                 100 * (extra_kib(count) - fixed) * 1024 / (count * NODE_CHUNK_BYTES), "%",
                 at_most=15)
    yield Figure("agent's memory, in a small program", fixed / 1024, "MB")


def named_figure(name, sites):
    shares = [(row["name"], 100 * row["samples"] / sites["summary"]["addressed"])
              for row in sites["rows"] if row["kind"] == "unknown"]
    return Figure(f"{name}, named share of addressed samples", 100 * named_share(sites), "%",
                  at_least=95,
                  remark=", ".join(f"{row} {share:.0f}%" for row, share in shares if share >= 1))


def program_figures(folder, record, path, quick):
    for name, work in PROGRAMS.items():
        work(folder, record, 1 if quick else 8)
        yield named_figure(name, harness.report(path, "--by-alloc-site"))


def peer_figures(folder, record, quick):
    """Whole runs, with each tool's start and end."""
    command = COMMANDS["sqlite3"](folder, 1 if quick else 3)
    prefixes = {"alone": [], "record": record, **peers(folder)}
    seconds = alternate(1 if quick else 3, **{form: partial(wall_seconds, *prefix, *command)
                                              for form, prefix in prefixes.items()})
    for form in list(prefixes)[1:]:
        yield median_figure(f"a whole short run of sqlite3, under {form}",
                            ratios(seconds, form, "alone"), "x")


def run(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "run.nprof"
        record = [harness.NUMAPROF, "record", "-q", "-o", path, "--"]
        return [*allocation_figures(folder, record, quick), *memory_figures(record, quick),
                *program_figures(folder, record, path, quick), *peer_figures(folder, record, quick)]
