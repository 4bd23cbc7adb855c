"""numaprof attach: who is followed, what memory is called, and how it ends."""
import os
import signal

import pytest

from support.recording_tools import (SIMPLE, STEERED, Records, attached, started, steered, tell,
                                     wait_until)
from support.harness import NUMAPROF, line_of, needs_root, numaprof, report, row_at, run, workload


@pytest.fixture
def profile(tmp_path):
    return tmp_path / "attach.nprof"


def attach_during(target, profile, words, *options):
    with attached(profile, target.pid, *options) as client:
        tell(target, *words)
        client.send_signal(signal.SIGINT)
        assert client.wait(60) == 0, client.stderr.read()


def busy_threads(profile):
    return {row["name"] for row in report(profile, "--by-thread")["rows"] if row["samples"] > 20}


def test_threads_old_and_new_and_new_children_are_followed(profile):
    with steered() as target:
        attach_during(target, profile, ["threads", "children", "spawn"])
        tell(target, "work")
    assert busy_threads(profile) == {"old-thread", "new-thread", "new-child", "simple"}
    assert Records(profile).samples_by_function()["use_heap"] > 20
    result = report(profile, "--by-alloc-site")
    assert result["summary"]["complete"]
    assert result["rows"][0]["kind"] == "before-attach"


def test_tree_takes_the_children_that_exist(profile):
    with steered() as target:
        attach_during(target, profile, ["children"], "--tree")
    assert busy_threads(profile) == {"old-child", "new-child"}


def test_exec_is_followed_and_the_targets_exit_ends_the_attach(profile):
    with steered() as target, attached(profile, target.pid) as client:
        tell(target, "work")
        tell(target, "exec", wait=False)
        assert client.wait(60) == 0
        assert "the recording has ended" in client.stderr.read()
        assert target.wait(60) == 0
    functions = Records(profile).samples_by_function()
    assert functions["obey"] > 40 and functions["use_heap"] > 20
    assert report(profile)["summary"]["complete"]


@needs_root
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_new_mappings_are_named_and_pools_are_not(profile, flags):
    with steered(workload(STEERED, *flags)) as target:
        attach_during(target, profile, ["allocate", "small"])
    result = report(profile, "--by-alloc-site")
    for marker, kind, mib, variable in (("malloc", "heap", 64, "block"),
                                        ("mmap", "mapping", 16, "area"),
                                        ("mremap", "mapping", 128, "area")):
        row = row_at(result, STEERED, marker)
        assert row["variable"] == variable
        assert (row["kind"], row["bytes"] >> 20, row["allocations"]) == (kind, mib, 1)
        assert 30 < row["samples"] < 120
    small = line_of(STEERED, "small")
    assert not [row for row in result["rows"] if row["kind"] == "heap" and row["line"] == small]
    arena = 2
    pools = [block for block in Records(profile).all if block.get("kind") == arena]
    assert len({block["tid"] for block in pools}) == 2


@needs_root
def test_heap_probes_count_each_block_once(profile):
    with steered() as target:
        attach_during(target, profile, ["allocate"], "--heap-probes")
    row = row_at(report(profile, "--by-alloc-site"), STEERED, "malloc")
    assert (row["bytes"], row["allocations"], row["variable"]) == (64 << 20, 1, "block")


def test_duration_ends_it(profile):
    with steered() as target:
        numaprof("attach", target.pid, "--duration", "0.3", "-o", profile)
        tell(target, "work")
    summary = report(profile)["summary"]
    assert summary["complete"] and summary["duration_s"] >= 0.3


def test_a_deleted_program_still_has_its_symbols(tmp_path, profile):
    program = tmp_path / "gone"
    run("cp", workload(STEERED), program)
    with steered(program) as target:
        program.unlink()
        run("cp", workload(SIMPLE), program)
        attach_during(target, profile, ["work"])
    assert Records(profile).samples_by_function()["obey"] > 40


@needs_root
def test_symbols_of_a_container_resolve_after_it_has_gone(tmp_path, profile):
    if run("unshare", "--mount", "--pid", "--fork", "true", check=False).returncode:
        pytest.skip("cannot make namespaces here")
    inside = tmp_path / "inside"
    inside.mkdir()
    script = ('mount -t tmpfs none "$1" && cd "$1" && cp "$2" "$3" . &&\n'
              'objcopy --only-keep-debug simple simple.debug && strip simple &&\n'
              'objcopy --add-gnu-debuglink=simple.debug simple && exec ./steered "$1/simple"')
    with steered("unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, "sh", inside,
                 workload(STEERED), workload(SIMPLE)) as target:
        with attached(profile, target.pid, "--tree") as client:
            client.send_signal(signal.SIGSTOP)
            tell(target, "work")
            tell(target, "exec", wait=False)
            assert target.wait(60) == 0
            client.send_signal(signal.SIGCONT)
            assert client.wait(60) == 0
    assert not list(inside.iterdir())
    functions = Records(profile).samples_by_function()
    assert functions["obey"] > 40 and functions["use_heap"] > 20


def test_a_missing_process_is_told(profile):
    profile.write_text("older")
    with started("true") as gone:
        gone.wait()
    result = numaprof("attach", gone.pid, "-o", profile, check=False)
    assert result.returncode == 1 and str(gone.pid) in result.stderr
    assert list(profile.parent.iterdir()) == [profile] and profile.read_text() == "older"


@needs_root
def test_missing_rights_are_told(public_dir):
    with steered() as target:
        result = run(public_dir / "prefix/bin" / NUMAPROF.name, "attach", target.pid, "-d", 1,
                     cwd=public_dir, user=65534, group=65534, extra_groups=[], check=False)
    assert result.returncode == 1 and str(target.pid) in result.stderr
    assert os.listdir(public_dir) == ["prefix"]


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "needs one process id"),
    (["firefox"], 2, "'firefox' is not a process id"),
    (["99999999", "--duration", "nan"], 2, "--duration takes a number"),
    (["99999999", "--duration", "5 parsecs"], 2, "--duration takes a number"),
    (["--cgroup", "no/such/group", "--tree"], 2, "not with --cgroup"),
    (["--cgroup", "no/such/group"], 1, "cannot open the cgroup no/such/group"),
])
def test_wrong_usage(tmp_path, arguments, status, message):
    result = numaprof("attach", *arguments, check=False, cwd=tmp_path)
    assert result.returncode == status and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_idle_attach_is_flushed_while_it_runs(profile):
    with steered() as target, attached(profile, target.pid):
        tell(target, "work")
        wait_until(lambda: len(Records(profile).samples) > 40, "samples to be flushed")
