"""What the agent logs, against what the programs say that they did."""
from collections import Counter

import pytest

from support.harness import workload
from support.raw_profile import ARENA, HEAP, SHORT_LIVED, record_raw

SMALL = "agent/small_blocks.c"
CALLS = "agent/calls.cpp"
OWN_CALLS = "agent/own_calls.c"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
KEEP = "-Wl,--no-as-needed"

# The flags to link with, what to preload, and the calls that only this allocator has.
ALLOCATORS = {
    "glibc": ((), "", set()),
    "mimalloc-linked": ((KEEP, "-lmimalloc"), "", set()),
    "tbb-preloaded": ((), f"{LIBRARIES}/libtbbmalloc_proxy.so.2", set()),
    "jemalloc-linked": ((KEEP, "-ljemalloc", "-Wl,-z,now"), "", {"mallocx", "rallocx"}),
    "jemalloc-preloaded": ((), f"{LIBRARIES}/libjemalloc.so.2", {"mallocx", "rallocx"}),
    "tcmalloc-linked": ((KEEP, "-ltcmalloc"), "", {"tc"}),
    "tcmalloc-preloaded": ((), f"{LIBRARIES}/libtcmalloc_minimal.so.4", {"tc"}),
}

# The flags that choose a part of own_calls.c. The C library comes first, and keeps malloc.
FAMILIES = {
    "mimalloc": ("-DMIMALLOC", KEEP, "-lc", "-lmimalloc"),
    "tbb": ("-DTBB", "-ltbbmalloc"),
    "llvm-openmp": ("-l:libomp.so.5",),
}


def check_calls(profile, output, source):
    """Compares the log with the calls that the program lists, and returns their markers."""
    made = [(marker, int(size), int(address))
            for marker, size, address in map(str.split, output[1:])]
    for marker, size, address in made:
        if size < 4096:
            assert profile.small_totals(source, marker) == (1, size), marker
        else:
            blocks = [(block["address"], block["bytes"])
                      for block in profile.blocks_from(source, marker) if block["kind"] == HEAP]
            assert blocks == [(address, size)], marker
    ends = Counter(end["address"] for end in profile.ends if end["kind"] == HEAP)
    for address, count in Counter(address for _, size, address in made if size >= 4096).items():
        assert ends[address] == count
    assert not profile.lost_by_agent()
    return {marker for marker, _, _ in made}


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_call_of_every_allocator(tmp_path, allocator):
    flags, preload, extra_calls = ALLOCATORS[allocator]
    profile, result = record_raw(tmp_path, workload(CALLS, *flags), env={"LD_PRELOAD": preload})
    markers = check_calls(profile, result.stdout.splitlines(), CALLS)
    assert extra_calls | {"malloc", "new"} <= markers


@pytest.mark.parametrize("in_plugin", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_own_calls_of_an_allocator_beside_malloc(tmp_path, family, in_plugin):
    if in_plugin:
        plugin = workload(OWN_CALLS, *FAMILIES[family], "-shared", "-fPIC")
        profile, result = record_raw(tmp_path, workload("agent/survivor.c"), "plugins", plugin)
    else:
        profile, result = record_raw(tmp_path, workload(OWN_CALLS, *FAMILIES[family]))
    lines = result.stdout.splitlines()[:-2 if in_plugin else None]
    assert len(check_calls(profile, lines, OWN_CALLS)) >= 5


@pytest.mark.parametrize("flags", [("-O2",), ("-O0",), ("-O2", "-fno-omit-frame-pointer")], ids=str)
def test_stacks_match_the_compilers_unwinder(tmp_path, flags):
    profile, result = record_raw(tmp_path, workload("agent/stack_shapes.c", *flags))
    bias = {load["module"]: load["bias"] for load in profile.records["module_load"]}
    return_address = {location["id"]: location["address"] + bias.get(location["module"], 0) + 1
                      for location in profile.records["location"]}
    logged = {block["bytes"]: profile.stacks[block["stack"]]["locations"]
              for block in profile.blocks if block["kind"] == HEAP}
    lines = result.stdout.splitlines()
    assert len(lines) > 90
    for line in lines:
        size, *expected = map(int, line.split())
        assert [return_address[location] for location in logged[size][1:]] == expected[:31]


def verdicts(profile, pid=None):
    """Sorts the samples on small blocks by what the shadow said of them."""
    counts = Counter()
    for owner in "ab":
        stacks = profile.stacks_through(SMALL, f"make-{owner}")
        for sample in profile.samples_at(SMALL, f"use-{owner}"):
            if pid not in (None, sample["pid"]):
                continue
            stack = sample["small_block_stack"]
            counts[f"right-{owner}" if stack in stacks else "wrong" if stack
                   else "short-lived" if sample["flags"] & SHORT_LIVED else "nameless"] += 1
    return counts


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc-preloaded", "tcmalloc-preloaded"])
def test_two_million_nodes_from_two_callers_of_one_wrapper(tmp_path, allocator):
    profile, _ = record_raw(tmp_path, workload(SMALL), "nodes",
                            env={"LD_PRELOAD": ALLOCATORS[allocator][1]})
    counts = verdicts(profile)
    assert min(counts["right-a"], counts["right-b"]) >= 30, counts
    assert counts["right-a"] + counts["right-b"] >= 0.98 * counts.total(), counts
    for marker in ("make-a", "make-b"):
        assert profile.small_totals(SMALL, marker) == (1_000_000, 56_000_000)


def test_a_stale_answer_is_short_lived_and_never_wrong(tmp_path):
    counts = verdicts(record_raw(tmp_path, workload(SMALL), "reuse")[0])
    assert counts["short-lived"] >= 20 and counts["right-b"] >= 20, counts
    assert counts["wrong"] == 0, counts


def test_blocks_that_share_a_cell_get_no_wrong_site(tmp_path):
    profile, _ = record_raw(tmp_path, workload(SMALL), "tiny",
                            env={"LD_PRELOAD": ALLOCATORS["jemalloc-preloaded"][1]})
    counts = verdicts(profile)
    assert counts.total() >= 15 and counts["wrong"] == 0, counts


def test_a_child_inherits_small_blocks_and_leaves_its_parents_alone(tmp_path):
    profile, _ = record_raw(tmp_path, workload(SMALL), "fork")
    parent, child = (verdicts(profile, start["pid"]) for start in profile.records["task_start"])
    assert min(parent["right-a"], child["right-a"], child["right-b"]) >= 10, (parent, child)
    assert parent["wrong"] == child["wrong"] == 0, (parent, child)


def test_a_late_child_does_not_get_its_parents_newer_site(tmp_path):
    counts = verdicts(record_raw(tmp_path, workload(SMALL), "lag")[0])
    assert counts["short-lived"] >= 10 and counts["wrong"] == 0, counts


def test_the_agents_memory_is_marked_as_its_own(tmp_path):
    profile, result = record_raw(tmp_path, "cat", "/proc/self/maps")
    own = [(block["address"], block["address"] + block["bytes"]) for block in profile.blocks
           if block["kind"] == ARENA and profile.stacks[block["stack"]]["allocator"] == "numaprof"]
    areas = [line.split() for line in result.stdout.splitlines() if "numaprof-agent" in line]
    starts = [int(area[0].split("-")[0], 16) for area in areas if area[1].startswith("r")]
    assert len(starts) >= 8
    assert all(any(low <= start < high for low, high in own) for start in starts)
