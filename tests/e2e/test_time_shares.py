"""Where the CPU time went, on programs that clock their own parts."""
import shutil

import pytest

from support.harness import NUMAPROF, needs_root, numaprof, report, row_at, run, workload
from support.made_up_pmu import faults_as_pmu, write_units

SOURCE = "verdict/mixture.c"
TOLERANCE = 0.1
# A loop that hits the cache spends its time on loads and on the arithmetic between them alike.
NATURE = {"stream": "memory", "triad": "memory", "gather": "memory", "corner": "processor",
          "tiles": "processor", "arithmetic": "processor", "refault": "page_faults",
          "system-calls": "other_kernel", "imbalance": "waiting", "spin": "waiting"}
ENVIRONMENT = {"OMP_WAIT_POLICY": "active"}


def mixture():
    return workload(SOURCE, "-fopenmp", "-Wno-missing-field-initializers")


def clocked(output):
    """The program's own shares, and the time from which they count."""
    seconds = {name: float(value) for name, value in map(str.split, output.splitlines())}
    prepared, work = seconds.pop("prepared"), seconds.pop("imbalance-work")
    spent = dict.fromkeys(NATURE.values(), 0)
    for kernel, value in seconds.items():
        spent[NATURE[kernel]] += value
    spent["waiting"] -= work
    spent["processor"] += work
    return {use: value / sum(spent.values()) for use, value in spent.items()}, prepared


def check_shares(profile, output):
    truth, prepared = clocked(output)
    summary = report(profile, "--time", f"{prepared + 0.1:.3f}-")["summary"]
    time = dict(summary["time"])
    assert sum(time.values()) == pytest.approx(1)
    time["processor"] = time.pop("cache") + time.pop("compute")
    print({use: (round(time[use], 2), round(truth[use], 2)) for use in truth})
    assert time == pytest.approx(truth, abs=TOLERANCE)
    return summary


@pytest.mark.parametrize("kernels, bound", [
    ("stream", "memory"), ("gather", "memory"), ("corner", "compute"), ("tiles", "compute"),
    ("arithmetic", "compute"), ("refault", "page-faults"), ("system-calls", "unknown"),
    ("imbalance spin", "waiting"), ("triad gather corner", "memory"),
    ("stream refault arithmetic corner spin", "compute"),
])
def test_shares_agree_with_the_programs_own_clocks(kernels, bound, tmp_path):
    profile, words = tmp_path / "app.nprof", kernels.split()
    result = numaprof("record", "-o", profile, "--", mixture(), 0.6 + 0.4 * len(words), *words,
                      env=ENVIRONMENT)
    assert check_shares(profile, result.stdout)["bound"] == bound


@needs_root
def test_an_ordinary_user_sees_the_kernels_time_too(public_dir):
    profile = public_dir / "app.nprof"
    result = run(public_dir / "prefix/bin/numaprof", "record", "-o", profile, "--",
                 shutil.copy(mixture(), public_dir), 1.5, "refault", "arithmetic", "stream",
                 user=65534, group=65534, extra_groups=[], cwd=public_dir)
    check_shares(profile, result.stdout)
    assert "\\x0a" not in numaprof("report", profile).stdout, "the note on eBPF quotes an error"


@needs_root
def test_a_timer_beside_the_hardware_tells_the_shares_and_counts_in_no_row(tmp_path):
    if run("unshare", "--mount", "true", check=False).returncode:
        pytest.skip("needs a mount namespace")
    profile, units = tmp_path / "app.nprof", write_units(tmp_path / "units", "sapphire-rapids")
    result = run("unshare", "--mount", "sh", "-ec",
                 'mount --bind "$0" /sys/bus/event_source/devices; exec "$@"', units,
                 "env", f"LD_PRELOAD={faults_as_pmu()}", NUMAPROF, "record", "--sampler", "pebs",
                 "-o", profile, "--", mixture(), 2, "gather", "arithmetic")
    summary = check_shares(profile, result.stdout)
    # The made-up hardware samples page faults, which have addresses. Arithmetic has none.
    assert summary["sampler"] == "pebs"
    assert summary["samples"] - summary["addressed"] < 10


def test_a_hot_corner_of_a_large_array_is_no_remote_cost(tmp_path):
    profile = tmp_path / "app.nprof"
    result = numaprof("record", "-o", profile, "--", mixture(), 1, "corner")
    window = ["--time", f"{clocked(result.stdout)[1] + 0.1:.3f}-"]
    row = row_at(report(profile, "--by-alloc-site", *window), SOURCE, "second")
    assert row["cached_cost"] > 0.95 * row["cost"]
    assert row["cached_cost"] + row["memory_cost"] + row["waiting_cost"] == row["cost"]
