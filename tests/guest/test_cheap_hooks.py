"""The hooks that take over during a recording: for a storm of faults, and for system calls."""
import pytest

from guest.cases import GuestCase
from support import flood
from support import probe_truth as truth
from support.harness import dump, workload

ROUNDS = 24

STORM = GuestCase("hooks-storm", f"""
numaprof record -F 100 -o flood.nprof -- sh -c '"$FLOOD" {ROUNDS} 0 2; bpftool link show >links'
""", lambda: {"FLOOD": workload(flood.SOURCE)}, kernels=("6.1", "6.12"))

# The command makes system calls until the tracepoint of system calls has lost its program.
CALLS = GuestCase("hooks-calls", r"""
"$COST" >alone.ns
numaprof record --no-agent -F 50 -o calls.nprof -- sh -c '
  "$COST" >early.ns
  while bpftool link show | grep -q sys_enter; do "$COST" >/dev/null; done
  "$COST" >late.ns
  exec "$FILL" 3 1'
""", lambda: {"COST": workload("service/system_calls.c"), "FILL": workload("probes/fill.c")},
    kernels=("6.12",), seconds=120)


@STORM.on_each_kernel
def test_estimated_touches_have_their_lines_and_nodes(guest):
    rows, is_noted = flood.touches(guest.folder / "flood.nprof")
    assert is_noted
    flood.assert_bytes(rows, ROUNDS, 0.005)
    for name in flood.LINES:
        assert {node["node"]: node["bytes"] for node in rows[name]["nodes"]} == pytest.approx(
            dict.fromkeys((0, 1), ROUNDS * flood.BYTES_A_ROUND / 2), rel=0.005), name


@STORM.on_each_kernel
def test_a_storm_leaves_no_hook_on_the_faults_of_user_code(guest):
    assert "page_fault_kernel" in guest.text("links")
    assert "page_fault_user" not in guest.text("links")


@STORM.on_each_kernel
def test_interleaved_pages_make_few_records(guest):
    interleaved = 8
    runs = [record for record in dump(guest.folder / "flood.nprof")
            if record["record"] == "touch" and record["flags"] & interleaved]
    assert sum(run["bytes"] for run in runs) > 20 * truth.PAGE * len(runs) > 0


@CALLS.on_each_kernel
def test_hooks_on_functions_see_mappings_and_spare_other_calls(guest):
    """The guest's clock counts instructions, so these times do not depend on the host."""
    alone, early, late = (float(guest.text(f"{name}.ns")) for name in ("alone", "early", "late"))
    assert late < 1.02 * alone < early
    assert [record["bytes"] for record in dump(guest.folder / "calls.nprof")
            if record["record"] == "block" and not record["flags"]].count(3 << 20) == 1
