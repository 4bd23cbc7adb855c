"""Cached, waiting and memory cost, on made-up profiles whose truth is known by construction."""
import pytest

from support.harness import report
from support.made_up import made_up

# The array lies on node 0, and thread 101 runs on node 1.
ARRAY = """machine cache=4M
alloc addr=1G bytes=256M stack=main@a.c:7
touch addr=1G bytes=256M node=0
start tid=101
"""
REMOTE = "sample tid=101 cpu=2 node=0 us=1000"
BASE_ONLY = 128


def total_of(tmp_path, script):
    return report(made_up(tmp_path / "app.nprof", script))["summary"]["total"]


@pytest.mark.parametrize("stride", ["0", "8", "2K"])
def test_samples_that_keep_to_a_small_stretch_are_cached(stride, tmp_path):
    total = total_of(tmp_path, f"{ARRAY}{REMOTE} addr=1G stride={stride} count=500")
    assert total["remote"] == 500
    assert total["cached_cost"] > 0.98 * total["cost"]
    assert total["remote_cost"] == total["memory_cost"]


def test_a_sweep_is_memory_traffic_at_any_sampling_rate(tmp_path):
    """One gigabyte a second, sampled once in a millisecond and once in fifty microseconds."""
    for us in 1000, 50:
        total = total_of(tmp_path, f"{ARRAY}{REMOTE} us={us} period={us * 1000} addr=1G "
                                   f"stride={us * 1000} count={200000 // us}")
        assert total["remote_cost"] == total["memory_cost"] == total["cost"]


def test_a_profile_without_cache_sizes_counts_all_as_memory_and_says_so(tmp_path):
    script = f"{ARRAY.replace('cache=4M', '')}{REMOTE} addr=1G count=100"
    summary = report(made_up(tmp_path / "app.nprof", script))["summary"]
    assert summary["total"]["remote_cost"] == summary["cost"]
    assert (summary["time"]["cache"], summary["bound"]) == (None, "unknown")
    assert "no-cache-sizes" in [note["code"] for note in summary["notes"]]


@pytest.mark.parametrize("distance, is_shared", [(8, True), (64, False)])
def test_a_line_that_two_nodes_write_stays_memory_cost(distance, is_shared, tmp_path):
    turn = f"sample addr=1G node=0 store\n{REMOTE} addr={2**30 + distance} store\n"
    total = total_of(tmp_path, ARRAY + turn * 100)
    assert total["memory_cost"] / total["cost"] == pytest.approx(is_shared, abs=0.05)


def test_a_small_array_that_two_nodes_write_all_over_stays_memory_cost(tmp_path):
    turns = (f"sample addr={2**30 + i * i % 509 * 64} node=0 store\n"
             f"{REMOTE} addr={2**30 + i * 37 % 509 * 64} store\n" for i in range(500))
    total = total_of(tmp_path, ARRAY + "".join(turns))
    assert total["memory_cost"] > 0.85 * total["cost"]


@pytest.mark.parametrize("sampler", ["timer", "pebs"])
def test_polling_is_waiting_wherever_its_flag_lives(sampler, tmp_path):
    total = total_of(tmp_path, f"sampler kind={sampler}\n{ARRAY}{REMOTE} addr=1G stride=1M "
                               "count=100 level=memory latency=300 code=libgomp.so.1!spin")
    assert (total["waiting_cost"], total["remote_cost"]) == (total["cost"], 0)


@pytest.mark.parametrize("level, field", [("l1", "cached_cost"), ("l3", "cached_cost"),
                                          ("fill", "memory_cost"), ("memory", "memory_cost")])
def test_the_hardware_says_itself_what_was_cached(level, field, tmp_path):
    total = total_of(tmp_path, f"sampler kind=pebs\n{ARRAY}{REMOTE} addr=1G count=100 latency=40 "
                               f"level={level}")
    assert total[field] == total["cost"]


def test_an_unknown_element_is_placed_while_its_array_is_on_one_node(tmp_path):
    gather = f"sample tid=101 cpu=2 addr=1G flags={BASE_ONLY} count=60\n"
    profile = made_up(tmp_path / "app.nprof",
                      f"{ARRAY}{gather}pages addr=1100M bytes=1M node=1\n{gather}")
    summary = report(profile)["summary"]
    assert (summary["total"]["remote"], summary["total"]["unplaced"]) == (60, 60)
    (note,) = [note["text"] for note in summary["notes"] if note["code"] == "unplaced"]
    assert "not the element" in note


@pytest.mark.parametrize("faults, use, bound", [(200000, "page_faults", "page-faults"),
                                                (0, "other_kernel", "unknown")])
def test_the_kernels_time_goes_to_faults_where_there_are_enough(faults, use, bound, tmp_path):
    script = f"{ARRAY}{REMOTE} none count=400\ncpu_time user_ms=400 kernel_ms=600 faults={faults}"
    summary = report(made_up(tmp_path / "app.nprof", script))["summary"]
    assert (summary["time"][use], summary["time"]["compute"]) == pytest.approx((0.6, 0.4))
    assert summary["bound"] == bound
