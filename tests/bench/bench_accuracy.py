"""The timer sampler's shares by allocation site, against the time that the kernels measure.

Each kernel runs beside a reference on other arrays, for 60% of the time in one run and for 40% in
the next, so that the top site is not always the same. The error is the kernel's share of the cost
less its share of the CPU time.
"""
import tempfile
from pathlib import Path

from support import timed_kernels
from bench.measure import Figure, median_figure

KERNELS = {
    "sum": "a stream of loads",
    "triad": "STREAM triad, vectorised",
    "stencil": "five-point stencil, vectorised",
    "sparse": "sparse matrix times vector",
    "hash": "hash table with linear probing",
    "tree": "binary search tree",
    "memcpy": "memcpy",
    "stores": "a stream of stores",
    "scatter": "random stores",
    "gather": "random gather",
    "lookup": "random gather that overwrites its index",
    "chase": "pointer chase",
    "mixed": "a hot and a cold array in one loop",
}


def compare(path, kernel, mebibytes, milliseconds, part):
    """The error in points, and whether the costlier of the two is right."""
    reference = "gather" if kernel == "chase" else "chase"
    profile = timed_kernels.profile(path, mebibytes, **{kernel: milliseconds * part,
                                                        reference: milliseconds * (1 - part)})
    truth = profile.seconds[kernel] / sum(profile.seconds.values())
    share = profile.cost_of(kernel) / sum(profile.costs.values())
    return (100 * (share - truth),
            (profile.cost_of(kernel) > profile.cost_of(reference)) == (truth > 0.5))


def hot_and_cold(path, mebibytes, milliseconds):
    """The cold array's share in a loop over both, less the share of time that it adds to it."""
    both = timed_kernels.profile(path, mebibytes, mixed=milliseconds)
    alone = timed_kernels.profile(path, mebibytes, hot=milliseconds / 4)
    round_both = both.seconds["mixed"] / both.rounds["mixed"]
    round_alone = alone.seconds["hot"] / alone.rounds["hot"]
    return 100 * (both.costs["mixed-cold"] / both.cost_of("mixed") - (1 - round_alone / round_both))


def error_figure(name, errors):
    worst = max(errors, key=abs)
    return Figure(f"{name}: worst error of its share", abs(worst), "points",
                  (min(errors), max(errors)), at_most=5,
                  remark="too high" if worst > 0 else "too low")


def sample_share(path, kernel, array, mebibytes, milliseconds):
    profile = timed_kernels.profile(path, mebibytes, **{kernel: milliseconds})
    return 100 * profile.sample_share(array)


def run(quick: bool) -> list[Figure]:
    mebibytes, milliseconds, repeats = (8, 200, 1) if quick else (512, 2000, 2)
    figures, tops = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "accuracy.nprof")
        for kernel, name in KERNELS.items():
            results = [compare(path, kernel, mebibytes, milliseconds, part)
                       for part in ((0.6,) if quick else (0.6, 0.4))]
            figures.append(error_figure(name, [error for error, _ in results]))
            tops += [right for _, right in results]
        figures.append(Figure("the right kernel's arrays on top", 100 * sum(tops) / len(tops), "%",
                              at_least=100, remark=f"{len(tops)} runs"))
        figures.append(error_figure("the cold array within that loop", [
            hot_and_cold(path, mebibytes, milliseconds) for _ in range(repeats)]))
        for kernel, array, least in (("gather", "gather-table", 90), ("chase", "chase-links", 80)):
            shares = [sample_share(path, kernel, array, mebibytes, milliseconds / 2)
                      for _ in range(repeats)]
            figures.append(median_figure(f"{KERNELS[kernel]}: samples on the right array", shares,
                                         "%", at_least=least))
    return figures
