"""What a profile says of its machine, with uname, getconf and lscpu as the truth."""
import json
import shutil

import pytest

from support.harness import dump, numaprof, run, workload
from support.made_up_pmu import perf_on


def assert_describes_this_machine(profile):
    (machine,) = [record for record in dump(profile) if record["record"] == "machine"]
    assert machine["architecture"] == run("uname", "-m").stdout.strip()
    assert machine["page_bytes"] == int(run("getconf", "PAGESIZE").stdout)

    listing = run("lscpu", "--json", "--bytes", "--caches=LEVEL,TYPE,ALL-SIZE,COHERENCY-SIZE")
    truth = {int(row["level"]): (int(row["all-size"]), int(row["coherency-size"]))
             for row in json.loads(listing.stdout)["caches"] if row["type"] != "Instruction"}
    cpus = int(run("getconf", "_NPROCESSORS_ONLN").stdout)
    assert {cache["level"] for cache in machine["caches"]} == set(truth)
    for level, (total_bytes, line_bytes) in truth.items():
        rows = [cache for cache in machine["caches"] if cache["level"] == level]
        assert sum(row["bytes"] * row["count"] for row in rows) == total_bytes
        assert sum(row["cpus"] * row["count"] for row in rows) == cpus
        assert {row["line_bytes"] for row in rows} == {line_bytes}


def test_a_recording_has_the_architecture_the_page_size_and_the_caches(tmp_path):
    numaprof("record", "-o", tmp_path / "run.nprof", "--", "true")
    assert_describes_this_machine(tmp_path / "run.nprof")


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_an_import_has_them_too(tmp_path):
    perf_on("sapphire-rapids", tmp_path, "mem", "record", "--all-user", "--no-bpf-event", "--",
            workload("hardware/fault_arrays.c"))
    numaprof("import", "perf.data", "-o", "run.nprof", cwd=tmp_path)
    assert_describes_this_machine(tmp_path / "run.nprof")
