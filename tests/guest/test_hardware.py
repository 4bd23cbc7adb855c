"""The hardware paths on a kernel with several nodes, where page faults stand in for a PMU."""
import json
import shutil

import pytest

from guest.cases import GuestCase
from support.harness import BUILD, report, row_at, workload
from support.made_up_pmu import faults_as_pmu, write_units

SOURCE = "hardware/fault_arrays.c"

HARDWARE = GuestCase("hardware", r"""
unshare --mount bash -euc '
  mount --bind "$UNITS" /sys/bus/event_source/devices
  LD_PRELOAD=$PMU numaprof record -o pebs.nprof -- taskset -c 0 "$APP" 0 1'
if command -v perf; then
  LD_PRELOAD=$PMU HOME=$PWD perf record -B --no-bpf-event --synth=no -e r1cd:upp -d --phys-data \
    --sample-cpu -o perf.data -- taskset -c 0 "$APP" 0 1
  numaprof import perf.data -o imported.nprof
fi
""", kernels=("6.12",), programs=lambda: {
    "APP": workload(SOURCE), "PMU": faults_as_pmu(),
    "UNITS": write_units(BUILD / "workloads" / "units", "sapphire-rapids")})

DOCTOR = GuestCase("doctor", r"""
echo 1 >/proc/sys/kernel/numa_balancing
numaprof doctor --self-test --format json >doctor.json || true
""", kernels=("6.12",), seconds=90)


@HARDWARE.on_each_kernel
def test_daemon_records_with_pebs_events(guest):
    result = report(guest.folder / "pebs.nprof", "--by-alloc-site")
    near, far = row_at(result, SOURCE, "near"), row_at(result, SOURCE, "far")
    assert result["summary"]["sampler"] == "pebs"
    assert (near["samples"], near["local"]) == (200, 200)
    assert (far["samples"], far["remote"]) == (300, 300)


@HARDWARE.on_each_kernel
def test_import_finds_nodes_by_physical_address(guest):
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    profile = guest.folder / "imported.nprof"
    touch = max(report(profile, "--by-access-site")["rows"], key=lambda row: row["samples"])
    assert touch["function"] == "touch"
    assert (touch["local"], touch["remote"], touch["unplaced"]) == (350, 300, 0)


@DOCTOR.on_each_kernel
def test_doctor_sees_the_tiers_and_finds_pages_on_every_node(guest):
    result = json.loads(guest.text("doctor.json"))
    rows = {row["check"]: row for row in result["rows"]}
    assert [node["kind"] for node in result["summary"]["nodes"]] == ["dram", "dram", "hbm"]
    assert "numa_balancing=0" in rows["numa-balancing"]["fix"]
    # Which instruction a sample lands on is the emulator's choice, so the other checks may fail.
    assert rows["timer-node"]["status"] == rows["timer-cpu"]["status"] == "ok", result["rows"]
