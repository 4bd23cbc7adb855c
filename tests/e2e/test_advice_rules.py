"""Each rule on a made-up run that has its fault, and on a twin that lacks it."""
import itertools
import random

import pytest

from support.advice_scenes import (CPU, MAIN, MIB, PARALLEL_CODE, TEAM, WORKER, Array,
                                   actions_of, advice_on, finding_of, rules_of)
from support.printed_fix import code_of

GRID = Array()
HUGE = Array(size=2 * MIB)
LARGE = Array(size=1024 * MIB)
EARLY = Array(variable="early", file="setup.c")
FREE_TEAM = f"affinity cpus=0,1,2,3\nstart tid={WORKER}\n"


def write_slots(gap):
    return Array(size=4096).alloc() + "".join(
        f"sample tid={tid} cpu={CPU[tid]} addr={GRID.address + gap * (tid - MAIN)} store "
        f"node={tid - MAIN}\n" for tid in (MAIN, WORKER)) * 40


def bound_to(node):
    return (GRID.alloc() + f"policy mode=bind nodes={node} addr={GRID.address} bytes=64M\n"
            + GRID.touch(node=node) + GRID.use(WORKER))


def interleaved(array):
    return array.alloc() + "".join(array.touch(part=(i / 64, (i + 1) / 64), node=i % 2)
                                   for i in range(64))


def gather(array, more=""):
    places = random.Random(1)
    return array.alloc() + array.touch(more=more) + "".join(
        f"sample addr={array.address + places.randrange(array.size)} us=1000\n" for _ in range(200))


def fast_sweep(array):
    """At 100 bytes a nanosecond, and held up or hurried in every seventh step."""
    steps = ([100] * 6 + [20] + [100] * 6 + [-60]) * 15
    return array.alloc() + array.touch() + "".join(
        f"sample addr={array.address + offset * MIB % array.size} us=1000\n"
        for offset in itertools.accumulate(steps))


def small_blocks(second_toucher):
    heap = Array(size=64 * MIB)
    row = "small=main@/src/app.c:7"
    return (f"map addr={heap.address} bytes=64M path=[heap]\n"
            "small stack=main@/src/app.c:7 count=300000 bytes=64M\n"
            + heap.touch(part=(0, 0.5)) + heap.touch(second_toucher, (0.5, 1))
            + heap.use_halves(more=row) * 2)


# A rule, what comes before the run, the faulty run and the healthy one.
CASES = {
    "serial-first-touch": ("", GRID.serial(), GRID.healthy()),
    "serial-first-touch small blocks": ("", small_blocks(MAIN), small_blocks(WORKER)),
    "contended-cache-line": ("", write_slots(8), write_slots(128)),
    "contradicting-policy": ("", bound_to(0), bound_to(1)),
    "shared-huge-page": (
        "", HUGE.alloc() + HUGE.touch(code=PARALLEL_CODE, more="shift=21") + HUGE.use_halves(),
        HUGE.healthy()),
    "used-from-all-nodes": ("", GRID.alloc() + GRID.touch() + GRID.use_everywhere(more="store"),
                            interleaved(GRID) + GRID.use_everywhere(more="store")),
    "misplaced-pages": ("", GRID.alloc() + GRID.touch() + GRID.use(WORKER),
                        GRID.alloc() + GRID.touch(WORKER) + GRID.use(WORKER)),
    "misplaced-pages with a minor user": (
        "", GRID.alloc() + GRID.touch() + GRID.use(WORKER) * 6 + GRID.use(MAIN),
        GRID.alloc() + GRID.touch(WORKER) + GRID.use(WORKER) * 12 + GRID.use(MAIN)),
    "recycled-pages": (
        "", EARLY.alloc() + EARLY.touch() + EARLY.free() + GRID.alloc() + GRID.use_halves(),
        EARLY.alloc() + EARLY.touch_halves() + EARLY.free() + GRID.alloc() + GRID.use_halves()),
    "move-to-hbm": ("machine hbm=2\n", GRID.healthy(),
                    GRID.alloc() + GRID.touch(part=(0, 0.5), node=2)
                    + GRID.touch(WORKER, (0.5, 1), node=3) + GRID.use_halves()),
    "needs-huge-pages": ("machine sockets=1\n", gather(LARGE), gather(LARGE, "shift=21")),
    "needs-huge-pages sweep": ("machine sockets=1\n", gather(LARGE),
                               LARGE.alloc() + LARGE.touch() + LARGE.use(MAIN) * 3),
    "needs-huge-pages fast sweep": ("machine sockets=1\n", gather(LARGE), fast_sweep(LARGE)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_fault_gets_its_rule_and_its_healthy_twin_gets_none(tmp_path, case):
    before, faulty, healthy = CASES[case]
    assert rules_of(advice_on(tmp_path, faulty, before=before)) == [case.split()[0]]
    assert advice_on(tmp_path, healthy, before=before)["rows"] == []


def test_unpinned_threads_get_a_setting_unless_the_run_had_it(tmp_path):
    (finding,) = advice_on(tmp_path, GRID.healthy(), team=FREE_TEAM)["rows"]
    assert (finding["rule"], actions_of(finding)) == ("unpinned-threads", ["pin-threads"])
    assert code_of(finding) == ["OMP_PLACES=cores OMP_PROC_BIND=spread COMMAND"]
    (finding,) = advice_on(tmp_path, GRID.healthy(), team=FREE_TEAM,
                           before="run env=OMP_PROC_BIND=spread\n")["rows"]
    assert not any("OMP_" in line for line in code_of(finding))


def test_threads_without_openmp_get_no_openmp_setting(tmp_path):
    script = GRID.healthy().replace("._omp_fn.0", "")
    assert "OMP_" not in advice_on(tmp_path, script, team=FREE_TEAM)["rows"][0]["fix"]


def test_an_overloaded_node_is_reported_where_no_site_is_known(tmp_path):
    result = advice_on(tmp_path, GRID.use_halves(more="node=0"))
    assert rules_of(result) == ["overloaded-node"]
    assert code_of(result["rows"][0]) == ["numactl --cpunodebind=0 COMMAND",
                                          "numactl --interleave=0,1 COMMAND"]
    healthy = GRID.use(MAIN, more="node=0") + GRID.use(WORKER, more="node=1")
    assert advice_on(tmp_path, healthy)["rows"] == []


@pytest.mark.parametrize("machine", ["cpus=1", "bytes=32M"])
def test_one_node_is_not_advised_for_more_than_it_holds(tmp_path, machine):
    script = TEAM + GRID.touch() + GRID.use_halves()
    if machine == "cpus=1":
        script = script.replace("cpu=2", "cpu=1").replace("cpus=2", "cpus=1")
    result = advice_on(tmp_path, script, before=f"machine {machine}\n", team="")
    assert actions_of(finding_of(result, "overloaded-node")) == ["interleave"]


def test_data_is_not_sent_to_a_node_without_room(tmp_path):
    result = advice_on(tmp_path, CASES["misplaced-pages"][1], before="machine bytes=48M\n")
    finding = finding_of(result, "misplaced-pages")
    assert (actions_of(finding), code_of(finding)) == ([], [])
    assert "no room" in finding["fix"]


def test_many_cheap_sites_with_one_cause_are_one_finding(tmp_path):
    fields = [Array(number, 4 * MIB, f"f{number}", f"f{number} = malloc(n);")
              for number in range(1, 61)]
    script = "".join(field.serial(count=8) for field in fields) + Array(99).healthy()
    result = advice_on(tmp_path, script)
    assert rules_of(result) == ["serial-first-touch"]
    finding = result["rows"][0]
    assert sorted(site["variable"] for site in finding["sites"]) == sorted(
        field.variable for field in fields)
    assert finding["cost"] == sum(site["cost"] for site in finding["sites"]) == 60 * 8 * 1e6
    assert len([line for line in code_of(finding) if "numaprof_partition" in line]) == 60


def test_the_placing_line_is_the_one_whose_pages_cost_most(tmp_path):
    script = (GRID.alloc() + GRID.touch(part=(0, 0.75), code="cold@/src/app.c:70")
              + GRID.touch(part=(0.75, 1), code="hot@/src/app.c:71")
              + GRID.use(MAIN, (0, 0.75), count=384) + GRID.use(WORKER, (0.75, 1)))
    finding = finding_of(advice_on(tmp_path, script), "serial-first-touch")
    assert [line["line"] for line in finding["lines"] if line["role"] == "first-touched"] == [71]
    assert code_of(finding)[1] == (
        'numaprof_place(grid, n * sizeof *grid, "0,0,0,1"); /* after app.c:1 */')


def test_what_no_placement_could_make_local_is_no_finding(tmp_path):
    halo = GRID.use(MAIN, (0.5, 1), count=16) + GRID.use(WORKER, (0, 0.5), count=16)
    assert advice_on(tmp_path, (GRID.alloc() + GRID.touch_halves()
                                + (GRID.use_halves() + halo) * 4))["rows"] == []


def test_data_that_is_only_read_may_be_copied_but_gets_no_code_for_that(tmp_path):
    (finding,) = advice_on(tmp_path, interleaved(GRID) + GRID.use_everywhere())["rows"]
    assert (actions_of(finding), code_of(finding)) == (["replicate"], [])


def test_blocks_that_come_and_go_get_no_placing_call(tmp_path):
    step = GRID.use_halves(16) + GRID.free() + GRID.alloc()
    script = GRID.alloc() + GRID.touch() + step * 50 + GRID.serial(count=16) + GRID.free()
    finding = finding_of(advice_on(tmp_path, script), "serial-first-touch")
    assert actions_of(finding)[0] == "reuse-block"
    assert "numaprof_" not in finding["fix"]


def test_recycled_pages_name_the_block_that_had_them(tmp_path):
    finding = finding_of(advice_on(tmp_path, CASES["recycled-pages"][1]), "recycled-pages")
    assert "recycled from early (setup.c:1)" in finding["evidence"]
    assert actions_of(finding) == ["partition", "fresh-pages"]


@pytest.mark.parametrize("use, rule, call", [
    (GRID.use_halves(), "serial-first-touch", "numaprof_place"),
    (GRID.use_everywhere(), "used-from-all-nodes", "numaprof_interleave")],
    ids=["split", "shared"])
def test_forked_workers_are_judged_like_threads(tmp_path, use, rule, call):
    forks = f"start pid={WORKER}\naffinity pid={WORKER} cpus=2\n"
    script = GRID.alloc() + GRID.touch() + forks + use.replace("tid=", "pid=")
    result = advice_on(tmp_path, script, team="affinity cpus=0\n")
    assert rules_of(result) == [rule]
    assert "2 processes use" in result["rows"][0]["evidence"]
    assert code_of(result["rows"][0])[1].startswith(f'{call}(grid, n * sizeof *grid, "0,1");')


def test_a_thread_policy_is_one_cause_and_its_cure_is_not_advised_twice(tmp_path):
    script = "policy mode=interleave nodes=0,1\n" + "".join(
        interleaved(array) + array.use_halves() for array in (GRID, Array(2)))
    (finding,) = advice_on(tmp_path, script)["rows"]
    assert (finding["rule"], len(finding["sites"])) == ("contradicting-policy", 2)
    assert code_of(finding) == ["numactl --localalloc COMMAND"]
    (finding,) = advice_on(tmp_path, script,
                           before="run argv='numactl --localalloc ./app'\n")["rows"]
    assert code_of(finding) == []


@pytest.mark.parametrize("before, first_action, command", [
    ("machine sockets=1 thp=madvise", ["huge-pages"], "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"),
    ("machine sockets=1 thp=madvise\nrun env=GLIBC_TUNABLES=glibc.malloc.check=3", ["huge-pages"],
     "GLIBC_TUNABLES='glibc.malloc.check=3':glibc.malloc.hugetlb=1"),
    ("machine sockets=1 thp=never", [], "echo madvise"),
    ("machine sockets=1 thp=always", [], "is not known")])
def test_huge_pages_are_advised_as_the_machine_allows(tmp_path, before, first_action, command):
    (finding,) = advice_on(tmp_path, gather(LARGE), before=before + "\n")["rows"]
    assert actions_of(finding)[:1] == first_action
    assert command in finding["fix"]


def test_one_node_leaves_only_the_rules_on_placement_unchecked(tmp_path):
    result = advice_on(tmp_path, GRID.alloc() + GRID.touch() + GRID.use(MAIN),
                       before="machine sockets=1\n", team="")
    unchecked = {entry["rule"] for entry in result["summary"]["unchecked"]}
    assert "serial-first-touch" in unchecked
    assert not unchecked & {"needs-huge-pages", "refaulting"}


def test_a_recording_is_never_told_to_use_record(tmp_path):
    result = advice_on(tmp_path, GRID.alloc() + GRID.use_halves(more="node=0"))
    assert rules_of(result) == ["misplaced-pages"]
    assert "is unknown, and so is the cause" in result["rows"][0]["evidence"]
    assert not any("numaprof record" in entry["reason"] for entry in result["summary"]["unchecked"])
