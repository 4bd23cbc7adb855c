"""A prediction from a recording on this machine, against a count of misses in the guest."""
import pytest

from guest.traffic import THREADS, counted_remote_shares
from support.harness import numaprof, report, workload

# By construction, with half of the threads on each node.
PATTERNS = {"serial": 0.5, "parallel": 0, "mixed": 0.25}


def test_predicted_remote_shares_match_the_counted_ones(tmp_path):
    program = str(workload("traffic/patterns.c", "-fopenmp"))
    counted = counted_remote_shares(tmp_path, [[program, name, "24"] for name in PATTERNS])
    assert counted == pytest.approx(list(PATTERNS.values()), abs=0.06)
    for name, share in zip(PATTERNS, counted):
        profile = tmp_path / f"{name}.nprof"
        numaprof("record", "-o", profile, "--", program, name, 600, env=THREADS)
        summary = report(profile, "--emulate-nodes", 2)["summary"]
        assert summary["remote_memory_share"] == pytest.approx(share, abs=0.1), name
