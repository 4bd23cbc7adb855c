"""Linux 5.10, which takes only the probes' build for older kernels."""
import functools
import json

import pytest

from guest.cases import GuestCase
from support import probe_truth as truth
from support.harness import report, workload
from support.probe_truth import ALL_PAGES, BYTES, PAGE, Recording

OLD = GuestCase("old-kernel", truth.SHELL + r"""
echo 24 >/proc/sys/vm/nr_hugepages
record touches "$TOUCHES" orders kinds hugetlb nodes
""" + truth.CALLS_SCRIPT + r"""
numaprof doctor --format json >doctor.json

start idle "$HEAP"
target=$!
numaprof attach -d 0.1 --heap-probes -o heap.nprof $target 2>heap.errors || true
kill $target

echo 1 >/proc/sys/kernel/numa_balancing
record balancer "$TOUCHES" balancer
cat /proc/sys/kernel/tainted >tainted
""", kernels=("5.10",), programs=lambda: {
    name.upper(): workload(f"probes/{name}.c") for name in ("touches", "calls", "heap")})

# docs/ebpf.md lists both as limits of the build for older kernels.
LACKING = (truth.neighbours_are_merged, truth.shared_pages_belong_to_the_first_process)

recording = functools.cache(Recording)


@OLD.on_each_kernel
@pytest.mark.parametrize("check", [check for check in truth.TOUCH_CHECKS if check not in LACKING])
def test_first_touches(guest, check):
    check(recording(guest.folder, "touches"))


@OLD.on_each_kernel
def test_touches_have_their_node_and_size(guest):
    run = recording(guest.folder, "touches")
    for node in range(3):
        assert run.touched_pages(f"node_{node}", node=node) == ALL_PAGES
    assert run.touched_pages("transparent", page_shift=21) == ALL_PAGES
    assert run.touched_pages("hugetlb", page_shift=21, node=1) == ALL_PAGES


@OLD.on_each_kernel
@pytest.mark.parametrize("check", truth.CALL_CHECKS)
def test_calls(guest, check):
    check(recording(guest.folder, "calls"))


@OLD.on_each_kernel
def test_the_balancers_faults_are_migrations_and_no_touches(guest):
    run = recording(guest.folder, "balancer")
    assert run.touched_pages("balanced") == run.touched_pages("balanced", node=0) == ALL_PAGES
    moved = sum(move["pages"] for move in run.all("migration", by_balancer=True))
    assert moved >= run.facts["moved_by_balancer"]["bytes"] // PAGE > 0
    rows = report(guest.folder / "balancer.nprof", "--by-first-touch")["rows"]
    assert [row["file"].rsplit("/", 1)[-1] for row in rows
            if row["first_touch_bytes"] >= BYTES] == ["touches.c"]


@OLD.on_each_kernel
def test_doctor_finds_ebpf(guest):
    rows = {row["check"]: row for row in json.loads(guest.text("doctor.json"))["rows"]}
    assert rows["ebpf"]["status"] == rows["timer"]["status"] == "ok"


@OLD.on_each_kernel
def test_heap_probes_are_refused_with_the_reason(guest):
    assert "the eBPF of Linux 6.1" in guest.text("heap.errors")


@OLD.on_each_kernel
def test_the_kernel_raised_no_warning(guest):
    assert not int(guest.text("tainted")) & 1 << 9
