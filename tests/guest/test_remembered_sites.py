"""The service names arrays that are older than the attach, rightly and to the right people."""
import functools

import pytest

from support import probe_truth as truth
from guest.cases import GuestCase
from support.harness import report, row_at, workload
from support.probe_truth import BLOCK_REMEMBERED, BYTES, PAGE, Recording, extents

SOURCES = {"C": "probes/early.c", "CPP": "probes/early_vector.cpp",
           "FORTRAN": "probes/early_allocate.f90"}

LATE = GuestCase("remembered-sites", truth.SHELL + r"""
echo 6 >/proc/sys/vm/nr_hugepages
export NUMAPROF_SOCKET=/run/remembered.sock
numaprofd --socket $NUMAPROF_SOCKET &
await test -S $NUMAPROF_SOCKET

open=$(mktemp -d -p /run)
chmod 777 "$open"
cp "$C" "$(command -v numaprof)" "$open"
start root "$open/early"; c=$!
start cpp "$CPP"; cpp=$!
start fortran "$FORTRAN"; fortran=$!
await grep -q child root.facts
rm cpp.facts fortran.facts

briefly="attach -q -F 50 --duration 0.2"
numaprof $briefly --tree -o root.nprof $c & one=$!
numaprof $briefly -o cpp.nprof $cpp & two=$!
numaprof $briefly -o fortran.nprof $fortran & three=$!
setpriv --reuid 1234 --regid 1234 --clear-groups "$open/numaprof" $briefly -o "$open/user.nprof" $c
wait $one
wait $two
wait $three
cp "$open/user.nprof" .
""", lambda: {name: workload(source) for name, source in SOURCES.items()})

recording = functools.cache(Recording)


def blocks(run, marker, **fields):
    return run.blocks_at(SOURCES["C"], marker, flags=BLOCK_REMEMBERED, **fields)


@LATE.on_each_kernel
@pytest.mark.parametrize("language, name", [("C", "user"), ("CPP", "cpp"), ("FORTRAN", "fortran")])
def test_an_older_array_is_named_by_its_line(guest, language, name):
    result = report(guest.folder / f"{name}.nprof", "--by-alloc-site")
    row = row_at(result, SOURCES[language], "array")
    assert row["allocations"] == 1 and BYTES <= row["bytes"] <= BYTES + PAGE


@LATE.on_each_kernel
def test_each_kind_of_mapping_has_its_exact_bounds(guest):
    run = recording(guest.folder, "root")
    for name in ("heir", "shared", "segment", "fixed", "trimmed", "grown", "hugetlb", "extended"):
        assert extents(blocks(run, name, pid=run.facts[name]["pid"])) == [run.extent(name)], name


@LATE.on_each_kernel
def test_a_forked_child_inherits_and_its_parent_does_not(guest):
    run = recording(guest.folder, "root")
    parent, child = run.facts["heir"]["pid"], run.facts["child"]["pid"]
    assert sorted(block["pid"] for block in blocks(run, "array")) == sorted([parent, child])
    assert [block["pid"] for block in blocks(run, "in-child")] == [child]


@LATE.on_each_kernel
def test_a_stale_entry_names_nothing(guest):
    run = recording(guest.folder, "root")
    assert blocks(run, "heir")
    for marker in ("stale-overwritten", "stale-hinted", "stale-reused", "stale-moved",
                   "stale-extended"):
        assert blocks(run, marker) == [], marker


@LATE.on_each_kernel
def test_stacks_saved_under_privilege_reach_only_root(guest):
    root, user = recording(guest.folder, "root"), recording(guest.folder, "user")
    assert blocks(user, "array")
    for marker in ("as-root", "not-dumpable"):
        (block,) = blocks(root, marker, pid=root.facts["heir"]["pid"])
        assert user.all("block", address=block["address"]) == [], marker


@LATE.on_each_kernel
def test_no_stack_bytes_are_stored(guest):
    run = recording(guest.folder, "root")
    assert run.all("block", flags=BLOCK_REMEMBERED) and not run.all("saved_stack")
