"""Profiles the self-timing kernels of tests/workloads/timer, leaving their set-up out."""
import re
from dataclasses import dataclass

from support.harness import WORKLOADS, dump, numaprof, report, workload

SOURCE = "timer/kernels.c"


@dataclass(frozen=True)
class Profile:
    seconds: dict  # each kernel's CPU time, by its own clock
    rounds: dict  # how often it ran in that time
    summary: dict
    costs: dict  # by the marker of the allocating line; None for all other memory

    def cost_of(self, kernel):
        return sum(cost for marker, cost in self.costs.items()
                   if marker and marker.startswith(kernel + "-"))

    def sample_share(self, marker):
        """Of all samples, those without an address included."""
        addressed = self.summary["addressed"] / self.summary["samples"]
        return addressed * self.costs[marker] / sum(self.costs.values())


def program():
    """Identical functions are kept apart, so that each array has an allocating line of its own."""
    return workload(SOURCE, "-fvect-cost-model=dynamic", "-fno-ipa-icf")


def marker_of(row):
    if not (row["file"] or "").endswith(SOURCE):
        return None
    found = re.search(r"@([\w-]+)", (WORKLOADS / SOURCE).read_text().splitlines()[row["line"] - 1])
    return found and found[1]


def profile(path, mebibytes, **milliseconds):
    """Runs the kernels one after the other, each for its time."""
    output = numaprof("record", "--sampler", "timer", "-o", path, "--", program(), mebibytes,
                      *(f"{name}={time}" for name, time in milliseconds.items())).stdout
    lines = [line.split() for line in output.splitlines()]
    (start_ns,) = [record["start_ns"] for record in dump(path) if record["record"] == "run"]
    began, ended = (f"{float(time) - start_ns / 1e9:.6f}" for time in (lines[0][3], lines[-1][4]))
    result = report(path, "--by-alloc-site", f"--time={began}:{ended}")
    costs = {}
    for row in result["rows"]:
        costs[marker_of(row)] = costs.get(marker_of(row), 0) + row["cost"]
    return Profile({line[0]: float(line[1]) for line in lines},
                   {line[0]: int(line[2]) for line in lines}, result["summary"], costs)
