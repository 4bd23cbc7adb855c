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


def measure(name: str, mib: int, step: int, rounds: int, **target: float) -> list[Figure]:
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
    return [median_figure(label, ratios(seconds, "recorded", "plain"), "x", **target),
            Figure(f"{label}: pages not recorded", max(missing), "pages", at_most=0)]


def run(quick: bool) -> list[Figure]:
    mib = 64 if quick else 4096
    while mib > available_mib() * 0.8:
        mib //= 2
    rounds = 1 if quick else 7
    return [*measure("in order", mib, 1, rounds, at_most=1.5),
            *measure("scattered", mib // 4, SCATTERED, rounds)]
