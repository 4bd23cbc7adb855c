"""Counts a program's cache misses by node in the two-node guest, without numaprof."""
import re
import shlex
from pathlib import Path

from guest import machine
from support.harness import run, workload

THREADS = {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}


def counted_remote_shares(folder: Path, commands: list[list[str]],
                          seconds: float = 900) -> list[float]:
    """Runs each command with four pinned OpenMP threads, and returns its share of remote misses."""
    version = re.search(r"version (\d+)", run("qemu-system-x86_64", "--version").stdout)
    assert version
    plugin = workload("traffic/plugin.c", "-shared", "-fPIC",
                      f"-DPLUGIN_VERSION={1 if int(version[1]) < 9 else 2}")
    mark = shlex.quote(str(workload("traffic/mark.c")))
    settings = " ".join(f"{name}={value}" for name, value in THREADS.items())
    script = ["set -e", "echo 0 >/proc/sys/kernel/numa_balancing",
              f"export {settings} OMP_PROC_BIND=true OMP_PLACES=threads", mark]
    for command in commands:
        script += [shlex.join(command), mark]
    counts = folder / "misses"
    job = machine.Job("\n".join(script), folder, "6.12", "two", seconds=seconds,
                      qemu_options=("-plugin", f"{plugin},out={counts}"))
    with open(folder / "output", "wb") as output:
        status = machine.boot(job, output)
    assert status == 0, (folder / "output").read_text(errors="replace")
    pairs = [[int(word) for word in line.split()] for line in counts.read_text().splitlines()[1:]]
    assert len(pairs) == len(commands)
    return [remote / (local + remote) for local, remote in pairs]
