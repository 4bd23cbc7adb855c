"""Runs the shell scripts of many tests in one boot, and hands each test what its script left.

    ARRAYS = GuestCase("arrays", 'numaprof record -o a.nprof -- "$APP"',
                       programs=lambda: {"APP": workload("placement/arrays.c", "-lnuma")})

    @ARRAYS.on_each_kernel
    def test_remote_array(guest):
        assert report(guest.folder / "a.nprof", "--by-alloc-site")["rows"] ...

A script runs as root under `bash -eu`, in its own folder, with the product on the PATH and its
prefix in $PREFIX. It starts with the NUMA balancer off, THP `always`, no hugetlb pages and
perf_event_paranoid 2, and whatever it leaves running is killed.
"""
import functools
import shlex
import shutil
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import pytest

from guest import machine
from support.harness import BUILD, PREFIX

BOOTS_AT_ONCE = 2
BOOT_SECONDS = 240
PREPARING = threading.Lock()  # two boots may want the same program built

RUNNER = r"""
run_case() { # name, seconds
  echo 0 >/proc/sys/kernel/numa_balancing
  echo 0 >/proc/sys/vm/nr_hugepages
  echo 2 >/proc/sys/kernel/perf_event_paranoid
  echo always >/sys/kernel/mm/transparent_hugepage/enabled
  local group=/sys/fs/cgroup/case-$1 start=$SECONDS
  mkdir "$group"
  (cd "$1" && echo 0 >"$group/cgroup.procs" && timeout -k 5 "$2" bash -eu script >log 2>&1)
  echo $? >"$1/status"
  # Linux 5.10 has no cgroup.kill.
  echo 1 2>/dev/null >"$group/cgroup.kill" || xargs -r kill -KILL <"$group/cgroup.procs"
  echo "$1: $((SECONDS - start)) s"
}
"""


@dataclass(frozen=True, eq=False)
class GuestCase:
    name: str
    script: str
    programs: Callable[[], dict] = dict  # variables for the script, made only when it is run
    kernels: tuple = ("6.1", "6.12")
    layout: str = "hbm"  # see machine.LAYOUTS; each other one costs a boot
    systemd: bool = False  # with systemd as process 1, which costs a boot too
    before_boot: str = ""  # with systemd: a script that runs before it, to install units
    seconds: int = 300

    @property
    def on_each_kernel(self):
        return pytest.mark.parametrize("guest", [(self, kernel) for kernel in self.kernels],
                                       ids=self.kernels, indirect=True)

    def boot_folder(self, kernel):
        return BUILD / "guest" / f"{kernel}-{self.layout}{'-systemd' if self.systemd else ''}"


@dataclass(frozen=True)
class Outcome:
    kernel: str
    folder: Path
    log: str

    def text(self, name):
        return (self.folder / name).read_text(errors="replace")


def exports(variables):
    return "".join(f"export {name}={shlex.quote(str(text))}\n" for name, text in variables.items())


@functools.cache
def script_of(case):
    """A case whose programs cannot be made fails alone, and says why."""
    try:
        return exports(case.programs()) + case.script
    except AssertionError as failure:
        return f"echo {shlex.quote(str(failure))}; exit 1\n"


def prepare_boot(folder, kernel, cases):
    common = exports({"PREFIX": PREFIX}) + 'export PATH="$PREFIX/bin:$PREFIX/sbin:$PATH"\n'
    for case in cases:
        (folder / case.name).mkdir(parents=True)
        with PREPARING:
            (folder / case.name / "script").write_text(common + script_of(case))
    return machine.Job(
        script=RUNNER + "".join(f"run_case {case.name} {case.seconds}\n" for case in cases),
        folder=folder, kernel=kernel, layout=cases[0].layout, systemd=cases[0].systemd,
        before_boot=common + "\n".join(dict.fromkeys(case.before_boot for case in cases)),
        seconds=BOOT_SECONDS + sum(case.seconds for case in cases))


def run_boot(folder, kernel, cases):
    """Returns the guest's output."""
    shutil.rmtree(folder, ignore_errors=True)
    job = prepare_boot(folder, kernel, cases)
    with open(folder / "output", "wb") as file:
        machine.boot(job, file)
    return (folder / "output").read_text(errors="replace")


def run_all(wanted):
    """Takes (case, kernel) pairs, and returns each boot's output by its folder."""
    groups = defaultdict(list)
    for case, kernel in dict.fromkeys(wanted):
        groups[case.boot_folder(kernel), kernel].append(case)
    longest_first = sorted(groups, key=lambda key: -sum(case.seconds for case in groups[key]))
    with ThreadPoolExecutor(BOOTS_AT_ONCE) as pool:
        outputs = pool.map(lambda key: run_boot(*key, groups[key]), longest_first)
        return {folder: output for (folder, _), output in zip(longest_first, outputs)}


def outcome(case, kernel, boots):
    folder = case.boot_folder(kernel) / case.name
    log = (folder / "log").read_text(errors="replace") if (folder / "log").exists() else ""
    assert (folder / "status").exists(), f"the guest stopped early:\n{boots[folder.parent]}\n{log}"
    status = int((folder / "status").read_text())
    assert status == 0, f"the script in {folder} ended with {status}:\n{log[-4000:]}"
    return Outcome(kernel, folder, log)
