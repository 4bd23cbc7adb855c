"""numaprof record: the command is left as it is, and every failure is told plainly."""
import os
import resource
import shutil
import signal
import subprocess

import pytest

from support.recording_tools import SIMPLE, STEERED, Records, children_of, started, tell, wait_until
from support.harness import NUMAPROF, PREFIX, needs_root, numaprof, report, row_at, run, workload

LIFETIMES = "recording/lifetimes.c"
MIRROR = "recording/mirror.c"


@pytest.fixture
def profile(tmp_path):
    return tmp_path / "run.nprof"


def test_output_status_and_run_are_the_commands(profile):
    command = [str(workload(SIMPLE)), "30", "7"]
    result = numaprof("record", "-o", profile, *command, check=False,
                      env={"OMP_PROC_BIND": "close", "API_TOKEN": "secret"})
    assert (result.returncode, result.stdout) == (7, "done\n")
    assert f"numaprof report {profile}" in result.stderr
    records = Records(profile)
    (facts,), (end,) = records.of("run"), records.of("end")
    assert facts["command"] == command
    assert "OMP_PROC_BIND=close" in facts["environment"]
    assert not any("secret" in entry for entry in facts["environment"])
    assert (end["has_exit_status"], end["exit_status"]) == (True, 7)


def test_a_reused_address_splits_by_time_and_5_gib_has_its_size(profile):
    assert numaprof("record", "-o", profile, "--", workload(LIFETIMES)).stdout == "reused\n"
    result = report(profile, "--by-alloc-site")
    first, second, huge = (row_at(result, LIFETIMES, name) for name in ("first", "second", "huge"))
    assert 2 < second["samples"] / first["samples"] < 4.5
    assert (huge["bytes"], huge["allocations"]) == (5 << 30, 1)
    assert huge["samples"] > 30


def unusual_inheritance():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 4000))
    os.dup2(1, 9)
    os.close(0)
    os.close(2)


@pytest.mark.parametrize("prepare", [None, unusual_inheritance])
def test_the_command_inherits_what_it_would_have(profile, prepare):
    options = {"preexec_fn": prepare, "close_fds": False}
    alone = run(workload(MIRROR), **options).stdout
    assert numaprof("record", "-o", profile, "--", workload(MIRROR), **options).stdout == alone
    assert ("descriptor 9" in alone) == bool(prepare)
    assert report(profile)["summary"]["complete"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(profile, send):
    with started(NUMAPROF, "record", "-o", profile, "--", workload(MIRROR), "signals",
                 start_new_session=True) as client:
        assert client.stdout.readline() == "ready\n"
        send(client.pid, signal.SIGUSR1)
        assert client.stdout.readline() == "signal\n"
        client.send_signal(signal.SIGTERM)
        assert client.wait(60) == -signal.SIGTERM
        assert client.stdout.read() == ""
    assert report(profile)["summary"]["complete"]


def test_a_crash_is_told_and_passed_on(profile):
    result = numaprof("record", "-o", profile, "--", "sh", "-c", "kill -SEGV $$", check=False,
                      cwd=profile.parent)
    assert result.returncode == -signal.SIGSEGV
    assert "sh was killed by signal 11 (Segmentation fault)" in result.stderr
    assert Records(profile).of("end")[0]["signal"] == signal.SIGSEGV


def test_a_command_that_exits_at_once_gets_a_default_file_and_a_hint(tmp_path):
    result = numaprof("record", "true", cwd=tmp_path)
    (profile,) = tmp_path.iterdir()
    assert profile.match("true-*.nprof")
    assert "too few to judge by" in result.stderr
    assert report(profile)["summary"]["complete"]


@pytest.mark.parametrize("arguments, status, message", [
    (["--", "./missing"], 127, "cannot run ./missing: No such file"),
    (["--", "./run.nprof"], 126, "cannot run ./run.nprof: Permission denied"),
    (["--event", "NO_SUCH_EVENT", "touch", "ran"], None, "NO_SUCH_EVENT|PMU|hardware"),
    (["-F", "0", "touch", "ran"], 2, "-F takes a whole number from 1"),
    (["--sampler", "magic", "touch", "ran"], 2, "auto, pebs, ibs or timer"),
    (["--sampler", "timer", "--ldlat", "30", "touch", "ran"], 2, "need a hardware sampler"),
    (["-o", "no/folder", "touch", "ran"], 1, "cannot write no/folder: No such file"),
    (["-o", "/dev/full", "touch", "ran"], 1, "No space left on device"),
    (["-o", "%rank%.nprof", "touch", "ran"], 2, "no launcher has set a rank"),
    ([], 2, "needs a command"),
])
def test_a_failed_start_runs_nothing_and_keeps_the_older_file(profile, arguments, status, message):
    profile.write_text("older")
    result = numaprof("record", "-o", profile, *arguments, check=False, cwd=profile.parent)
    assert result.returncode in ((status,) if status else (1, 2))
    assert any(part in result.stderr for part in message.split("|")), result.stderr
    assert list(profile.parent.iterdir()) == [profile]
    assert profile.read_text() == "older"


def test_a_file_that_cannot_grow_does_not_harm_the_command(profile):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    result = numaprof("record", "-o", profile, "--", workload(SIMPLE), 50, 5, check=False,
                      preexec_fn=limit)
    assert (result.returncode, result.stdout) == (5, "done\n")
    assert "File too large" in result.stderr


@needs_root
def test_a_full_disk_does_not_harm_the_command(tmp_path):
    script = ('mount -t tmpfs -o size=4k none "$1" || exit 99\n'
              '"$2" record -F 10000 -o "$1/run.nprof" -- "$3" 300 5')
    result = run("unshare", "--mount", "sh", "-c", script, "sh", tmp_path, NUMAPROF,
                 workload(SIMPLE), check=False)
    if result.returncode == 99 or "unshare failed" in result.stderr:
        pytest.skip("cannot mount a small file system here")
    assert (result.returncode, result.stdout) == (5, "done\n")
    assert "No space left on device" in result.stderr


def has_symbols(profile):
    result = numaprof("dump", "--catalog", profile, check=False)
    return '"gather"' in result.stdout


@pytest.mark.parametrize("victim", ["numaprof", "numaprofd"])
def test_kill_9_leaves_a_readable_profile_and_the_command_running(profile, victim):
    with started(NUMAPROF, "record", "-o", profile, "--", workload(STEERED)) as client:
        assert client.stdout.readline() == "ready\n"
        tell(client, "work", "work")
        wait_until(lambda: has_symbols(profile) and report(profile)["summary"]["samples"] > 100,
                   "samples to be flushed")
        os.kill(children_of(client.pid).get(victim, client.pid), signal.SIGKILL)
        tell(client, "allocate", "small")
        _, messages = client.communicate(timeout=60)
    if victim == "numaprofd":
        assert client.returncode == 0
        assert "keeps what was recorded until then" in messages
    result = report(profile, "--by-alloc-site")
    assert not result["summary"]["complete"]
    assert row_at(result, STEERED, "old")["samples"] > 30


def test_a_moved_prefix_uses_its_own_daemon_and_agent(tmp_path, profile):
    moved = shutil.copytree(PREFIX, tmp_path / "moved", symlinks=True)
    script = ('grep -o "/.*agent.so" /proc/$$/maps\n'
              'for child in $(cat /proc/$PPID/task/$PPID/children); do\n'
              '  readlink /proc/$child/exe\n'
              'done')
    result = run(moved / "bin/numaprof", "record", "-o", profile, "sh", "-c", script)
    parts = {path for path in result.stdout.split() if path.endswith(("agent.so", "numaprofd"))}
    assert len(parts) == 2 and all(path.startswith(f"{moved}/") for path in parts)


@pytest.mark.parametrize("variable", ["PMIX_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_file_names_take_the_launchers_rank(tmp_path, variable):
    result = numaprof("record", "-o", "%exe%_%rank%_%host%_%pid%_100%.nprof", "sh", "-c", "echo $$",
                      cwd=tmp_path, env={"SLURM_PROCID": "3", variable: "12"})
    expected = f"sh_12_{os.uname().nodename}_{result.stdout.strip()}_100%.nprof"
    assert [path.name for path in tmp_path.iterdir()] == [expected]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_ranks_of_mpirun_merge_by_site(tmp_path):
    source = "recording/ranks.c"
    flags = run("mpicc", "--showme").stdout.split()[1:]
    result = run("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 3,
                 "--mca", "btl", "self,vader", "--mca", "pml", "ob1",
                 "--mca", "oob_tcp_if_include", "lo",
                 NUMAPROF, "record", "-o", "run-%rank%.nprof", "--", workload(source, *flags),
                 cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert result.stdout == "sum of ranks: 3\n"
    profiles = [tmp_path / f"run-{rank}.nprof" for rank in range(3)]
    each = [row_at(report(path, "--by-alloc-site"), source, "slab") for path in profiles]
    merged = row_at(report(*profiles, "--by-alloc-site"), source, "slab")
    assert (merged["allocations"], merged["bytes"]) == (3, 3 * (16 << 20))
    assert merged["samples"] == sum(row["samples"] for row in each)
    assert each[2]["samples"] > 2 * each[0]["samples"] > 40
