"""First touches stay right, and are marked, when page faults come too fast to confirm each."""
import pytest

from support import flood
from support.harness import needs_root, numaprof, workload
from support.web_harness import embedded_parts


@needs_root
@pytest.mark.parametrize("rounds, options, is_estimated", [
    (120, [], True), (30, ["--exact-first-touches"], False), (3, [], False)],
    ids=["storm", "storm-kept-exact", "few-faults"])
def test_each_line_has_its_bytes(tmp_path, rounds, options, is_estimated):
    numaprof("record", *options, "-o", tmp_path / "a.nprof", "--", workload(flood.SOURCE), rounds)
    rows, is_noted = flood.touches(tmp_path / "a.nprof")
    assert is_noted == is_estimated
    flood.assert_bytes(rows, rounds, 0.005 if is_estimated else 0)
    numaprof("report", tmp_path / "a.nprof", "--html", tmp_path / "a.html")
    coverage = embedded_parts(tmp_path / "a.html")["profile"]["quality"]["coverage"]
    assert coverage["first_touches"] == ("approximate" if is_estimated else "exact")
