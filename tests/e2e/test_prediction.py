"""Which node each thread gets in a prediction, whatever else runs beside its team."""
import pytest

from support.harness import numaprof, report
from support.made_up import made_up

ARRAY = "alloc pid={pid} addr=64M bytes=64M stack=f@a.c:1\ntouch pid={pid} addr=64M bytes=64M"


def work(tid, code="sweep@a.c:3", count=200, pid=100):
    return f"sample pid={pid} tid={tid} addr=64M stride=64K node=0 count={count} code={code}"


def thread(tid, pid=100):
    return f"start pid={pid} tid={tid} parent_pid={pid} parent_tid={pid}"


def child(pid, name=None):
    forked = f"start pid={pid} parent_pid=100 parent_tid=100"
    return f"{forked}\nexec pid={pid} name={name}" if name else forked


def profile_of(path, *lines):
    start = ["machine sockets=1", "start existed name=app", ARRAY.format(pid=100)]
    return made_up(path, "\n".join([*start, *lines]))


def nodes(*arguments):
    return {row["tid"]: row["node"] for row in report(*arguments, "--by-thread")["rows"]}


SPIN = "libgomp.so.1!gomp_barrier_wait"
TEAM = [thread(101), thread(102), thread(103), *map(work, (100, 101, 102, 103))]
BESIDE_THE_TEAM = {
    "alone": TEAM,
    "shell-command": [child(200, "seq"), child(201, "grep"), work(200, "seq!main", pid=200),
                      work(201, "grep!main", pid=201), "exit pid=200", "exit pid=201", *TEAM],
    "forked-helper": [child(200), *TEAM, work(200, "save@a.c:9", 800, pid=200)],
    "busy-logger-first": [thread(150), *TEAM, work(150, "log@a.c:9", 800)],
    "two-busy-services-last": [*TEAM, thread(150), thread(151), work(150, "log@a.c:9"),
                               work(151, "watch@a.c:8")],
    "another-pool": [*TEAM, *map(thread, range(150, 154)),
                     *(work(tid, "collect@gc.c:1") for tid in range(150, 154))],
    "service-in-libc": [*TEAM, thread(150), work(150, "log@a.c:9"),
                        *(work(tid, "libc.so.6!memcpy", 50) for tid in (101, 150))],
    "progress-thread": [*TEAM, thread(150),
                        *(work(tid, "libopen-pal.so.40!opal_progress") for tid in (100, 150))],
    "member-that-only-waits": [thread(101), thread(102), thread(103), *map(work, (100, 101, 102)),
                               work(101, SPIN, 1), work(103, SPIN)],
    "stages-of-a-pipeline": [thread(101), thread(102), thread(103),
                             *(work(tid, f"stage{tid}@a.c:{tid}") for tid in range(100, 104))],
}


@pytest.mark.parametrize("case", BESIDE_THE_TEAM)
def test_a_team_of_four_is_split_in_two(tmp_path, case):
    found = nodes(profile_of(tmp_path / "a.nprof", *BESIDE_THE_TEAM[case]), "--emulate-nodes", 2)
    assert [found[tid] for tid in range(100, 104)] == [0, 0, 1, 1]


def test_a_program_under_a_wrapper_script_has_the_whole_machine(tmp_path):
    profile = profile_of(tmp_path / "a.nprof", work(100, "bash!main"), child(200, "solver"),
                         thread(201, 200), work(200, pid=200), work(201, pid=200))
    assert nodes(profile, "--emulate-nodes", 2) == {100: 0, 200: 0, 201: 1}
    assert "2 working threads" in report(profile, "--emulate-nodes", 2)["summary"]["prediction"]


@pytest.mark.parametrize("options, expected", [
    (["--emulate-nodes", 2], [0, 0, 1, 1]),
    (["--emulate-nodes", 4], [0, 1, 2, 3]),
    (["--emulate-nodes", 4, "--ranks-per-node", 1], [0, 0, 1, 1]),
    (["--emulate-nodes", 2, "--ranks-per-node", 2], [0, 0, 0, 0])])
def test_ranks_in_one_profile_share_the_machine(tmp_path, options, expected):
    profile = profile_of(
        tmp_path / "a.nprof", child(200, "rank"), child(300, "rank"), thread(301, 300),
        thread(201, 200), *(work(tid, pid=tid // 100 * 100) for tid in (200, 201, 300, 301)))
    found = nodes(profile, *options)
    assert [found[tid] for tid in (200, 201, 300, 301)] == expected


def test_ranks_in_files_of_their_own(tmp_path):
    ranks = [profile_of(tmp_path / f"{rank}.nprof", f"run rank={rank}", *TEAM)
             for rank in (5, 0, 2, 3)]
    spread = report(*ranks, "--emulate-nodes", 2)["summary"]
    assert spread["remote_share"] == 0.5
    assert "ranks-spread" in [note["code"] for note in spread["notes"]]

    bound = report(*ranks, "--by-thread", "--emulate-nodes", 2, "--ranks-per-node", 2)
    assert {(row["rank"], row["node"]) for row in bound["rows"]} == {(0, 0), (2, 1), (3, 1), (5, 0)}
    assert bound["summary"]["remote_share"] == 0
    assert not any("ranks-per-node" in note["text"] for note in bound["summary"]["notes"])


@pytest.mark.parametrize("options, cause", [
    (["--ranks-per-node", 1], "--emulate-nodes 2"),
    (["--ranks-per-node", 0, "--emulate-nodes", 2], "from 1 to")])
def test_a_layout_needs_a_machine_and_a_number(tmp_path, options, cause):
    refusal = numaprof("report", profile_of(tmp_path / "a.nprof"), *options, check=False)
    assert refusal.returncode == 2 and cause in refusal.stderr
