"""Programs from Debian run unchanged, and their memory gets names."""
import pytest

from support.harness import NUMAPROF, report
from support.raw_profile import named_share
from support.real_programs import PROGRAMS


@pytest.mark.parametrize("name", PROGRAMS)
def test_runs_unchanged_and_is_named(tmp_path, name):
    path = tmp_path / "run.nprof"
    alone = PROGRAMS[name](tmp_path, [], 1)
    recorded = PROGRAMS[name](
        tmp_path, [NUMAPROF, "record", "-q", "-F", 8000, "-o", path, "--"], 1)
    assert alone and recorded == alone
    sites = report(path, "--by-alloc-site")
    assert any(row["kind"] == "heap" and row["samples"] for row in sites["rows"])
    assert named_share(sites) >= {"Redis": 0.8, "sqlite3": 0.9}.get(name, 0.95)
