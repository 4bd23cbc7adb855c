"""A private numaprofd, as its socket shows it."""
import contextlib
import os
import signal
import subprocess
import threading

import pytest

from support import socket_client as wire
from support.harness import NUMAPROFD, needs_root, run, workload

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def client():
    with wire.private_daemon(NUMAPROFD) as connected:
        connected.hello()
        yield connected


@contextlib.contextmanager
def running(*command, **options):
    """A process that has printed its first line."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          start_new_session=True, **options) as process:
        try:
            process.first_line = process.stdout.readline()
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def resident():
    with running(workload("service/resident.c")) as process:
        yield process


def release(process):
    process.stdin.write("\n")
    process.stdin.flush()


def test_a_newer_client_gets_the_newest_common_protocol():
    with wire.private_daemon(NUMAPROFD) as client:
        welcome = client.hello(1, 99)
    assert (welcome.number(1), welcome.number(3)) == (1, 0)


def test_no_common_protocol_is_refused_with_both_ranges():
    with wire.private_daemon(NUMAPROFD) as client:
        with pytest.raises(wire.Refused, match="protocols 7 to 9.*speaks 1 to 1") as refusal:
            client.hello(7, 9)
    assert refusal.value.code == wire.PROTOCOL


def test_inspect_tells_the_machine_and_each_ability(client):
    inspection = client.ask(wire.INSPECT, {}, wire.INSPECTION)
    assert inspection.part(1).text(2).startswith(os.uname().release)
    abilities = {ability.text(1): ability for ability in inspection.parts(2)}
    assert set(abilities) == {"pebs", "ibs", "timer", "ebpf", "move_pages", "pagemap"}
    assert abilities["timer"].number(2) and all(one.text(3) for one in abilities.values())


def test_refusals_name_the_cause_and_leave_the_connection_usable(client, resident):
    with pytest.raises(wire.Refused, match="there is no process 4999999"):
        client.start(4999999)
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    try:
        with pytest.raises(wire.Refused, match=f"is a thread of process {os.getpid()}"):
            client.start(thread.native_id)
    finally:
        done.set()
    with subprocess.Popen(["true"]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        with pytest.raises(wire.Refused, match="it has ended"):
            client.start(zombie.pid)
    with pytest.raises(wire.Refused, match="no cgroup"):
        client.start(0, wire.CGROUP, cgroup=b"/sys/fs/cgroups")
    with pytest.raises(wire.Refused, match="no target of kind 77"):
        client.start(resident.pid, 77)
    with pytest.raises(wire.Refused, match="Hz"):
        client.start(resident.pid, hz=2_000_000_000)
    client.start(resident.pid)
    client.stop()


def test_an_attach_starts_with_its_catalog_and_a_snapshot(client, resident):
    client.start(resident.pid)
    client.read_until(lambda: client.samples > 50)
    client.stop()
    assert all(any(catalog.has(field) for catalog in client.catalogs) for field in (2, 3, 4))
    (start,) = client.events_of(wire.TASK_START)
    assert (start.number(1), start.number(2)) == (client.started_ns, resident.pid)
    assert min(event.number(1) for event in client.events) == client.started_ns
    assert client.watermarks == sorted(client.watermarks)
    assert not client.finished.number(3)


def test_a_command_counts_from_its_exec_until_its_last_process_ends(client):
    script = "echo; read go; i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; " \
             "exec sh -c '(sleep 0.2; exec true) & echo $!'"
    with running("sh", "-c", script) as shell:
        client.start(shell.pid, wire.COMMAND)
        release(shell)
        orphan = int(shell.stdout.readline())
        client.read_to_end()
    execs = client.events_of(wire.EXEC)
    assert execs[0].number(2) == shell.pid
    assert min(event.number(1) for event in client.events_of(wire.MAPPING)) >= execs[0].number(1)
    assert (orphan, "true") in {(event.number(2), event.part(wire.EXEC).text(1)) for event in execs}
    assert client.samples < 30, "the counting loop before the exec was sampled"
    assert client.finished.text(2) == "the target ended"


@pytest.mark.parametrize("target", [wire.PROCESS, wire.TREE])
def test_only_a_tree_takes_existing_children_and_both_take_new_ones(client, target):
    with running("sh", "-c", "sleep 100 & echo $!; read go; sleep 100 & echo $!; wait") as shell:
        client.start(shell.pid, target)
        release(shell)
        old, new = int(shell.first_line), int(shell.stdout.readline())
        client.stop()
    assert client.pids() == {shell.pid, new} | ({old} if target == wire.TREE else set())


def test_after_a_kill_of_the_daemon_the_worker_sends_what_it_has(client, resident):
    client.start(resident.pid)
    client.read_until(lambda: client.samples > 0)
    client.daemon.kill()
    client.daemon.wait()
    client.read_to_end()
    assert (client.finished.text(2), client.finished.number(3)) == ("numaprofd died", 1)
    assert resident.poll() is None


@needs_root
def test_an_ordinary_user_is_told_what_is_approximate(public_dir, resident):
    program = public_dir / "resident"
    run("cp", workload("service/resident.c"), program)
    with wire.private_daemon(public_dir / "prefix/sbin/numaprofd", **NOBODY) as client, \
            running(program, **NOBODY) as own:
        client.hello()
        with pytest.raises(wire.Refused, match="it runs as another user") as refusal:
            client.start(resident.pid)
        assert refusal.value.code == wire.PERMISSION
        client.start(own.pid)
        client.read_until(lambda: client.samples > 20)
        client.stop()
    (coverage,) = [catalog.part(4) for catalog in client.catalogs if catalog.has(4)]
    assert [coverage.number(field) for field in range(1, 6)] == [1, 1, 1, 0, 2]
    assert "approximate" in client.notes["no-ebpf"]


def test_a_bad_configuration_line_is_named(tmp_path):
    path = tmp_path / "numaprofd.conf"
    path.write_text("# limits\nmax_clients = 9\nmax_clients_per_user = many\n")
    result = run(NUMAPROFD, "--check-config", "--config", path, check=False)
    assert result.returncode == 1 and f"{path}:3: max_clients_per_user" in result.stderr


@pytest.mark.parametrize("arguments", [["--client-fd", "77"], ["--frobnicate"], ["extra"],
                                       ["--worker"]])
def test_wrong_usage(arguments):
    assert run(NUMAPROFD, *arguments, check=False).returncode == 2
