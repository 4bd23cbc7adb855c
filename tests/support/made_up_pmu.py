"""Puts the made-up machines of the samplers' unit tests before real programs, such as perf."""
import configparser
import shutil
from pathlib import Path

import pytest

from support.harness import ROOT, run, workload

SECTIONS = configparser.ConfigParser(delimiters="=")
SECTIONS.read(ROOT / "tests/unit/collector/sampler/machines.ini")


def facts(name):
    own = dict(SECTIONS[name])
    return {**(facts(own["like"]) if "like" in own else {}), **own}


def write_units(folder, name):
    """Writes what the machine has under /sys/bus/event_source/devices."""
    for key, text in facts(name).items():
        if "/" in key:
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_text(text + "\n")
    return folder


def faults_as_pmu():
    return workload("hardware/faults_as_pmu.c", "-shared", "-fPIC")


def perf_on(name, folder, *arguments):
    """Runs perf with that machine's units in its sysfs, and page faults as its loads.

    Its standard output goes to the file `output` in the folder.
    """
    wanted = facts(name)["perf"]
    native = arguments[0] == "record" or wanted in Path("/proc/cpuinfo").read_text()
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    # perf mem picks its events by the CPUID vendor, and valgrind's CPU is always an Intel one.
    if not native and (wanted != "GenuineIntel" or not shutil.which("valgrind")):
        pytest.skip(f"needs a CPU of {wanted}")
    sysfs = folder / "sys"
    write_units(sysfs / "devices", name)
    (sysfs / "bus/event_source/devices").mkdir(parents=True)
    for unit in (sysfs / "devices").iterdir():
        (sysfs / "bus/event_source/devices" / unit.name).symlink_to(unit)
    for cpu, path in enumerate(sysfs.glob("devices/cpu_*/cpus")):  # perf needs real ones
        path.write_text(f"{cpu}\n")
    (sysfs / "devices/system").symlink_to("/sys/devices/system")
    disguise = [] if native else ["valgrind", "-q", "--tool=none"]
    environment = {"SYSFS_PATH": str(sysfs), "LD_PRELOAD": str(faults_as_pmu()),
                   "HOME": str(folder)}
    return run("sh", "-c", 'exec "$@" >output', "sh", *disguise, "perf", *arguments,
               env=environment, cwd=folder)
