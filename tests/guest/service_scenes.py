"""Runs inside the guest as root: uses the service as several users, and prints what happened.

Usage: service_scenes.py SOCKET SCENE... The output is one JSON object, by scene.
"""
import contextlib
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import socket_client as wire  # noqa: E402

A, B = 1001, 1002
SOCKET = sys.argv[1]
RESIDENT = "/opt/case/resident"


@contextlib.contextmanager
def acting_as(uid):
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def connect(uid, greet=True):
    with acting_as(uid):
        client = wire.connect(SOCKET)
    client.socket.settimeout(240)
    if greet:
        client.hello()
    return client


@contextlib.contextmanager
def running(uid, *command, group=None):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, user=uid, extra_groups=[],
                          group=uid if group is None else group) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def attempt(uid, pid, **request):
    try:
        with connect(uid) as client:
            client.start(pid, **request)
            client.stop()
    except wire.Refused as refusal:
        return str(refusal)
    return "recorded"


def service_pid():
    return int(os.environ["SERVICE_PID"])


def children():
    text = Path(f"/proc/{service_pid()}/task/{service_pid()}/children").read_text()
    return [int(word) for word in text.split()]


EARLIER_WORKERS = children()


def workers():
    return [pid for pid in children() if pid not in EARLIER_WORKERS]


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {line.split(":")[0]: line.split()[1:] for line in lines}


def descriptors():
    links = []
    for entry in Path(f"/proc/{service_pid()}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(entry))
    return links


def perf_events():
    return descriptors().count("anon_inode:[perf_event]")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited for a minute"
        time.sleep(0.05)


def settled_usage():
    wait_until(lambda: not workers())
    connect(0).close()  # an answer shows that the service is not in the middle of closing
    time.sleep(0.3)
    kinds = Counter(re.sub(r"\d+", "", link) for link in descriptors())
    return {"descriptors": kinds, "kib": int(status(service_pid())["RssAnon"][0])}


def access():
    with_capability = ["setpriv", f"--reuid={A}", f"--regid={A}", "--clear-groups",
                       "--inh-caps=+net_raw", "--ambient-caps=+net_raw"]
    with running(A, RESIDENT, "nap") as own, running(B, RESIDENT, "nap") as other, \
            running(A, RESIDENT, "undumpable") as undumpable, \
            running(A, RESIDENT, "nap", group=B) as other_group, \
            running(0, *with_capability, RESIDENT, "nap") as capable, \
            running(A, "unshare", "--map-root-user", RESIDENT, "nap") as contained:
        targets = {"own": own.pid, "other": other.pid, "root": 1, "undumpable": undumpable.pid,
                   "other_group": other_group.pid, "capable": capable.pid,
                   "own_namespace": contained.pid}
        seen = {name: attempt(A, pid) for name, pid in targets.items()}
        seen["by_root"] = attempt(0, undumpable.pid)
        seen["too_fast"] = attempt(A, own.pid, hz=99999)
        seen["event"] = attempt(A, own.pid, event=b"cycles")
        seen["heap_probes"] = attempt(A, own.pid, heap_probes=True)
        with connect(A) as client:
            client.start(own.pid)
            # The newest worker, in case the last has yet to be reaped.
            worker = max(workers())
            seen["worker"] = {name: status(worker)[name] for name in ("Uid", "Gid", "CapPrm")}
            seen["worker"]["owner"] = os.stat(f"/proc/{worker}/mem").st_uid
            client.stop()
    return seen


def many_clients():
    with running(A, RESIDENT, "nap") as target:
        clients = [connect(A)]
        clients[0].start(target.pid, hz=100)
        seen = {"events_for_one": perf_events()}
        for _ in range(127):
            clients.append(connect(A))
            clients[-1].send(wire.START, {2: target.pid, 3: 1, 4: 100})
        seen["started"] = 1 + sum(client.receive()[0] == wire.STARTED for client in clients[1:])
        seen.update(events_for_all=perf_events(), workers=len(workers()))
        for client in clients:
            client.send(wire.STOP, {})
        for client in clients:
            client.read_to_end()
            client.close()
    seen["complete"] = sum(not client.finished.number(3) and client.pids() == {target.pid}
                           for client in clients)
    return seen


def cycle_four(pid):
    clients = [connect(A) for _ in range(4)]
    for client in clients:
        client.send(wire.START, {2: pid, 3: 1, 4: 100})
    for client in clients:
        assert client.receive()[0] == wire.STARTED
        client.send(wire.STOP, {})
    for client in clients:
        client.read_to_end()
        client.close()
    return ["failed" if client.finished.number(3) else "recorded" for client in clients]


def cycles():
    with running(A, RESIDENT, "nap") as target:
        outcomes = cycle_four(target.pid)
        before = settled_usage()
        for _ in range(49):
            outcomes += cycle_four(target.pid)
        after = settled_usage()
        target.terminate()
        return {"recorded": outcomes.count("recorded"), "before": before, "after": after,
                "checksum": int(target.stdout.readline())}


def setuid_exec():
    seen = {}
    for name, program in (("lasting", ["/opt/case/setuid-resident"]),
                          ("brief", ["/opt/case/setuid-true"]),
                          ("and_back", ["/opt/case/setuid-setpriv", f"--reuid={A}", RESIDENT])):
        with running(A, RESIDENT, "exec", *program) as target, connect(A) as client:
            client.start(target.pid)
            client.read_until(lambda: client.samples > 0)
            target.send_signal(signal.SIGUSR1)
            client.read_to_end()
        paths = [event.part(wire.MAPPING).text(6) for event in client.events_of(wire.MAPPING)]
        seen[name] = {"notes": list(client.notes), "reason": client.finished.text(2),
                      "leaked": [path for path in paths if "setuid" in path]}
    return seen


def groups():
    group = Path("/sys/fs/cgroup/batch")
    (group / "step").mkdir(parents=True)
    with running(A, RESIDENT, "nap") as inside, running(A, RESIDENT, "nap") as late, \
            running(A, RESIDENT, "nap") as outside, running(B, RESIDENT, "nap") as other, \
            connect(A) as in_group, connect(A) as own:
        (group / "step/cgroup.procs").write_text(str(inside.pid))
        (group / "cgroup.procs").write_text(str(other.pid))
        in_group.start(0, wire.CGROUP, cgroup=bytes(group))
        own.start(0, wire.OWN)
        (group / "cgroup.procs").write_text(str(late.pid))
        in_group.read_until(lambda: late.pid in in_group.pids())
        own.stop()
        inside.kill()
        late.kill()
        in_group.read_to_end()
    return {"cgroup": sorted(in_group.pids()), "members": sorted([inside.pid, late.pid]),
            "own": sorted(own.pids()), "owned": sorted([inside.pid, late.pid, outside.pid])}


def send_slow_to_close(client, stack):
    """Leaves the service with the last reference to a socket whose closing lingers for an hour."""
    server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    with socket.create_connection(server.getsockname()) as slow:
        slow.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                slow.send(bytes(1 << 20))
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
        os.kill(service_pid(), signal.SIGSTOP)
        wait_until(lambda: status(service_pid())["State"][0] == "T")
        client.send(wire.HELLO, {1: 1, 2: 1}, [slow.fileno()])
    os.kill(service_pid(), signal.SIGCONT)


def bad_neighbours():
    """B stalls, sends garbage, vanishes and uses up their places, while A records."""
    with running(A, RESIDENT) as target, running(B, RESIDENT, "nap") as other, \
            connect(A) as client, contextlib.ExitStack() as stack:
        client.start(target.pid)
        seen = {"garbage": []}
        for garbage in (b"GET / HTTP/1.0\r\n\r\n", struct.pack("<I", 3) + b"\xff\xff\xff"):
            with connect(B, greet=False) as bad:
                bad.socket.sendall(garbage)
                seen["garbage"].append(bad.receive()[0] == wire.REFUSAL)
        with connect(B, greet=False) as bad:
            send_slow_to_close(bad, stack)
            seen["garbage"].append(bad.receive()[0] == wire.WELCOME)
        with connect(B) as vanishing:
            vanishing.start(other.pid)
        wait_until(lambda: len(workers()) == 1)
        stack.enter_context(connect(B, greet=False)).socket.sendall(b"\x10\x00")
        stack.enter_context(connect(B)).start(other.pid)
        os.kill(max(workers()), signal.SIGSTOP)
        stack.enter_context(connect(B))
        seen["over_limit"] = attempt(B, other.pid)
        seen["other_user"] = attempt(A, target.pid)
        now_ns = time.monotonic_ns()
        client.read_until(lambda: client.watermarks and client.watermarks[-1] > now_ns)
        samples = client.samples
        client.read_until(lambda: client.samples > samples + 20)
        client.stop()
        seen.update(pids=sorted(client.pids()), target=target.pid, lost=client.lost(0))
    wait_until(lambda: not workers())
    return seen


if __name__ == "__main__":
    results = {}
    for scene in sys.argv[2:]:
        began = time.monotonic()
        results[scene] = globals()[scene]()
        print(f"{scene}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    print(json.dumps(results))
