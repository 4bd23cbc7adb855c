"""Storms of tasks and stopped readers: the target is unharmed, and every loss is counted."""
import collections
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import socket_client as wire
from support.harness import NUMAPROF, NUMAPROFD, dump, numaprof, workload

SAMPLES = 0


def lost_events(records):
    return sum(one["count"] for one in records
               if one["record"] == "loss" and one["what"].lower() != "throttles")


def assert_complete_or_counted(records, kind, expected):
    seen = sum(one["record"] == kind for one in records)
    assert seen <= expected <= seen + lost_events(records), kind


def test_ten_thousand_short_threads(tmp_path):
    profile = tmp_path / "storm.nprof"
    result = numaprof("record", "-o", profile, "--", workload("service/storm.c"), 10000, input="\n")
    assert result.stdout == f"ready\n{sum(range(10000))}\n"
    records = dump(profile)
    assert_complete_or_counted(records, "task_start", 10001)
    assert_complete_or_counted(records, "task_exit", 10001)


def test_parallel_make_of_short_processes(tmp_path):
    names = [f"t{number}" for number in range(300)]
    (tmp_path / "Makefile").write_text(f"all: {' '.join(names)}\nt%:\n\t@touch $@\n")
    numaprof("record", "-o", "make.nprof", "--", "make", "-j16", cwd=tmp_path,
             env={"MAKEFLAGS": ""})
    assert all((tmp_path / name).exists() for name in names)
    records = dump(tmp_path / "make.nprof")
    programs = collections.defaultdict(set)
    for one in records:
        if one["record"] == "exec":
            programs[one["name"]].add(one["pid"])
    assert len(programs["touch"]) <= 300 <= len(programs["touch"]) + lost_events(records)
    assert_complete_or_counted(records, "task_start", 301)
    assert_complete_or_counted(records, "task_exit", 301)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) / os.sysconf("SC_CLK_TCK")


def let_run(pid, seconds):
    """Waits until the process has had that much more user time, which a stalled one never has."""
    goal, deadline = cpu_seconds(pid) + seconds, time.monotonic() + 100
    while cpu_seconds(pid) < goal:
        assert time.monotonic() < deadline, "the target does not get to run"
        time.sleep(0.02)


@pytest.fixture
def resident():
    with subprocess.Popen([workload("service/resident.c")], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.terminate()
        assert int(process.stdout.readline()) == sum(range(1 << 19))


def test_a_stopped_numaprof_stalls_nothing_and_catches_up(resident, tmp_path):
    profile = tmp_path / "stopped.nprof"
    with subprocess.Popen([NUMAPROF, "attach", "-q", str(resident.pid), "-o", profile]) as reader:
        try:
            while not profile.exists() or '"sample"' not in numaprof(
                    "dump", "--format", "json", profile, check=False).stdout:
                assert reader.poll() is None
                time.sleep(0.1)
            reader.send_signal(signal.SIGSTOP)
            begin_ns = time.monotonic_ns()
            let_run(resident.pid, 1)
            end_ns = time.monotonic_ns()
        finally:
            reader.send_signal(signal.SIGCONT)
            reader.terminate()
    meanwhile = [one["period"] for one in dump(profile)
                 if one["record"] == "sample" and begin_ns <= one["time_ns"] <= end_ns]
    assert sum(meanwhile) > 0.5e9


def test_a_stopped_daemon_stalls_nothing_and_counts_what_its_rings_lost(resident):
    with wire.private_daemon(NUMAPROFD) as client:
        client.hello()
        client.start(resident.pid, hz=10000)
        client.daemon.send_signal(signal.SIGSTOP)
        begin = cpu_seconds(resident.pid)
        let_run(resident.pid, 2.5)
        client.daemon.send_signal(signal.SIGCONT)
        client.read_until(lambda: client.lost(SAMPLES) > 0)
        ran = cpu_seconds(resident.pid) - begin
        client.stop()
    assert client.samples + client.lost(SAMPLES) == pytest.approx(10000 * ran, rel=0.4)
