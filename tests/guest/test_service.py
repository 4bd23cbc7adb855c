"""numaprofd --socket: who gets what, bad clients, containers, hotplug, and its own death."""
import json
import re

import pytest

from guest.cases import GuestCase
from guest.service_shell import PRELUDE, START_SERVICE, programs
from support.harness import dump, report, row_at

SERVICE = GuestCase("service", PRELUDE + r"""
hooks() { # the loaded eBPF programs
  grep -c 'bpf_prog_[0-9a-f]\{16\}_' /proc/kallsyms || true
}
echo 1 >/proc/sys/net/core/bpf_jit_kallsyms
hooks >hooks-before
""" + START_SERVICE + r"""
install -m 4755 "$RESIDENT" /opt/case/setuid-resident
install -m 4755 /usr/bin/true /opt/case/setuid-true
install -m 4755 /usr/bin/setpriv /opt/case/setuid-setpriv
scenes setuid_exec groups bad_neighbours
ATTACH="$AS_A numaprof attach -q --sampler timer"
user_ticks() { cut -d' ' -f14 /proc/$1/stat; }
has_run() { [ "$(user_ticks $1)" -ge $2 ]; }

# Two rates at once, beside another user's busy process. Then a CPU comes and another goes.
echo 0 >/sys/devices/system/cpu/cpu3/online
launch $AS_B taskset -c 0 /opt/case/resident; other=$!
launch $AS_A taskset -c 1 /opt/case/resident; busy=$!
echo $busy >busy
$ATTACH $busy -F 1000 -o fast.nprof & fast=$!
$ATTACH $busy -F 200 -o slow.nprof & slow=$!
await has_sample fast.nprof
await has_sample slow.nprof
await has_run $busy $(($(user_ticks $busy) + 200))
kill $other $slow
wait $slow
echo 1 >/sys/devices/system/cpu/cpu3/online
taskset -pc 3 $busy
echo 0 >/sys/devices/system/cpu/cpu1/online
await has_sample fast.nprof ' cpu=3 '
kill $busy
wait $fast
echo 1 >/sys/devices/system/cpu/cpu1/online

# A program that exists only in its container's mount namespace, and ends during the recording.
mkdir -p /opt/case/private
launch unshare --pid --fork --mount-proc sh -c "mount -t tmpfs none /opt/case/private &&
  cp $RESIDENT /opt/case/private/app && exec $AS_A /opt/case/private/app"
contained=$(tr -d ' ' </proc/$!/task/$!/children)
$ATTACH "$contained" -o outside.nprof & outside=$!
await has_sample outside.nprof
kill -9 "$contained"
wait $outside

# numaprof in a container of its own, and then through the service.
cp "$STORM" /opt/case/
unshare --pid --fork --mount-proc $AS_A numaprof record -o inside.nprof -- /opt/case/storm 8
$AS_A numaprof record -o command.nprof -- sh -c '/opt/case/storm 8; true'

launch $AS_A /opt/case/resident; survivor=$!
$ATTACH $survivor -o killed.nprof 2>killed.log & client=$!
await has_sample killed.nprof
hooks >hooks-during
kill -9 $SERVICE_PID
wait $client || true
for _ in $(seq 20); do
  hooks >hooks-after
  ! cmp -s hooks-before hooks-after || break
  sleep 0.5
done
kill -0 $survivor && echo running >survivor
""", programs=lambda: programs(STORM="storm.c"), kernels=("6.12",), seconds=600)

pytestmark = SERVICE.on_each_kernel


def scene(guest, name):
    return json.loads(guest.text("scenes.json"))[name]


def samples(guest, name):
    return [record for record in dump(guest.folder / name) if record["record"] == "sample"]


@pytest.mark.parametrize("program", ["lasting", "brief", "and_back"])
def test_recording_stops_at_a_setuid_exec(guest, program):
    seen = scene(guest, "setuid_exec")[program]
    assert "privileged-process" in seen["notes"] and "privileged" in seen["reason"]
    assert seen["leaked"] == []


def test_a_cgroup_gives_the_callers_processes_in_it_late_comers_too(guest):
    seen = scene(guest, "groups")
    assert seen["cgroup"] == seen["members"]
    assert seen["own"] == seen["owned"]


def test_bad_clients_affect_nobody_else(guest):
    seen = scene(guest, "bad_neighbours")
    assert seen["garbage"] == [True] * 3
    assert re.search("limit of 3 clients.*max_clients_per_user", seen["over_limit"], re.DOTALL)
    assert seen["other_user"] == "recorded"
    assert (seen["pids"], seen["lost"]) == ([seen["target"]], 0)


def test_recordings_at_two_rates_measure_the_same_time(guest):
    fast, slow = samples(guest, "fast.nprof"), samples(guest, "slow.nprof")
    begin = max(fast[0]["time_ns"], slow[0]["time_ns"])
    end = min(fast[-1]["time_ns"], slow[-1]["time_ns"])
    fast, slow = ([one["period"] for one in each if begin <= one["time_ns"] <= end]
                  for each in (fast, slow))
    # Five standard deviations of keeping each sample with a chance of one in five.
    tolerance = 5 * (4 / len(fast)) ** 0.5
    assert tolerance < 0.8
    assert len(slow) == pytest.approx(len(fast) / 5, rel=tolerance)
    assert sum(slow) == pytest.approx(sum(fast), rel=tolerance)


def test_a_user_gets_no_sample_of_another_and_no_kernel_address(guest):
    taken = samples(guest, "fast.nprof")
    assert {one["pid"] for one in taken} == {int(guest.text("busy"))}
    assert max(int(str(one[field]), 0) for one in taken for field in ("ip", "address")) < 1 << 56


def test_a_cpu_that_comes_online_is_sampled(guest):
    assert {1, 3} <= {one["cpu"] for one in samples(guest, "fast.nprof")}
    assert report(guest.folder / "fast.nprof")["summary"]["complete"]


@pytest.mark.parametrize("side, source", [("outside", "resident.c"), ("inside", "storm.c")])
def test_a_container_is_profiled_with_its_symbols(guest, side, source):
    result = report(guest.folder / f"{side}.nprof", "--by-alloc-site")
    assert row_at(result, f"service/{source}", "array")["bytes"] > 0
    assert result["summary"]["complete"]


def test_record_through_the_service_follows_children_with_exact_histories(guest):
    profile = guest.folder / "command.nprof"
    result = report(profile, "--by-alloc-site")
    assert row_at(result, "service/storm.c", "array")["allocations"] == 8
    records = dump(profile)
    assert {one["name"] for one in records if one["record"] == "exec"} == {"sh", "storm"}
    assert not {"no-ebpf", "privileged-process"} & {one.get("code") for one in records}


def test_a_killed_service_leaves_no_probe_and_a_readable_profile(guest):
    before, during, after = (int(guest.text(f"hooks-{when}"))
                             for when in ("before", "during", "after"))
    assert before == after < during
    assert guest.text("survivor") == "running\n"
    summary = report(guest.folder / "killed.nprof")["summary"]
    assert summary["samples"] > 0 and not summary["complete"]
    assert "numaprofd died" in guest.text("killed.log")
