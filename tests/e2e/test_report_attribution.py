"""Which site, place, intent and cost a sample gets, on profiles whose truth is made up."""
import pytest

from support.harness import report
from support.made_up import made_up

MIB = 1 << 20
PLACES = ("local", "remote", "hbm_local", "hbm_remote", "expander", "unplaced")
INTENTS = ("unpinned_thread", "unpinned_page", "unpinned_both")


@pytest.fixture
def sites(tmp_path):
    """The rows of a scenario by name, checked against the sums that always hold."""
    def rows(script, *options):
        result = report(made_up(tmp_path / "a.nprof", script), "--by-alloc-site", *options)
        assert sum(row["samples"] for row in result["rows"]) == result["summary"]["addressed"]
        for row in result["rows"]:
            assert sum(row[place] for place in PLACES) == row["samples"]
            assert row["loads"] + row["stores"] == row["samples"]
        costs = [row["cost"] for row in result["rows"]]
        assert costs == sorted(costs, reverse=True)
        by_name = {row["name"]: row for row in result["rows"]}
        assert len(by_name) == len(result["rows"])
        return by_name
    return rows


def fields(row, *names):
    return [row[name] for name in names]


def samples(rows):
    return {name: row["samples"] for name, row in rows.items() if row["samples"]}


TIERS = """
    machine sockets=2 nodes=2 cpus=1 hbm=2 expanders=1
    alloc addr=1M bytes=1M stack=f@a.c:1
    sample addr=1M cpu=0 node=0 count=1
    sample addr=1M cpu=0 node=1 count=2
    sample addr=1M cpu=0 node=2 count=4
    sample addr=1M cpu=0 node=4 count=8
    sample addr=1M cpu=0 node=5 count=16
    sample addr=1M cpu=0 node=6 count=32
    sample addr=1M cpu=0 count=64
    sample addr=1M cpu=0 node=900 count=128
    sample none count=5
"""


def test_places(sites):
    row = sites(TIERS)["a.c:1"]
    assert fields(row, *PLACES, "remote_same_socket") == [1, 6, 8, 16, 32, 192, 2]
    assert fields(row, "cost", "remote_cost") == [255_000_000, 54_000_000]


def test_option_says_which_nodes_are_hbm(sites):
    assert fields(sites(TIERS, "--hbm-nodes", "none")["a.c:1"], *PLACES) == [1, 6, 0, 0, 56, 192]
    assert fields(sites(TIERS, "--hbm-nodes", "4,6")["a.c:1"], *PLACES) == [1, 6, 8, 32, 16, 192]


def test_node_falls_back_on_the_later_of_first_touch_and_snapshot(sites):
    row = sites("""
        alloc addr=1M bytes=1M stack=f@a.c:1
        pages addr=1M bytes=1M node=1
        sample addr=1M count=1
        touch addr=1M bytes=1M node=0
        sample addr=1M count=2
        sample addr=1M node=1 count=4
        pages addr=1M bytes=1M node=1
        sample addr=1M count=8
    """)["a.c:1"]
    assert fields(row, "local", "remote", "place_inferred", "history_unknown") == [2, 13, 11, 1]


@pytest.mark.parametrize("toucher, policy, user, expected", [
    ("0,1", "", "2", [0, 0, 0]),
    ("0,2", "", "2", [0, 1, 0]),
    ("0", "", "1,2", [1, 0, 0]),
    ("0,2", "", "0,2", [0, 0, 1]),
    ("0,2", "policy mode=interleave nodes=0,1", "0,2", [1, 0, 0]),
    ("0,2", "policy mode=bind nodes=1 addr=1M bytes=1M", "0", [0, 0, 0]),
    ("0,2", "policy mode=bind nodes=1 addr=2M bytes=1M", "0", [0, 1, 0]),
    ("0,2", "policy mode=preferred", "0", [0, 1, 0]),
    ("0,2", "policy mode=bind nodes=1\npolicy mode=local addr=1M bytes=1M", "0", [0, 1, 0]),
    (None, "", "0,2", [1, 0, 0]),
])
def test_intent(sites, toucher, policy, user, expected):
    touch = f"affinity cpus={toucher}\n{policy}\ntouch addr=1M bytes=1M" if toucher else ""
    row = sites(f"""
        alloc addr=1M bytes=1M stack=f@a.c:1
        {touch}
        affinity cpus={user}
        start tid=101
        sample tid=101 addr=1M node=0
    """)["a.c:1"]
    assert fields(row, *INTENTS) == expected
    assert row["unpinned_first_touch_bytes"] == (MIB if expected[1] or expected[2] else 0)


def test_socket_bound_threads_and_pages_moved_by_mbind(sites):
    row = sites("""
        machine sockets=2 nodes=2 cpus=1
        affinity cpus=0,1
        alloc addr=1M bytes=1M stack=f@a.c:1
        touch addr=1M bytes=1M node=0
        sample addr=1M
        policy mode=bind nodes=3 addr=1M bytes=1M move
        sample addr=1M count=2
    """)["a.c:1"]
    assert fields(row, *INTENTS, "socket_bound", "local", "remote") == [2, 0, 1, 3, 1, 2]
    assert row["policies"] == [{"mode": "bind", "nodes": "3", "samples": 2}]


def test_reuse_and_size(sites):
    rows = sites("""
        alloc addr=8G bytes=5G stack=f@a.c:1
        sample addr=12G count=3
        free addr=8G
        sample addr=12G count=1
        alloc addr=8G bytes=5G stack=f@a.c:2
        sample addr=12G count=7
        free addr=8G
        alloc addr=8G bytes=1G stack=f@a.c:2
    """)
    assert samples(rows) == {"a.c:1": 3, "a.c:2": 7, "unknown memory": 1}
    assert fields(rows["a.c:2"], "allocations", "bytes", "peak_bytes") == [2, 6 << 30, 5 << 30]


def test_the_allocators_own_touch_belongs_to_the_block(sites):
    rows = sites("""
        map addr=1M bytes=1028K
        touch addr=1M bytes=4K code=libc!sysmalloc
        alloc addr=0x100010 bytes=1M stack=f@a.c:1
        touch addr=1028K bytes=1M node=1 code=init@a.c:2
    """)
    assert list(rows) == ["a.c:1"]
    touches = [(touch["name"], touch["bytes"]) for touch in rows["a.c:1"]["first_touches"]]
    assert touches == [("a.c:2", MIB), ("sysmalloc", 4096)]


def test_a_huge_page_is_split_and_reused_pages_keep_their_toucher(sites):
    rows = sites("""
        alloc addr=2M bytes=1M stack=f@a.c:1
        touch addr=2M bytes=2M shift=21 node=1 code=init@a.c:9
        alloc addr=3M bytes=512K stack=f@a.c:2
        free addr=2M
        alloc addr=2M bytes=1M stack=f@a.c:3
        sample addr=2M count=5
    """)
    touched = {name: row["first_touch_bytes"] for name, row in rows.items()}
    assert touched == {"a.c:1": MIB, "a.c:2": MIB // 2, "a.c:3": 0, "unknown memory": MIB // 2}
    assert fields(rows["a.c:3"]["first_touches"][0], "line", "inherited_samples") == [9, 5]


def test_mremap_moves_the_name_and_the_history(sites):
    rows = sites("""
        alloc addr=1M bytes=1M kind=mapping stack=f@a.c:1
        touch addr=1M bytes=1M node=1
        remap addr=1M bytes=1M to=8M new_bytes=2M
        remap addr=1M bytes=1M to=8M new_bytes=2M
        sample addr=8M count=2
        sample addr=9M count=4
        sample addr=1M
    """)
    assert fields(rows["a.c:1"], "remote", "unplaced") == [2, 4]
    assert rows["unknown memory"]["unplaced"] == 1


def test_samples_in_the_agent_count_for_no_row_and_get_a_note(tmp_path):
    result = report(made_up(tmp_path / "a.nprof", """
        alloc addr=1M bytes=1M stack=f@a.c:1
        sample addr=1M count=75 code=g@a.c:2
        sample addr=1M count=25 code=libnumaprof-agent.so!malloc
    """), "--by-alloc-site")
    summary = result["summary"]
    assert (summary["samples"], summary["addressed"], result["rows"][0]["samples"]) == (100, 75, 75)
    (note,) = [note for note in summary["notes"] if note["code"] == "in-agent"]
    assert note["text"].startswith("25% of the samples")


def test_no_sample_of_a_large_profile_goes_missing_between_the_threads_that_count(tmp_path):
    path = made_up(tmp_path / "a.nprof", "bulk samples=300001 threads=4 sites=7 blocks=5000")
    sites = report(path, "--by-alloc-site")["rows"]
    assert sum(cell["samples"] for site in sites for cell in site["matrix"]) == 300001
    for view in ("--by-alloc-site", "--by-access-site", "--by-thread", "--matrix"):
        assert sum(row["samples"] for row in report(path, view)["rows"]) == 300001, view


def test_a_late_look_at_the_pages_does_not_lengthen_the_run(tmp_path):
    result = report(made_up(tmp_path / "a.nprof", """
        at ms=2000
        sample addr=1M
        at ms=9000
        pages addr=1M bytes=1M node=1
        cut
    """))
    assert result["summary"]["duration_s"] == pytest.approx(2, abs=0.01)


def test_shared_memory_is_one_object_by_inode_and_offset(sites):
    rows = sites("""
        start pid=200 existed
        map addr=16M bytes=4M path=/dev/shm/x inode=7 shared
        alloc addr=16M bytes=4M kind=mapping stack=create@a.c:1
        touch addr=18M bytes=1M node=1
        map pid=200 addr=64M bytes=2M offset=2M path='/dev/shm/x (deleted)' inode=7 shared
        alloc pid=200 addr=64M bytes=2M kind=mapping stack=join@a.c:2
        sample pid=200 addr=64M count=3
        sample pid=200 addr=65M count=1
        start pid=300
        sample pid=300 addr=18M count=2
    """)
    assert list(rows) == ["a.c:1"]
    assert fields(rows["a.c:1"], "allocations", "shared", "remote", "unplaced") == [1, True, 5, 1]


def test_kinds(sites):
    rows = sites("""
        start name=main existed
        map addr=1M bytes=1M existed
        map addr=1M bytes=2M
        map addr=4M bytes=1M path=/data/input inode=3
        map addr=6M bytes=1M path=[stack]
        module addr=8M bytes=1M
        variable name=table addr=4K bytes=4K
        variable name=mine addr=8 bytes=8 tls
        alloc addr=10M bytes=4K kind=tls
        alloc addr=12M bytes=1M kind=arena stack=grower@a.c:1
        alloc addr=14M bytes=1M stack=pool@a.c:2
        alloc addr=14M bytes=4K kind=named name=mesh stack=g@a.c:3
        map addr=16M bytes=1M
        start tid=101 sp=0x10ff000
        small stack=node@a.c:4 count=1000 bytes=56000
        sample addr=1M count=2 stride=1M
        sample addr=4M count=2 stride=2M
        sample addr=8M count=2 stride=4K
        sample addr=0xa00008
        sample addr=12M
        sample addr=12M small=node@a.c:4
        sample addr=12M small=node@a.c:4 flags=16
        sample addr=14M count=2 stride=4K small=node@a.c:4
        sample addr=16M
    """)
    assert set(samples(rows).values()) == {1}
    assert {name: row["kind"] for name, row in rows.items()} == {
        "anonymous memory at 0x100000": "before-attach", "anonymous memory": "unknown",
        "/data/input": "file", "stack of thread 100": "stack", "stack of thread 101": "stack",
        "table": "global", "unnamed data of app": "global", "mine": "global",
        "allocator arenas": "unknown", "short-lived small blocks": "unknown", "a.c:4": "heap",
        "mesh": "named", "a.c:2": "heap"}
    assert fields(rows["a.c:4"], "allocations", "bytes") == [1000, 56000]
    assert rows["allocator arenas"]["line"] is None


def test_the_stacks_of_several_ranks_are_not_named_after_one_of_them(tmp_path):
    ranks = [made_up(tmp_path / f"{pid}.nprof", f"""
        start pid={pid} name=main existed
        map pid={pid} addr=6M bytes=1M path=[stack]
        sample pid={pid} addr=6M count=3 stride=64""") for pid in (100, 200)]
    assert [(row["name"], row["samples"]) for row in report(*ranks, "--by-alloc-site")["rows"]] == [
        ("stack of each rank's thread no. 1", 6)]


@pytest.mark.parametrize("inner", [
    "libc!strdup",
    "libstdc++!operator new(unsigned long);allocate@/usr/include/c++/12/bits/new_allocator.h:137",
    "void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)",
    "libgfortran!_gfortran_internal_pack",
    "__rdl_alloc;alloc::raw_vec::finish_grow@/usr/src/rustc-1.63.0/library/alloc/src/raw_vec.rs:1",
    "<T as alloc::vec::spec_from_elem::SpecFromElem>::from_elem",
    "sysmalloc;_int_malloc;__libc_malloc",
])
def test_the_site_is_the_users_line(sites, inner):
    inlined = "std::vector<int>::resize(unsigned long)@/usr/include/c++/12/bits/stl_vector.h:1011"
    stack = f"{inner};{inlined}|core::solve()@/src/user.cpp:42;main@/src/user.cpp:90"
    (row,) = sites(f"alloc addr=1M bytes=1M stack='{stack}'").values()
    assert fields(row, "function", "file", "line") == ["core::solve()", "/src/user.cpp", 42]


def test_wrappers_and_call_paths(sites, tmp_path):
    script = """
        alloc addr=1M bytes=1M stack='xmalloc@a.c:1;left@a.c:10;main@a.c:30'
        alloc addr=2M bytes=1M stack='xmalloc@a.c:1|right@a.c:20;main@a.c:31'
        sample addr=1M count=3
        sample addr=2M count=1
    """
    kept = sites(script, "--keep-wrappers")
    assert [stack["samples"] for stack in kept["a.c:1"]["stacks"]] == [3, 1]
    for options in [], ["--keep-wrappers", "--skip-frames", "^xmalloc$"]:
        assert samples(sites(script, *options)) == {"a.c:10": 3, "a.c:20": 1}
    split = report(tmp_path / "a.nprof", "--by-alloc-site", "--keep-wrappers", "--stacks")["rows"]
    assert [(row["samples"], row["stacks"][0]["frames"][1]["line"]) for row in split] == [
        (3, 10), (1, 20)]


def test_cache_hits_on_remote_pages_are_cheap_and_stores_have_their_own_scale(sites):
    rows = sites("""
        sampler kind=pebs
        alloc addr=1M bytes=1M stack=cached@a.c:1
        alloc addr=2M bytes=1M stack=missed@a.c:2
        alloc addr=3M bytes=1M stack=written@a.c:3
        alloc addr=4M bytes=1M stack=contended@a.c:4
        sample addr=1M node=1 level=l1 count=1000
        sample addr=2M node=1 level=memory latency=300 count=98
        sample addr=2M node=0 level=memory latency=2000 count=2
        sample addr=3M node=1 store count=30
        sample addr=3M node=1 store level=l1 count=10
        sample addr=4M node=0 level=other latency=100 flags=65
        sample addr=4M node=1 level=other latency=50 flags=1
    """)
    assert list(rows) == ["a.c:2", "a.c:1", "a.c:4", "a.c:3"]
    assert fields(rows["a.c:1"], "remote", "cost", "remote_cost") == [1000, 400_000, 0]
    assert fields(rows["a.c:2"], "cost", "remote_cost", "latency_mean", "latency_p50",
                  "level_memory") == [3_340_000, 2_940_000, 334, pytest.approx(300, 0.07), 100]
    assert rows["a.c:2"]["latency_p99"] == pytest.approx(2000, 0.07)
    assert fields(rows["a.c:3"], "cost", "store_weight", "remote_store_weight") == [0, 4000, 3000]
    assert fields(rows["a.c:4"], "hitm", "cost", "remote_cost") == [2, 15_000, 10_000]


def test_hardware_without_latency_weighs_by_period(tmp_path):
    result = report(made_up(tmp_path / "a.nprof", """
        sampler kind=knl
        sample addr=1M node=1 period=500 count=2
        sample addr=1M node=0 period=3000
    """))
    assert fields(result["summary"], "sampler", "cost_unit", "cost", "remote_share") == [
        "pebs", "events", 4000, 0.25]
