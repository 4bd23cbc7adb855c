"""What the eBPF probes add to first-touching 4 KiB pages, and whether they lose any."""
import tempfile
from pathlib import Path

from bench.measure import Figure, alternate, median_figure, ratios
from support.harness import NUMAPROF, dump, run as run_command, workload

SCATTERED = 7919  # a prime step, so that no two touches merge


def available_mib() -> int:
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return int(fields["MemAvailable"].split()[0]) >> 10


def missing_pages(profile: Path, mib: int) -> int:
    records = dump(profile)
    (array,) = [record for record in records
                if record["record"] == "block" and record["bytes"] == mib << 20
                and not record["flags"]]
    touched = sum(record["bytes"] for record in records if record["record"] == "touch"
                  and 0 <= record["address"] - array["address"] < array["bytes"])
    return abs(array["bytes"] - touched) // 4096


def measure(name: str, mib: int, step: int, rounds: int) -> list[Figure]:
    command = [workload("probes/fill.c"), mib, step]
    missing = []
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "fill.nprof")

        def recorded() -> float:
            result = run_command(NUMAPROF, "record", "-q", "-o", profile, "--", *command,
                                 env={"NUMAPROF_SOCKET": "private"})
            missing.append(missing_pages(profile, mib))
            profile.unlink()
            return float(result.stdout)

        seconds = alternate(rounds, plain=lambda: float(run_command(*command).stdout),
                            recorded=recorded)
    label = f"first-touching {mib} MiB {name}"
    return [median_figure(label, ratios(seconds, "recorded", "plain"), "x"),
            Figure(f"{label}: pages not recorded", max(missing), "pages",
                   at_most=mib * 256 // 50)]


def storm(seconds: float, rounds: int) -> list[Figure]:
    """On memory that the machine has just used, whose faults are the cheapest."""
    with tempfile.TemporaryDirectory() as folder:
        def fault_ns(*prefix) -> float:
            return float(run_command(*prefix, workload("probes/storm.c"), seconds).stdout)

        record = [NUMAPROF, "record", "-q", "-o", Path(folder, "storm.nprof")]
        times = alternate(rounds, plain=fault_ns, estimated=lambda: fault_ns(*record, "--"),
                          exact=lambda: fault_ns(*record, "--exact-first-touches", "--"))
    return [median_figure("a page fault in a storm", ratios(times, "estimated", "plain"), "x",
                          at_most=1.1),
            median_figure("the same, kept exact", ratios(times, "exact", "plain"), "x")]


def run(quick: bool) -> list[Figure]:
    mib = 64 if quick else 2048
    while mib > available_mib() * 0.8:
        mib //= 2
    rounds = 1 if quick else 5
    return [*storm(0.2 if quick else 1.5, rounds), *measure("in order", mib, 1, rounds),
            *measure("scattered", mib // 4, SCATTERED, rounds)]
