"""CPUs that come online, and CPUs that a cpuset withholds, do not break a recording."""
import pytest

from guest.cases import GuestCase
from support.harness import dump, report, row_at, workload

HOTPLUG = GuestCase("cpu-hotplug", r"""
online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$online' EXIT
taskset -c 0 sh -c 'while :; do :; done' &
target=$!
numaprofd --socket /run/hotplug.socket &
until [ -S /run/hotplug.socket ]; do sleep 0.1; done

attach() { # daemon, profile
  NUMAPROF_SOCKET=$1 numaprof attach $target -o "$2" &
  clients="${clients:-} $!"
  until [ -e "$2" ]; do sleep 0.1; done
}
attach /run/hotplug.socket whole-cpus.nprof
echo 0 >$online
attach private threads.nprof
echo 1 >$online
taskset -p -c 1 $target
sleep 3
kill -TERM $clients
wait $clients
""", kernels=("6.12",), seconds=90)


@HOTPLUG.on_each_kernel
@pytest.mark.parametrize("profile", ["whole-cpus.nprof", "threads.nprof"])
def test_returning_cpu_is_sampled(guest, profile):
    records = dump(guest.folder / profile)
    cpus = [record["cpu"] for record in records if record["record"] == "sample"]
    assert cpus.count(1) >= 20


CPUSET = GuestCase("cpuset", r"""
echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
group=/sys/fs/cgroup/confined
mkdir $group
echo 2-3 >$group/cpuset.cpus
echo 0 >$group/cpuset.mems
(echo 0 >$group/cgroup.procs && exec numaprof record -o confined.nprof -- "$APP")
echo -cpuset >/sys/fs/cgroup/cgroup.subtree_control
""", kernels=("6.1",), programs=lambda: {"APP": workload("advice/two_arrays.c")})


@CPUSET.on_each_kernel
def test_a_recording_inside_a_cpuset_sees_the_whole_machine(guest):
    result = report(guest.folder / "confined.nprof", "--by-alloc-site")
    row = row_at(result, "advice/two_arrays.c", "first")
    assert row["remote"] == row["samples"] > 20
    assert row["unpinned_thread"] + row["unpinned_both"] == 0
