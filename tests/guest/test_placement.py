"""Samples are placed on the node where their page was, on kernels with several nodes."""
import statistics

import pytest

from guest.cases import GuestCase
from guest.placement_cases import ATTACH, BALANCER, FORKED, SECCOMP
from support.harness import dump, report, row_at, workload

MIB = 1 << 20
PLACES = ("local", "remote", "hbm_local", "hbm_remote", "expander", "unplaced")

TIERS = GuestCase(
    "placement-tiers", 'numaprof record -o tiers.nprof -- "$TIERS" >tiers.times',
    programs=lambda: {"TIERS": workload("placement/tiers.c", "-lnuma")})

OPENMP = GuestCase("placement-openmp", """
export OMP_NUM_THREADS=2 OMP_PROC_BIND=true OMP_PLACES='{0},{2}'
for form in serial parallel; do
  numaprof record -o $form.nprof -- "$OPENMP" $form >$form.times
done
""", programs=lambda: {"OPENMP": workload("placement/openmp.c", "-fopenmp")})


def records(profile, kind):
    return [record for record in dump(profile) if record["record"] == kind]


def times_ns(profile):
    """Those that its workload printed."""
    return [int(word) for word in profile.with_suffix(".times").read_text().split()]


def steady_report(profile, view):
    """Leaves out the initialisation."""
    (run,) = records(profile, "run")
    return report(profile, view, f"--time={(times_ns(profile)[0] - run['start_ns']) / 1e9:.6f}:")


def share(row, *places):
    assert row["samples"] >= 50, row
    assert sum(row[place] for place in PLACES) == row["samples"]
    return sum(row[place] for place in places) / row["samples"]


def readings(profile):
    """The samples of the workloads' reading loop, which is their hottest load."""
    loads = [sample for sample in records(profile, "sample") if sample["operation"] == 1]
    hottest = statistics.mode(sample["ip"] for sample in loads)
    return [sample for sample in loads if sample["ip"] == hottest]


def share_on(node, samples):
    assert len(samples) >= 50
    return sum(sample["node"] == node for sample in samples) / len(samples)


@TIERS.on_each_kernel
def test_topology(guest):
    (machine,) = records(guest.folder / "tiers.nprof", "machine")
    assert [(node["id"], node["kind"], node["local_cpus"], node["socket"], node["distances"])
            for node in machine["topology"]["nodes"]] == [(0, "dram", [0, 1], 0, [10, 21, 13]),
                                                          (1, "dram", [2, 3], 1, [21, 10, 23]),
                                                          (2, "hbm", [0, 1], 0, [13, 23, 10])]
    assert [cpu["node"] for cpu in machine["topology"]["cpus"]] == [0, 0, 1, 1]


@TIERS.on_each_kernel
@pytest.mark.parametrize("array, place",
                         [("local", "local"), ("remote", "remote"), ("hbm", "hbm_local")])
def test_each_array_is_in_its_place(guest, array, place):
    result = steady_report(guest.folder / "tiers.nprof", "--by-alloc-site")
    # libnuma's own small blocks are a second row at the line that calls it.
    result["rows"] = [row for row in result["rows"] if row["bytes"] == 8 * MIB]
    assert share(row_at(result, "placement/tiers.c", array), place) >= 0.98


@TIERS.on_each_kernel
def test_the_access_is_at_its_line(guest):
    result = steady_report(guest.folder / "tiers.nprof", "--by-access-site")
    row = row_at(result, "placement/steady.h", "read")
    assert row["loads"] >= 0.98 * sum(each["loads"] for each in result["rows"])


@TIERS.on_each_kernel
def test_a_moved_page_counts_where_it_was(guest):
    profile = guest.folder / "tiers.nprof"
    _, moved_ns = times_ns(profile)
    samples = readings(profile)
    after = [sample for sample in samples if sample["time_ns"] > moved_ns]
    addresses = [sample["address"] for sample in after]
    before = [sample for sample in samples if sample["time_ns"] < moved_ns
              and min(addresses) <= sample["address"] <= max(addresses)]
    assert share_on(0, before) >= 0.98
    assert share_on(1, after) >= 0.98
    row = row_at(report(profile, "--by-alloc-site"), "placement/tiers.c", "moving")
    assert row["remote"] == pytest.approx(len(after), rel=0.02)
    assert row["local"] >= 0.98 * len(before)


@OPENMP.on_each_kernel
@pytest.mark.parametrize("form, least, most", [("serial", 0.35, 0.65), ("parallel", 0, 0.05)])
def test_openmp_initialisation(guest, form, least, most):
    profile = guest.folder / f"{form}.nprof"
    row = row_at(steady_report(profile, "--by-alloc-site"), "placement/openmp.c", "values")
    assert least <= share(row, "remote") <= most
    assert share(row, "local", "remote") >= 0.98
    touched = row_at(report(profile, "--by-first-touch"), "placement/openmp.c", form)
    assert touched["first_touch_bytes"] == pytest.approx(32 * MIB, rel=0.02)


@BALANCER.on_each_kernel
@pytest.mark.parametrize("array", ["small-pages", "huge-pages"])
def test_the_balancer_hides_no_page_and_adds_no_touch(guest, array):
    result = report(guest.folder / "balanced.nprof", "--by-alloc-site")
    row = row_at(result, "placement/balanced.c", array)
    assert share(row, "unplaced") < 0.02
    assert row["first_touch_bytes"] == pytest.approx(16 * MIB, rel=0.02)


@BALANCER.on_each_kernel
def test_a_balanced_page_counts_where_it_was(guest):
    began_ns, ended_ns = times_ns(guest.folder / "balanced.nprof")
    samples = readings(guest.folder / "balanced.nprof")
    assert share_on(0, [sample for sample in samples if sample["time_ns"] < began_ns]) >= 0.98
    assert share_on(1, [sample for sample in samples if sample["time_ns"] > ended_ns]) >= 0.98
    assert share_on(None, samples) < 0.02


@FORKED.on_each_kernel
def test_a_shared_segment_is_one_row(guest):
    result = report(guest.folder / "forked.nprof", "--by-alloc-site")
    row = row_at(result, "placement/forked.c", "segment")
    assert (row["allocations"], row["bytes"]) == (1, 8 * MIB)
    assert row["first_touch_bytes"] == 8 * MIB
    result = steady_report(guest.folder / "forked.nprof", "--by-alloc-site")
    row = row_at(result, "placement/forked.c", "segment")
    assert row["samples"] >= 0.9 * result["summary"]["addressed"]
    assert 0.3 <= share(row, "remote") <= 0.7
    assert share(row, "local", "remote") >= 0.98


def settled(guest):
    return map(int, guest.text("ready").split())


def resident(profile, start):
    """The node of each page of an 8 MiB area, or None."""
    nodes = [None] * (8 * MIB // 4096)
    for run in records(profile, "page_run"):
        if start <= run["address"] < start + 8 * MIB:
            first, count = (run["address"] - start) // 4096, run["bytes"] // 4096
            nodes[first:first + count] = [run["node"]] * count
    return nodes


@ATTACH.on_each_kernel
def test_attach_starts_with_a_snapshot(guest):
    pid, tid, halves, bound = settled(guest)
    profile = guest.folder / "attach.nprof"
    assert {(each["tid"], *each["cpus"]) for each in records(profile, "affinity")} == {
        (pid, 0), (tid, 2)}
    assert {(each["tid"], each["address"], each["bytes"], each["mode"], *each["nodes"])
            for each in records(profile, "policy")} == {
        (pid, 0, 0, "default"), (tid, 0, 0, "interleave", 0, 1), (pid, bound, 8 * MIB, "bind", 2)}
    assert resident(profile, halves) == [0] * 1024 + [1] * 1024
    assert resident(profile, bound) == [2] * 512 + [None] * 1536
    usage = records(profile, "node_usage")[0]
    assert dict(zip(usage["nodes"], usage["bytes"]))[2] == 2 * MIB


def assert_halves_are_placed(guest, name):
    _, _, halves, _ = settled(guest)
    samples = readings(guest.folder / name)
    assert len(samples) >= 20
    assert all(sample["node"] == (sample["address"] - halves) // (4 * MIB) for sample in samples)
    row = report(guest.folder / name, "--by-alloc-site")["rows"][0]
    assert row["kind"] == "before-attach"
    assert row["remote"] == sum(sample["node"] for sample in samples)


@ATTACH.on_each_kernel
def test_attach_places_older_memory(guest):
    assert_halves_are_placed(guest, "attach.nprof")


@SECCOMP.on_each_kernel
def test_pagemap_stands_in_for_move_pages(guest):
    assert_halves_are_placed(guest, "frames.nprof")


@SECCOMP.on_each_kernel
def test_no_node_is_invented_under_seccomp(guest):
    profile = guest.folder / "blind.nprof"
    result = report(profile, "--by-alloc-site")
    row = result["rows"][0]
    assert row["unplaced"] == row["samples"] >= 20
    (note,) = [note for note in records(profile, "note") if note["code"] == "move-pages-refused"]
    assert "seccomp" in note["text"]
