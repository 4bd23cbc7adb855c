"""Runs inside the guest as root: the service at its limits, and with many clients.

Usage: crowd_scenes.py SOCKET SCENE... The output is one JSON object, by scene.
"""
import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

from service_scenes import A, B, RESIDENT, SOCKET, attempt, connect, running, service_pid, wire

PEBS = 2
LOST_PROCESSES = 4


def new_cgroup(name, *processes):
    group = Path("/sys/fs/cgroup") / name
    group.mkdir(exist_ok=True)
    for process in processes:
        (group / "cgroup.procs").write_text(str(process.pid))
    return bytes(group)


def past_the_limit():
    """Seven processes of a user who may have four followed. Six join the cgroup late."""
    with contextlib.ExitStack() as stack:
        first, *late = [stack.enter_context(running(A, "sh", "-c", "echo; exec sleep 999"))
                        for _ in range(7)]
        client = stack.enter_context(connect(A))
        client.start(0, wire.CGROUP, cgroup=new_cgroup("limited", first))
        new_cgroup("limited", *late)
        client.read_until(lambda: client.lost(LOST_PROCESSES) >= 3)
        # To leave and come back makes them news again.
        for name in ("elsewhere", "limited"):
            new_cgroup(name, *late)
            until_ns = time.monotonic_ns() + 1_500_000_000
            client.read_until(lambda: client.watermarks[-1] > until_ns)
        client.stop()
    return {"followed": len(client.pids()), "lost": client.lost(LOST_PROCESSES),
            "notes": list(client.notes)}


def tuned_samplers():
    with running(A, RESIDENT, "nap") as of_a, running(B, RESIDENT, "nap") as of_b, \
            connect(A) as one, connect(A) as two:
        one.start(of_a.pid, sampler=PEBS, ldlat=40)
        two.start(of_a.pid, sampler=PEBS, ldlat=50)
        return {"user": attempt(B, of_b.pid, sampler=PEBS, ldlat=60),
                "root": attempt(0, of_b.pid, sampler=PEBS, ldlat=60)}


def roots_places():
    """Root in a container, whom the service will not serve, holds three connections open."""
    hold = ("import socket, sys, time; held = [socket.socket(socket.AF_UNIX) for _ in range(3)]; "
            "[one.connect(sys.argv[1]) for one in held]; print(flush=True); time.sleep(999)")
    with running(0, "unshare", "--pid", "--fork", "--kill-child", sys.executable, "-S", "-c", hold,
                 SOCKET), running(A, RESIDENT, "nap") as target:
        return attempt(0, target.pid)


def family(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family(int(child)))]


def cpu_share(pids, seconds):
    def used_ns(pid):
        return sum(int(task.read_text().split()[0])
                   for task in Path(f"/proc/{pid}/task").glob("*/schedstat"))

    before, began_ns = [used_ns(pid) for pid in pids], time.monotonic_ns()
    time.sleep(seconds)
    after, elapsed_ns = [used_ns(pid) for pid in pids], time.monotonic_ns() - began_ns
    return [(new - old) / elapsed_ns for new, old in zip(after, before)]


def idle_load(counts=(2, 96), seconds=10):
    """Half of the clients ask for a cgroup and half, as top does, for a user's processes."""
    crowd = "for (1..500) { fork or do { sleep 999; exit } } $| = 1; print qq(\\n); sleep 999"
    seen, clients = {}, []
    with running(B, "perl", "-e", crowd), running(A, "sh", "-c", "echo; exec sleep 999") as target:
        group = new_cgroup("idle", target)
        for count in counts:
            while len(clients) < count:
                clients += [connect(0), connect(A)]
                clients[-2].start(0, wire.CGROUP, cgroup=group)
                clients[-1].start(0, wire.OWN)
            time.sleep(seconds)
            supervisor, *workers = cpu_share(family(service_pid()), seconds)
            began = time.monotonic()
            subprocess.run(["numaprof", "record", "-q", "-o", "true.nprof", "true"], check=True)
            seen[count] = {"supervisor": supervisor, "workers": sum(workers),
                           "record_s": time.monotonic() - began}
    return seen


def brief_idle_load():
    return idle_load((2, 4), 0.5)


if __name__ == "__main__":
    print(json.dumps({scene: globals()[scene]() for scene in sys.argv[2:]}))
