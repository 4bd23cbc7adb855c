"""The eBPF probes on this machine's kernel, against workloads that know what they did."""
import shutil
import subprocess

import pytest

from support import probe_truth as truth
from support.harness import needs_root, numaprof, run, workload
from support.probe_truth import BLOCK_END, BLOCK_HEAP, MIB, Recording

pytestmark = needs_root

STORM_SCRIPT = r"""
start storm "$HEAP" storm
target=$!
attach storm --heap-probes $target
touch go
await grep -q after_storm storm.facts
touch done
wait $target
wait $recorder
"""


@pytest.fixture(scope="module")
def touches(tmp_path_factory):
    folder = truth.run_script(tmp_path_factory.mktemp("touches"),
                              'record touches "$TOUCHES" orders kinds')
    return Recording(folder, "touches")


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    folder = truth.run_script(tmp_path_factory.mktemp("calls"), truth.CALLS_SCRIPT)
    return Recording(folder, "calls")


@pytest.mark.parametrize("check", truth.TOUCH_CHECKS)
def test_first_touches(touches, check):
    check(touches)


@pytest.mark.parametrize("check", truth.CALL_CHECKS)
def test_calls(calls, check):
    check(calls)


def test_pid_namespaces(tmp_path):
    truth.pids_are_the_daemons(truth.run_script(tmp_path, truth.NAMESPACES_SCRIPT))


def test_touches_that_cannot_merge_are_all_there(tmp_path):
    truth.run_script(tmp_path, 'record fill "$FILL" 128 7919; rm fill.facts')
    profile = Recording(tmp_path, "fill")
    (array,) = profile.blocks_at("probes/fill.c", "array")
    pages = [touch["address"] for touch in profile.all("touch")
             if 0 <= touch["address"] - array["address"] < array["bytes"]]
    assert sorted(pages) == list(range(array["address"], array["address"] + 128 * MIB, 4096))


def test_arrays_that_one_loop_fills_make_few_records(tmp_path):
    recording = Recording(truth.run_script(tmp_path, 'record loop "$SIDE_BY_SIDE"'), "loop")
    address, size = recording.extent("arrays")
    runs = [touch["bytes"] for touch in recording.all("touch")
            if 0 <= touch["address"] - address < size]
    assert sum(runs) == size
    assert len(runs) < size / truth.PAGE / 3


def test_heap_probes_give_exact_blocks(tmp_path):
    truth.heap_probes_give_exact_blocks(truth.run_script(tmp_path, truth.HEAP_SCRIPT))


def test_heap_probes_back_off_and_say_so(tmp_path):
    profile = Recording(truth.run_script(tmp_path, STORM_SCRIPT), "storm")
    assert len(profile.all("note", code="heap-probes-backed-off")) == 1
    address = profile.facts["before_storm"]["address"]
    assert [(block["address"], block["flags"]) for block in profile.all("block", kind=BLOCK_HEAP)
            ] == [(address, 0), (address, BLOCK_END)]


def refusal(folder, *command):
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            result = numaprof("attach", "--heap-probes", target.pid, cwd=folder, check=False)
            assert target.poll() is None
        finally:
            target.kill()
    assert result.returncode == 1 and not list(folder.glob("*.nprof"))
    return result.stderr


def test_heap_probes_refuse_a_program_marked_as_go(tmp_path):
    program = shutil.copy(workload("probes/heap.c"), tmp_path)
    (tmp_path / "info").write_bytes(b"\xff Go buildinf:")
    run("objcopy", f"--add-section=.go.buildinfo={tmp_path}/info", program)
    assert "runs Go code" in refusal(tmp_path, program)


def test_heap_probes_refuse_a_seccomp_filter(tmp_path):
    assert "seccomp filter" in refusal(tmp_path, workload("probes/heap.c"), "seccomp")


def test_heap_probes_need_the_allocators_symbols(tmp_path):
    program = workload("probes/heap.c", "-static", "-s")
    assert "cannot find malloc and free" in refusal(tmp_path, program)
