"""What the tests of record, attach, top and annotate share."""
import contextlib
import subprocess
import time
from collections import Counter
from pathlib import Path

from support.harness import NUMAPROF, dump, workload

SIMPLE = "recording/simple.c"
STEERED = "recording/steered.c"
BUSY = "recording/busy.h"


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def started(*command, **options):
    """A process with pipes, which is killed at the end if it still runs."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([str(word) for word in command], text=True,
                          **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def steered(*command):
    with started(*(command or (workload(STEERED), workload(SIMPLE)))) as target:
        assert target.stdout.readline() == "ready\n"
        yield target


def tell(target, *words, wait=True):
    for word in words:
        print(word, file=target.stdin, flush=True)
        while wait and (line := target.stdout.readline()) != "ok\n":
            assert line, "the target has ended"


@contextlib.contextmanager
def attached(profile, *arguments):
    """The profile gets its name once the recording has begun."""
    with started(NUMAPROF, "attach", "-o", profile, *arguments) as client:
        wait_until(lambda: profile.exists() or client.poll() is not None, "the attach to begin")
        assert profile.exists(), client.stderr.read()
        yield client


def children_of(pid):
    """The process's children, by name."""
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in pids}


class Records:
    """A profile's raw records, with each sample's inline chain at hand."""

    def __init__(self, profile):
        self.all = dump(profile)
        self.modules = {module["id"]: module for module in self.of("module")}
        self.locations = {location["id"]: location for location in self.of("location")}
        self.frames = {symbol["location"]: symbol["frames"] for symbol in self.of("symbol")}
        self.samples = [record for record in self.all if "small_block_stack" in record]
        self.variables = {variable["name"]: variable for variable in self.of("variable")
                          if not self.modules[variable["module"]]["is_system"]}

    def of(self, kind):
        return [record for record in self.all if record["record"] == kind]

    def chain(self, sample):
        return [frame["function"] for frame in self.frames.get(sample["location"], [])]

    def samples_by_function(self):
        return Counter(name for sample in self.samples for name in self.chain(sample))
