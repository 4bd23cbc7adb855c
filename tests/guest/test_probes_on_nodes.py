"""The eBPF probes on each guest kernel, with several nodes, hugetlb and the NUMA balancer."""
import functools

import pytest

from support import probe_truth as truth
from guest.cases import GuestCase
from support.harness import workload
from support.probe_truth import ALL_PAGES, BYTES, PAGE, Recording


def programs():
    return {name.upper(): workload(f"probes/{name}.c") for name in ("touches", "calls", "heap")}


TOUCHES = GuestCase("probes-touches", truth.SHELL + r"""
echo 24 >/proc/sys/vm/nr_hugepages
record touches "$TOUCHES" orders kinds hugetlb nodes
""", programs)

# Also shows that the probes load without CAP_SYS_ADMIN.
BALANCER = GuestCase("probes-balancer", truth.SHELL + r"""
echo 1 >/proc/sys/kernel/numa_balancing
setpriv --bounding-set -sys_admin \
  numaprof record -q -F 50 -o balancer.nprof -- "$TOUCHES" balancer >balancer.facts
""", programs)

MEDIUM = GuestCase("probes-medium", truth.SHELL + r"""
sizes=/sys/kernel/mm/transparent_hugepage/hugepages
echo never >$sizes-2048kB/enabled
echo madvise >$sizes-64kB/enabled
record medium "$TOUCHES" medium || true
echo inherit >$sizes-2048kB/enabled
echo never >$sizes-64kB/enabled
""", programs, kernels=("6.12",))

CALLS = GuestCase("probes-calls", truth.SHELL + truth.CALLS_SCRIPT + truth.HEAP_SCRIPT, programs)

NAMESPACES = GuestCase("probes-namespaces", truth.SHELL + truth.NAMESPACES_SCRIPT, programs,
                       kernels=("6.1",))

recording = functools.cache(Recording)


@TOUCHES.on_each_kernel
@pytest.mark.parametrize("check", truth.TOUCH_CHECKS)
def test_first_touches(guest, check):
    check(recording(guest.folder, "touches"))


@TOUCHES.on_each_kernel
def test_touches_have_their_node_and_thread(guest):
    run = recording(guest.folder, "touches")
    assert run.touched_pages("node_0", node=0, cpu=0) == ALL_PAGES
    assert run.touched_pages("node_1", node=1, cpu=3,
                             tid=run.facts["node_1_thread"]["tid"]) == ALL_PAGES
    assert run.touched_pages("node_2", node=2, cpu=0) == ALL_PAGES
    assert sorted(run.touched_pages("interleaved", node=node) for node in (0, 1)) == [
        ALL_PAGES[::2], ALL_PAGES[1::2]]


@TOUCHES.on_each_kernel
def test_huge_pages(guest):
    run = recording(guest.folder, "touches")
    half = len(ALL_PAGES) // 2
    assert run.touched_pages("transparent", page_shift=21) == ALL_PAGES
    for name, pages in [("hugetlb", ALL_PAGES), ("hugetlb_raced", ALL_PAGES),
                        ("hugetlb_by_child", ALL_PAGES[:half]),
                        ("hugetlb_shared", ALL_PAGES[half:])]:
        assert run.touched_pages(name) == pages, name
        assert run.touched_pages(name, page_shift=21, node=1) == pages, name


@MEDIUM.on_each_kernel
def test_huge_pages_of_64_kib(guest):
    assert recording(guest.folder, "medium").touched_pages("medium", page_shift=16) == ALL_PAGES


@TOUCHES.on_each_kernel
def test_a_move_by_mbind_is_a_migration_and_no_touch(guest):
    run = recording(guest.folder, "touches")
    assert run.touched_pages("moved") == run.touched_pages("moved", node=0) == ALL_PAGES
    assert sum(move["pages"] for move in run.all("migration", by_balancer=False)) == BYTES // PAGE


@BALANCER.on_each_kernel
def test_the_balancers_faults_are_migrations_and_no_touches(guest):
    run = recording(guest.folder, "balancer")
    assert run.touched_pages("balanced") == run.touched_pages("balanced", node=0) == ALL_PAGES
    moved = sum(move["pages"] for move in run.all("migration", by_balancer=True))
    rest_of_process = 500
    assert run.facts["moved_by_balancer"]["bytes"] // PAGE <= moved
    assert moved <= len(ALL_PAGES) + rest_of_process


@CALLS.on_each_kernel
@pytest.mark.parametrize("check", truth.CALL_CHECKS)
def test_calls(guest, check):
    check(recording(guest.folder, "calls"))


@CALLS.on_each_kernel
def test_heap_probes_give_exact_blocks(guest):
    truth.heap_probes_give_exact_blocks(guest.folder)


@NAMESPACES.on_each_kernel
def test_pid_namespaces(guest):
    truth.pids_are_the_daemons(guest.folder)
