"""What each view of `numaprof report` says, on profiles whose truth is made up."""
import pytest

from support.harness import numaprof, report, run
from support.made_up import made_up

MIB = 1 << 20

# The first thread fills an array on node 0; then it and a thread on node 1 use half each.
SERIAL = """
    start name=main existed
    affinity cpus=0
    alloc addr=64M bytes=64M stack='make@/src/a.c:1;main@/src/a.c:30'
    touch addr=64M bytes=64M node=0 code=init@/src/a.c:2
    usage nodes=0,1 bytes=64M,1M
    start tid=101 name=worker
    affinity tid=101 cpus=2
    policy tid=101 mode=preferred nodes=1
    at ms=1000
    sample addr=64M stride=128K count=256 us=1000 cpu=0 node=0 code=low@/src/a.c:3
    at ms=2000
    sample tid=101 addr=96M stride=256K count=128 us=1000 cpu=2 node=0 code=libm!high@/src/a.c:4
    migrate pages=512 balancer
    usage nodes=0,1 bytes=62M,3M
"""


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return made_up(tmp_path_factory.mktemp("views") / "serial.nprof", SERIAL)


def table(result, *names):
    return [tuple(row[name] for name in names) for row in result["rows"]]


def test_an_allocation_row_tells_the_whole_story(serial):
    text = numaprof("report", serial, "--by-alloc-site", env={"COLUMNS": "80"}).stdout
    for part in ("1. a.c:1 in make", "remote share 33% (29-38)", "64 MiB by malloc", "a.c:30",
                 "a.c:2 in init: 64 MiB by thread 100 alone on node 0",
                 "node 0 (67%), node 1 (33%), by 2 threads", "a.c:4 in high (33%, 100% remote)"):
        assert part in text
    assert len(text.splitlines()) <= 24


def test_summary_gives_the_verdict_on_one_screen(serial):
    text = numaprof("report", serial, env={"COLUMNS": "80"}).stdout
    assert "33% of the memory cost is remote, and 100% of that is in a.c:1." in text
    assert len(text.splitlines()) <= 24


def test_lines_and_threads(serial):
    assert table(report(serial, "--by-access-site"), "line", "samples", "remote",
                 "main_alloc_site") == [(3, 256, 0, "a.c:1"), (4, 128, 128, "a.c:1")]
    assert table(report(serial, "--by-first-touch"), "line", "first_touch_bytes", "tid", "samples",
                 "remote") == [(2, 64 * MIB, 100, 384, 128)]
    threads = report(serial, "--by-thread")
    assert table(threads, "tid", "name", "node", "binding", "remote", "first_touch_bytes") == [
        (100, "main", 0, "pinned", 0, 64 * MIB), (101, "worker", 1, "pinned", 128, 0)]
    assert [(cell["cpu_node"], cell["page_node"]) for cell in threads["rows"][1]["matrix"]] == [
        (1, 0)]


def test_matrix(serial):
    result = report(serial, "--matrix")
    summary = result["summary"]
    assert table(result, "cpu_node", "page_node", "place", "samples") == [
        (0, 0, "local", 256), (1, 0, "remote", 128)]
    assert [(row["distance"], row["samples"]) for row in summary["distances"]] == [
        (10, 256), (21, 128)]
    assert [(row["peak_bytes"] // MIB, row["last_bytes"] // MIB)
            for row in summary["node_pages"]] == [(64, 62), (3, 3)]
    assert summary["balancer_migrated_pages"] == 512


def test_a_peak_between_two_readings_is_seen(tmp_path):
    profile = made_up(tmp_path / "a.nprof", """
        usage nodes=0 bytes=1M
        touch addr=16M bytes=8M node=0
        touch addr=16M bytes=8M node=0
        unmap addr=16M bytes=8M
        touch addr=64M bytes=4M node=0
        usage nodes=0 bytes=2M""")
    row = report(profile, "--matrix")["summary"]["node_pages"][0]
    assert (row["peak_bytes"], row["last_bytes"]) == (9 * MIB, 2 * MIB)


def test_pinning_history(serial):
    worker = report(serial, "--pinning")["rows"][1]
    assert [(change["cpus"], change["cause"]) for change in worker["affinities"]] == [
        ("0", "inherited"), ("2", "call")]
    assert [(change["mode"], change["nodes"]) for change in worker["policies"]] == [
        ("preferred", "1")]
    assert worker["stays"] == [{"begin_s": 2.001, "end_s": 2.128, "node": 1, "mixed": False}]


def test_a_wandering_thread_keeps_a_short_history(tmp_path):
    script = "sample addr=1M cpu=0 count=2\nsample addr=1M cpu=2\n" * 1000
    (row,) = report(made_up(tmp_path / "a.nprof", script), "--pinning")["rows"]
    assert row["node_changes"] == 1999 and len(row["stays"]) <= 257
    assert row["stays"][0]["mixed"] and row["stays"][-1]["end_s"] == 0.003


def test_parts(serial):
    (row,) = report(serial, "--parts")["rows"]
    assert {thread["tid"]: thread["samples"] for thread in row["threads"]} == {
        100: [16] * 16 + [0] * 16, 101: [0] * 16 + [8] * 16}
    assert [(node["node"], node["first_touch_bytes"]) for node in row["page_nodes"]] == [
        (0, [2 * MIB] * 32)]


def test_parts_count_past_a_byte_in_one_block_and_over_the_blocks_of_a_site(tmp_path):
    blocks = "".join(f"""
        alloc addr={start}M bytes=32M stack='make@/src/a.c:1;main@/src/a.c:{start}'
        sample addr={start}M stride=64 count=200 cpu=0 node=0
        sample addr={start + 1}M stride=64 count=512 cpu=0 node=0
        sample addr={start + 31}M stride=64 count=1000 cpu=0 node=0""" for start in (64, 128, 192))
    (row,) = report(made_up(tmp_path / "a.nprof", blocks), "--parts", "--keep-wrappers")["rows"]
    assert [thread["samples"] for thread in row["threads"]] == [[600, 1536] + [0] * 29 + [3000]]


def test_timeline_flags_a_change_and_no_noise(serial, tmp_path):
    result = report(serial, "--timeline")
    assert sum(row["samples"] for row in result["rows"]) == 384
    assert all(row["end_s"] > 2 for row in result["rows"] if row["remote"])
    (change,) = result["summary"]["changes"]
    assert (change["name"], change["before"], change["after"]) == ("a.c:1", 0, 1)
    assert 1.25 < change["time_s"] <= 2.001
    steady = made_up(tmp_path / "steady.nprof", "bulk samples=100000 sites=200 threads=8")
    assert report(steady, "--timeline")["summary"]["changes"] == []


def test_cache_lines(tmp_path):
    rounds = """
        sample addr=0x100040 store cpu=0 node=0
        sample addr=0x100048 store cpu=2 node=0 tid=101
        sample addr=0x100048 cpu=2 node=0 tid=101
        sample addr=0x100100 store cpu=0 node=0
        sample addr=0x100100 store cpu=2 node=0 tid=101
        sample addr=0x100200 store cpu=0 node=0
        sample addr=0x100208 store cpu=1 node=0 tid=102
        sample addr=0x100300 cpu=0 node=0
        sample addr=0x100300 cpu=2 node=0 tid=101
    """
    profile = made_up(tmp_path / "a.nprof", "alloc addr=1M bytes=4K stack=f@a.c:1" + rounds * 20)
    assert table(report(profile, "--by-cache-line"), "name", "offset", "samples", "handovers",
                 "writer_nodes", "false_sharing") == [
        ("a.c:1", 0x40, 60, 39, 2, True), ("a.c:1", 0x100, 40, 39, 2, False)]


def test_regions(tmp_path):
    visits = "".join(f"""
        at ms={100 * visit}
        mark name=solve
        sample addr=1M node=0
        sample addr=1M node=1 tid=101 count=2
        at ms={100 * visit + length}
        mark name=solve end
        sample addr=1M node=1 tid=101
    """ for visit, length in enumerate((10, 20, 30), 1))
    profile = made_up(tmp_path / "a.nprof", f"mark name=all\n{visits}\nmark name=never end\nexit")
    rows = {row["name"]: row for row in report(profile, "--by-region")["rows"]}
    assert [rows["solve"][name] for name in (
        "count", "total_s", "mean_s", "min_s", "max_s", "deviation_s", "local", "remote")] == [
        3, 0.06, 0.02, 0.01, 0.03, 0.01, 3, 6]
    assert [rows["all"][name] for name in ("count", "unfinished", "samples", "mean_s")] == [
        0, 1, 12, None]


@pytest.mark.parametrize("option, value, samples, touched", [
    ("--thread", "101", 128, 0), ("--thread", "^mai", 256, 64), ("--thread", "7,100-101", 384, 64),
    ("--time", "1.1005:2.0105", 166, 0), ("--time", ":1.5", 256, 64), ("--module", "libm", 128, 0),
    ("--function", "^(low|init)$", 256, 64), ("--function", "absent", 0, 0),
])
def test_filters(serial, option, value, samples, touched):
    result = report(serial, "--by-alloc-site", option, value)
    assert result["summary"]["samples"] == samples and result["summary"]["filter"]
    assert table(result, "samples", "first_touch_bytes") == [(samples, touched * MIB)]
    assert result["summary"]["too_few_samples"] == (samples == 0)


def test_ranks_merge_by_source_and_the_outlier_is_named(tmp_path):
    def rank(number):
        remote = 180 if number == 5 else 10 + number
        address = f"addr={number + 1}G"
        return made_up(tmp_path / f"run-{number}.nprof", f"""
            run rank={number} host=node{number // 4}
            alloc {address} bytes=1M stack=f{number % 2}@a.c:1
            sample {address} node=1 count={remote}
            sample {address} node=0 count={200 - remote}
        """)
    files = [rank(number) for number in reversed(range(8))]
    (row,) = report(*files, "--by-alloc-site")["rows"]
    assert (row["samples"], row["allocations"], row["threads"]) == (1600, 8, 8)
    assert row["spread"]["remote_share"] == {"min": 0.05, "median": 0.0675, "max": 0.9}
    assert [outlier["rank"] for outlier in row["spread"]["outliers"]] == [5]
    assert [(rank, host) for rank, host, outlier in table(
        report(*files, "--by-rank"), "rank", "host", "outlier") if outlier] == [(5, "node1")]
    assert "rank 5 (90% remote)" in numaprof("report", *files).stdout

    other = made_up(tmp_path / "pebs.nprof", "sampler kind=pebs")
    refusal = numaprof("report", files[0], other, check=False)
    assert refusal.returncode == 1 and "the same --sampler" in refusal.stderr


def team(first_tid, action):
    """Four threads that each deal with a quarter of the array, while the first thread waits."""
    tids = range(first_tid, first_tid + 4)
    return "\n".join([*(f"start tid={tid}" for tid in tids),
                      *(f"{action} tid={tid} addr={64 + 16 * i}M" for i, tid in enumerate(tids)),
                      *(f"exit tid={tid}" for tid in tids)])


@pytest.mark.parametrize("initialisation, nodes, share", [
    ("touch addr=64M bytes=64M", 2, 0.5),
    ("touch addr=64M bytes=64M", 4, 0.75),
    (team(201, "touch bytes=16M"), 4, 0),
    ("policy mode=interleave nodes=0\n" + team(201, "touch bytes=16M"), 4, 0.75),
], ids=["serial-2", "serial-4", "parallel", "interleaved"])
def test_prediction(tmp_path, initialisation, nodes, share):
    profile = made_up(tmp_path / "a.nprof", f"""
        machine sockets=1
        start existed
        alloc addr=64M bytes=64M stack=f@a.c:1
        {initialisation}
        start tid=150 name=helper
        {team(301, "sample node=0 count=100 stride=4K")}
    """)
    assert report(profile)["summary"]["remote_share"] == 0
    predicted = report(profile, "--emulate-nodes", nodes)["summary"]
    assert predicted["remote_share"] == share and predicted["nodes"] == nodes
    for form in ("text", "json", "csv"):
        output = numaprof("report", profile, "--by-thread", "--emulate-nodes", nodes, "--format",
                          form).stdout
        assert ("true\n" if form == "csv" else "Prediction for") in output


def test_prediction_for_an_hwloc_file(serial, tmp_path):
    xml = tmp_path / "machine.xml"
    run("lstopo-no-graphics", "--input", "pack:3 [numa] core:2 pu:1", "--of", "xml", xml)
    summary = report(serial, "--topology", xml)["summary"]
    assert summary["nodes"] == 3 and summary["prediction"]
    assert summary["total"]["remote"] == 128

    xml.write_text("<topology>")
    refusal = numaprof("report", serial, "--topology", xml, check=False)
    assert refusal.returncode == 1 and "machine.xml" in refusal.stderr
