"""What the closing summary says that the recording cost."""
import re

import pytest

from support.harness import dump, numaprof, workload


def test_the_closing_line_tells_the_recordings_own_cpu_time(tmp_path):
    result = numaprof("record", "-o", tmp_path / "a.nprof", "--", "sleep", "0.2")
    assert float(re.search(r"Recording took ([\d.]+) m?s of CPU time", result.stderr)[1]) > 0
    assert "Following its allocations" not in result.stderr


def test_the_closing_line_tells_the_agents_time_as_the_profile_has_it(tmp_path):
    result = numaprof("record", "-o", tmp_path / "a.nprof", "--", workload("agent/malloc_loop.c"),
                      "loop", 48, 30_000_000)
    told = re.search(r"Following its allocations took ([\d.]+) (m?s) of that", result.stderr)
    records = dump(tmp_path / "a.nprof")
    (code,) = [record for record in records if record["record"] == "mapping"
               and record["executable"] and record["path"].endswith("libnumaprof-agent.so")]
    sampled_ns = sum(record["period"] for record in records if record["record"] == "sample"
                     and 0 <= record["ip"] - code["address"] < code["bytes"])
    assert float(told[1]) * {"s": 1e9, "ms": 1e6}[told[2]] == pytest.approx(sampled_ns, rel=0.02)
