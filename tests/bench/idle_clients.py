"""Runs inside the guest: prints the service's share of a CPU while many clients watch a cgroup.

Usage: idle_clients.py SOCKET SERVICE_PID CLIENTS SECONDS
"""
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import socket_client as wire  # noqa: E402

BYSTANDERS = 500
CGROUPS = Path("/sys/fs/cgroup")


def start_sleeper():
    pid = os.fork()
    if pid == 0:
        signal.pause()
        os._exit(0)
    return pid


def cpu_ns(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def main():
    service, count, seconds = map(int, sys.argv[2:])
    if not (CGROUPS / "cgroup.procs").exists():
        subprocess.run(["mount", "-t", "cgroup2", "none", CGROUPS], check=True)
    sleepers = [start_sleeper() for _ in range(BYSTANDERS + 1)]
    (CGROUPS / "watched").mkdir()
    (CGROUPS / "watched/cgroup.procs").write_text(str(sleepers[0]))
    clients = [wire.connect(sys.argv[1]) for _ in range(count)]
    for client in clients:
        client.hello()
        client.start(0, wire.CGROUP, cgroup=bytes(CGROUPS / "watched"))
    time.sleep(seconds)  # the start is over, and the recordings have settled
    before = cpu_ns(service)
    time.sleep(seconds)
    print((cpu_ns(service) - before) / seconds / 1e9)
    for pid in sleepers:
        os.kill(pid, signal.SIGKILL)


main()
