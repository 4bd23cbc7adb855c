"""numaprof record stays out of the way of the command's descriptors and signals."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.harness import NUMAPROF, numaprof, report, run, workload
from support.recording_tools import STEERED, Records, started, tell, wait_until

# Prints the number of each signal that it gets, until SIGTERM.
LISTENER = """
import signal
wanted = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    print(int(number), flush=True)
"""


@pytest.fixture
def profile(tmp_path):
    return tmp_path / "run.nprof"


def family_of(pid):
    children = [child for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()]
    return [pid, *(member for child in children for member in family_of(int(child)))]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.mark.parametrize("redirection", ["", "2>&9", ">&9"])
def test_a_reader_sees_the_end_of_a_pipe_when_the_command_closes_it(profile, redirection):
    reader, writer = os.pipe()
    script = f'exec 9>&{writer} {writer}>&- {redirection}; exec "$@"'
    with started("bash", "-c", script, "bash", NUMAPROF, "record", "-o", profile, "bash", "-c",
                 "echo hi >&9; exec >&- 2>&- 9>&-; read go", pass_fds=[writer]) as client:
        os.close(writer)
        assert run("cat", stdin=reader, timeout=60).stdout == "hi\n"
        assert client.poll() is None
        client.communicate("go\n", timeout=60)
        assert client.returncode == 0
    os.close(reader)
    assert report(profile)["summary"]["complete"]


def test_a_writer_sees_that_the_command_has_closed_its_input(profile):
    with started(NUMAPROF, "record", "-o", profile, "sh", "-c",
                 "exec <&-; echo closed; exec sleep 100") as client:
        assert client.stdout.readline() == "closed\n"
        with pytest.raises(BrokenPipeError):
            os.write(client.stdin.fileno(), b"x")
        client.terminate()
        client.wait(60)


def test_the_summary_reaches_a_pipe_that_others_kept_open(profile):
    script = '"$@" sh -c "exec 2>&-; sleep 1"; echo "status $?" >&2'
    result = run("sh", "-c", script, "sh", NUMAPROF, "record", "-o", profile)
    assert f"wrote {profile}" in result.stderr and result.stderr.endswith("status 0\n")


def test_every_signal_that_can_be_caught_is_passed_on_once(profile):
    numbers = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM})
    with started(NUMAPROF, "record", "-o", profile, "/usr/bin/python3", "-c", LISTENER) as client:
        assert client.stdout.readline() == "ready\n"
        for number in numbers:
            client.send_signal(number)
            assert client.stdout.readline() == f"{int(number)}\n"
        client.terminate()
        assert client.communicate(timeout=60)[0] == "" and client.returncode == 0
    assert report(profile)["summary"]["complete"]


def test_signals_to_every_process_of_the_job_leave_the_recording_running(profile):
    numbers = [signal.SIGUSR1, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGXCPU,
               signal.SIGRTMIN]
    ignoring = f"--ignore-signal={','.join(str(int(number)) for number in numbers)}"
    with started(NUMAPROF, "record", "-o", profile, "env", ignoring, workload(STEERED)) as client:
        assert client.stdout.readline() == "ready\n"
        for number in numbers:
            for pid in family_of(client.pid):
                os.kill(pid, number)
        tell(client, "work", "work")
        client.communicate(timeout=60)
        assert client.returncode == 0
    assert report(profile)["summary"]["complete"]
    assert Records(profile).samples_by_function()["gather"] > 30


def test_record_stops_and_continues_with_the_command(profile):
    with started(NUMAPROF, "record", "-o", profile, "sh", "-c", "echo $$; read go",
                 process_group=0) as client:
        command = int(client.stdout.readline())
        client.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(client.pid) == state_of(command) == "T", "both to stop")
        client.send_signal(signal.SIGCONT)
        client.communicate("go\n", timeout=60)
        assert client.returncode == 0


def test_a_child_that_outlives_the_command_is_mentioned(profile):
    reader, writer = os.pipe()
    result = numaprof("record", "-o", profile, "sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 &",
                      stdin=reader)
    os.close(writer)
    os.close(reader)
    assert "1 process that it started ran on unrecorded" in result.stderr
    assert "children-ran-on" in {note["code"] for note in Records(profile).of("note")}
    waited = numaprof("record", "-o", profile, "sh", "-c", "true & wait", stdin=subprocess.DEVNULL)
    assert "unrecorded" not in waited.stderr
