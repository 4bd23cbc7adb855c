"""The opening of a report, the bound on the gain, --what-if and diff's load, on made-up profiles
whose figures follow from the model in docs/gain.md by hand."""
import json

import pytest

from support.harness import numaprof, report
from support.made_up import made_up

# The made-up machine's distances are 10 and 21. Thread 100 runs on node 0, and 101 on node 1.
FAR = 2.1
START = """machine cache=4M {machine}
start existed
start tid=101
alloc addr=1G bytes=512M stack=main@a.c:7
"""
TABLE = "alloc addr=4G bytes=8M stack=main@a.c:8\ntouch addr=4G bytes=8M node=0"


def sweep(thread, node, count=250, at=None, cpu=None):
    """A millisecond for each sample, a megabyte apart, in the thread's half of the array."""
    address = 1024 + int(256 * (thread if at is None else at))
    return (f"sample tid={100 + thread} cpu={2 * thread if cpu is None else cpu} node={node} "
            f"us=1000 addr={address}M stride=1M count={count}")


def compute(count):
    return f"sample none us=1000 count={count}"


def profile(path, *lines, machine=""):
    return made_up(path / "a.nprof" if path.is_dir() else path,
                   "\n".join([START.format(machine=machine), *lines]))


SERIAL = ["touch addr=1G bytes=512M node=0", sweep(0, 0), sweep(1, 0)]
CACHED = [TABLE, "sample tid=101 cpu=2 node=0 us=1000 addr=4G count=2000"]


def text(*arguments):
    return " ".join(numaprof("report", *arguments).stdout.split())


@pytest.mark.parametrize("computing", [0, 1500])
def test_the_bound_is_the_memory_time_that_the_remote_node_would_save(tmp_path, computing):
    path = profile(tmp_path, *SERIAL, compute(computing))
    summary = report(path)["summary"]
    share = 500 / (500 + computing) * (1 - 1 / FAR)
    assert summary["gain_high"] == pytest.approx(share, rel=0.01)
    assert summary["gain_high_s"] == pytest.approx(share * summary["duration_s"], rel=0.01)
    assert (summary["gain_basis"], summary["busiest_node_share"]) == ("distances", 1)
    assert f"at most {share:.0%} of the run time" in text(path) and "no measurement" in text(path)


def test_a_prediction_stretches_the_memory_time_first(tmp_path):
    path = profile(tmp_path, *SERIAL, compute(500), machine="sockets=1")
    summary = report(path, "--emulate-nodes", 2)["summary"]
    assert summary["gain_high"] == pytest.approx(0.5 * (FAR - 1) / (0.5 + 0.5 * FAR), rel=0.01)


def test_measured_links_take_the_place_of_the_distances(tmp_path):
    """Remote memory has 1.5 times the latency and a quarter of the bandwidth."""
    path = profile(tmp_path, *SERIAL, machine="remote_ns=150 remote_mib_s=2500")
    summary = report(path)["summary"]
    assert summary["gain_basis"] == "measured"
    assert summary["gain_high"] == pytest.approx(0.75, rel=0.01)
    assert report(path, "--emulate-nodes", 2)["summary"]["gain_basis"] == "distances"


def test_an_unknown_placement_is_never_a_figure(tmp_path):
    path = profile(tmp_path, "sample us=1000 addr=1G stride=1M count=500")
    summary = report(path)["summary"]
    assert summary["placement"] == "unknown" and summary["gain_high"] is None
    assert report(path, "--what-if")["rows"][0]["remote_memory_share"] is None
    timeline = numaprof("report", path, "--timeline").stdout
    assert timeline.count(" unknown ") >= 8 and " 0%  " not in timeline.partition("\n\n")[2]


@pytest.mark.parametrize("view", ["--summary", "--by-thread", "--matrix", "--advice"])
def test_every_view_opens_with_the_time_and_the_limit(tmp_path, view):
    path = profile(tmp_path, *SERIAL, compute(1500))
    assert ("CPU time: 25% memory, 0% cache, 75% compute, 0% waiting; the kernel's is unknown. "
            "The run is compute-bound.") in text(path, view)[:300]


def test_text_ranks_by_memory_cost_and_json_by_cost(tmp_path):
    path = profile(tmp_path, *SERIAL, *CACHED)
    assert [row["line"] for row in report(path)["rows"]] == [8, 7]
    table = [line.split() for line in numaprof("report", path).stdout.splitlines()
             if " heap " in line]
    assert "a.c:7" in table[0] and "a.c:8" in table[1] and "cached" in table[1]
    assert numaprof("report", path, "--fail-if", "remote>45%", check=False).returncode == 1


@pytest.mark.parametrize("lines", [CACHED, [compute(2000), sweep(1, 0, 5)], [compute(2000)]],
                         ids=["cached", "a-few-accesses", "no-access"])
def test_a_run_that_hardly_uses_memory_raises_no_alarm(tmp_path, lines):
    path = profile(tmp_path, *lines)
    assert report(path)["summary"]["placement"] == "no-traffic"
    assert "does not matter" in text(path, "--fail-if", "remote>1%")


def what_if(path):
    return {row["name"]: (pytest.approx(row["remote_memory_share"], abs=0.02),
                          pytest.approx(row["busiest_node_share"], abs=0.02))
            for row in report(path, "--what-if")["rows"]}


def test_what_if_on_an_array_that_is_split_among_the_nodes(tmp_path):
    path = profile(tmp_path, *SERIAL)
    assert what_if(path) == {"as-ran": (0.5, 1), "first-touch": (0, 0.5), "interleave": (0.5, 0.5),
                             "rank-per-node": (0, 0.5)}
    gains = [row["gain_high"] for row in report(path, "--what-if")["rows"]]
    assert gains == pytest.approx([0, 1 - 1 / FAR, 1 - (1 + FAR) / 2 / FAR, 1 - 1 / FAR], abs=0.01)
    assert "not measured" in text(path, "--what-if")
    assert numaprof("report", path, "--what-if", "--format", "csv").stdout.endswith(",true\n")


def test_what_if_on_an_array_that_all_nodes_read(tmp_path):
    rows = what_if(profile(tmp_path, SERIAL[0], sweep(0, 0), sweep(1, 0, at=0)))
    assert (rows["first-touch"], rows["rank-per-node"]) == ((0.5, 0.5), (0, 0.5))


def test_what_if_calls_interleaving_a_local_run_slower(tmp_path):
    path = profile(tmp_path, sweep(0, 0), sweep(1, 1))
    assert "interleaved 50% 50% none: slower" in text(path, "--what-if")


def test_what_if_has_hbm_where_the_machine_has(tmp_path):
    rows = report(profile(tmp_path, *SERIAL, machine="hbm=2"), "--what-if")["rows"]
    assert rows[-1]["name"] == "hbm" and rows[-1]["busiest_node"] in (2, 3)
    assert rows[-1]["remote_memory_share"] == 0 and rows[-1]["gain_high"] > rows[1]["gain_high"]


def diff(tmp_path, before, after, machine=""):
    paths = [profile(tmp_path / name, *lines, machine=machine)
             for name, lines in (("a.nprof", before), ("b.nprof", after))]
    summary = json.loads(numaprof("diff", *paths, "--format", "json").stdout)["summary"]
    return summary["remote_verdict"], summary["load_verdict"], summary["verdict"]


def test_an_interleave_that_relieves_a_node_is_better_though_more_is_remote(tmp_path):
    demands = [(0, 128), (2, 64), (4, 64), (6, 64)]
    assert diff(tmp_path, [sweep(0, 0, count, at=cpu / 4, cpu=cpu) for cpu, count in demands],
                [sweep(0, node, count // 4, at=cpu / 4 + node / 8, cpu=cpu)
                 for cpu, count in demands for node in range(4)],
                machine="sockets=4") == ("worse", "better", "better")


def test_interleaving_one_thread_s_local_memory_is_worse(tmp_path):
    assert diff(tmp_path, [sweep(0, 0), sweep(0, 0, at=1)],
                [sweep(0, 0), sweep(0, 1, at=1)]) == ("worse", "better", "worse")


def test_where_cached_data_lives_is_no_change(tmp_path):
    moved = [line.replace("node=0", "node=1") for line in CACHED]
    assert diff(tmp_path, CACHED, moved) == ("unchanged",) * 3


def test_more_waiting_is_no_better_placement(tmp_path):
    waiting = "sample us=1000 addr=1G count=2000 node=0 code=libgomp.so.1!gomp_barrier_wait"
    assert diff(tmp_path, SERIAL, [*SERIAL, waiting]) == ("unchanged",) * 3
