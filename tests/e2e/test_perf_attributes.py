"""`perf mem record` opens, on each made-up machine, what the unit tests hold our samplers to."""
import os
import re

import pytest

from support.made_up_pmu import SECTIONS, facts, perf_on

IBS_COUNTS_OPS = 1 << 19
UNIT_FILES = {name: sorted(item for item in facts(name).items() if "/" in item[0])
              for name in reversed(SECTIONS.sections()) if facts(name).get("perf")
              and facts(name).get("machine") and facts(name)["root"] == "true"}
# perf sees only sysfs, so machines with the same files are one case.
MACHINES = sorted({repr(files): name for name, files in UNIT_FILES.items()}.values())


def opened_by(log):
    """(joins a group, type, config, config1) of each hardware event in perf's debug output."""
    events = {}
    for block in log.split("perf_event_attr:")[1:]:
        fields = dict(re.findall(r"^  (\S.*?) {2,}(\S+)$", block, re.MULTILINE))
        group = re.search(r"group_fd (-?\d+)", block)
        if int(fields.get("type", "0")) >= 4 and group:
            assert {"ADDR", "DATA_SRC"} <= set(fields["sample_type"].split("|"))
            config1 = re.search(r"config1 } +(\S+)", block)
            events[group[1] != "-1", int(fields["type"]), int(fields.get("config", "0"), 0),
                   int(config1[1], 0) if config1 else 0] = True
    return list(events)


def opened_by_us(name):
    """The same, with the two differences that we intend."""
    for word in facts(name)["opens"].split():
        kind, config, config1 = (int(part, 0) for part in word.lstrip("+").split(":")[:3])
        if facts(name)["sampler"] == "ibs":
            config &= ~IBS_COUNTS_OPS  # perf counts cycles
        # perf ORs its threshold with the alias's 3.
        yield word.startswith("+"), kind, config, config1 and config1 | 3


@pytest.mark.parametrize("name", MACHINES)
def test_perf_opens_the_same_events(name, tmp_path):
    if facts(name)["sampler"] == "ibs" and os.geteuid() != 0:
        pytest.skip("perf's IBS event includes the kernel, which needs root")
    if "cpu_core/cpus" in facts(name) and os.cpu_count() < 2:
        pytest.skip("needs a CPU for each kind of core")
    result = perf_on(name, tmp_path, "mem", "record", "-vv", "--no-bpf-event", "-B", "--", "true")
    assert sorted(opened_by(result.stderr)) == sorted(opened_by_us(name))
