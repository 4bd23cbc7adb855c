"""Reports name memory of every kind, in every language, at the user's own line."""
import json
import os
import re
import statistics
from collections import Counter
from pathlib import Path

import pytest

from support.harness import PREFIX, WORKLOADS, line_of, needs_root, report, row_at, run, workload
from support.raw_profile import RawProfile, named_share, record

KNOWN_TABLE = {"field": (4, 4 << 23), "rows": (64, 4 << 23), "nodes": (80_000, 80_000 * 56)}
FORMS = [("c", "serial"), ("c", "threads"), ("c", "openmp"),
         ("cpp", "serial"), ("cpp", "threads"), ("cpp", "openmp"),
         ("f90", "serial"), ("f90", "openmp"), ("rs", "serial"), ("rs", "threads")]
KINDS = "agent/kinds.c"


def known(language, optimized=True):
    if language == "rs":
        return workload("agent/known.rs") if optimized else unoptimized_rust()
    return workload(f"agent/known.{language}", "-fopenmp", *([] if optimized else ["-O0"]))


def unoptimized_rust():
    program = workload("agent/known.rs").with_name("known-unoptimized")
    if not program.exists():
        run("/usr/bin/rustc", "-g", "--edition=2021", WORKLOADS / "agent/known.rs", "-o", program)
    return program


def sites_of(folder, *command, options=()):
    return report(record(folder, *command)[0], "--by-alloc-site", *options)


def table_of(sites, language):
    rows = {marker: row_at(sites, f"agent/known.{language}", marker) for marker in KNOWN_TABLE}
    return {marker: (row["allocations"], row["bytes"]) for marker, row in rows.items()}


@pytest.mark.parametrize("language, mode", FORMS)
def test_one_program_gives_one_table_in_every_form(tmp_path, language, mode):
    sites = sites_of(tmp_path, known(language), mode, 25)
    assert table_of(sites, language) == KNOWN_TABLE
    rows = [row_at(sites, f"agent/known.{language}", marker) for marker in KNOWN_TABLE]
    assert {row["kind"] for row in rows} == {"heap"}
    (table,) = [row for row in sites["rows"] if re.search(r"(?i)(^|::|_)table$", row["name"])]
    assert table["kind"] == "global"
    # Each of the four gets 100 ms of CPU time, at a sample a millisecond.
    assert all(row["samples"] >= 40 for row in [*rows, table]), [*rows, table]
    assert named_share(sites) >= 0.95


@pytest.mark.parametrize("language", ["cpp", "rs"])
def test_unoptimized_libraries_do_not_hide_the_users_line(tmp_path, language):
    sites = sites_of(tmp_path, known(language, optimized=False), "threads", 0)
    assert table_of(sites, language) == KNOWN_TABLE


def dhat_table(folder, program, source):
    """Blocks and bytes by the innermost line of the source on each of DHAT's stacks."""
    run("valgrind", "--tool=dhat", "--num-callers=40", f"--dhat-out-file={folder}/dhat.json",
        program, "serial", 0)
    dhat = json.loads((folder / "dhat.json").read_text())
    in_source = re.compile(rf"\({re.escape(source)}:(\d+)\)$")
    blocks, size = Counter(), Counter()
    for point in dhat["pps"]:
        found = (in_source.search(dhat["ftbl"][frame]) for frame in point["fs"])
        line = next((int(match[1]) for match in found if match), None)
        blocks[line] += point["tbk"]
        size[line] += point["tb"]
    return {line: (blocks[line], size[line]) for line in blocks if line}


@pytest.mark.parametrize("language", ["c", "cpp", "f90", "rs"])
def test_sites_and_counts_agree_with_dhat(tmp_path, language):
    source = f"known.{language}"
    theirs = dhat_table(tmp_path, known(language), source)
    sites = sites_of(tmp_path, known(language), "serial", 0, options=["--keep-wrappers"])
    ours = {row["line"]: (row["allocations"], row["bytes"]) for row in sites["rows"]
            if row["kind"] == "heap" and Path(row["file"] or "").name == source}
    assert {line_of(f"agent/{source}", marker) for marker in KNOWN_TABLE} <= set(theirs)
    assert ours == theirs


def test_a_kept_wrapper_is_one_site_until_it_is_skipped(tmp_path):
    source = "agent/small_blocks.c"
    path, _ = record(tmp_path, workload(source), "nodes")
    kept = report(path, "--by-alloc-site", "--keep-wrappers")
    assert row_at(kept, source, "wrapper")["allocations"] == 2_000_000
    skipped = report(path, "--by-alloc-site", "--keep-wrappers", "--skip-frames", "^wrapper$")
    for marker in ("make-a", "make-b"):
        row = row_at(skipped, source, marker)
        assert (row["allocations"], row["bytes"]) == (1_000_000, 56_000_000)
        assert row["samples"] >= 30
    split = report(path, "--by-alloc-site", "--keep-wrappers", "--stacks")["rows"]
    assert [row["allocations"] for row in split
            if row["function"] == "wrapper"] == [1_000_000, 1_000_000]


def test_mappings_shared_memory_globals_stacks_and_tls(tmp_path):
    path, result = record(tmp_path, workload(KINDS, "-lnuma", "-lmemkind"), tmp_path)
    sites = report(path, "--by-alloc-site")
    kinds = {"mmap": "mapping", "mremap": "mapping", "shmat": "mapping", "posix": "mapping",
             "file": "file", "onnode": "mapping", "interleaved": "mapping", "hbw": "heap",
             "hbw-small": "heap"}
    busy = [row for row in sites["rows"] if row["samples"] >= 20]
    for marker, kind in kinds.items():
        assert row_at({"rows": busy}, KINDS, marker)["kind"] == kind, marker
    assert [row["kind"] for row in busy if row["name"] == "global_counters"] == ["global"]
    assert sum(row["samples"] for row in busy if "thread_counters" in row["name"]) >= 50
    assert {row["name"] for row in busy if row["kind"] == "stack"} == {
        f"stack of thread {tid}" for tid in result.stdout.split()}
    assert named_share(sites) >= 0.95


def test_a_fortran_common_block(tmp_path):
    top = sites_of(tmp_path, workload("agent/common.f90"))["rows"][0]
    assert top["kind"] == "global" and "grid" in top["name"]


def pkg_config(*arguments):
    (path,) = PREFIX.glob("lib*/**/pkgconfig/numaprof.pc")
    return run("pkg-config", *arguments, path).stdout.split()


def test_names_and_regions(tmp_path):
    source = "agent/annotated.c"
    path, result = record(tmp_path, workload(source, *pkg_config("--cflags", "--libs")))
    sites = report(path, "--by-alloc-site")
    for name in ("pressure", "speed"):
        row = row_at(sites, source, name)
        assert (row["kind"], row["name"], row["bytes"]) == ("named", name, 1 << 20)
        assert row["samples"] >= 30
    assert row_at(sites, source, "pool")["samples"] >= 20
    assert row_at(sites, source, "successor")["samples"] >= 20

    regions = {row["name"]: row for row in report(path, "--by-region")["rows"]}
    visits = [line.split() for line in result.stdout.splitlines()]
    for name, count in (("solve", 3), ("smooth", 2)):
        inner, outer = zip(*((float(a) / 1e3, float(b) / 1e3) for n, a, b in visits if n == name))
        row = regions[name]
        assert row["count"] == count and row["samples"] >= 30
        for field, measure in (("total", sum), ("mean", statistics.mean), ("min", min),
                               ("max", max)):
            assert measure(inner) - 1e-5 <= row[f"{field}_s"] <= measure(outer) + 1e-5
        slack = sum(outer) - sum(inner) + 1e-5
        assert row["deviation_s"] == pytest.approx(statistics.stdev(inner), abs=slack)


def test_the_fortran_module(tmp_path):
    source = "agent/annotated.f90"
    program = workload(source, *pkg_config("--cflags", "--libs"))
    path, result = record(tmp_path, program)
    assert result.stdout == run(program).stdout
    assert [(row["name"], row["line"], row["bytes"])
            for row in report(path, "--by-alloc-site")["rows"]
            if row["kind"] == "named"] == [("pressure", line_of(source, "pressure"), 8 << 16)]
    assert [row["count"] for row in report(path, "--by-region")["rows"]
            if row["name"] == "solve"] == [3]


@pytest.mark.parametrize("flags", [(), ("-static",), ("-DNUMAPROF_DISABLE",)], ids=str)
def test_the_header_needs_nothing_at_run_time(flags):
    program = workload("agent/annotated.c", *flags)
    assert "numaprof" not in run("readelf", "--dynamic", program).stdout
    assert len(run(program).stdout.splitlines()) == 5


@pytest.mark.parametrize("compiler, language, standard", [("gcc", "c", "c99"),
                                                          ("g++", "c++", "c++11")])
def test_the_header_is_clean_in_strict_modes(compiler, language, standard):
    run(f"/usr/bin/{compiler}", "-x", language, f"-std={standard}", "-pedantic", "-Wall", "-Wextra",
        "-Werror", "-fsyntax-only", PREFIX / "include" / "numaprof.h")


@needs_root
@pytest.mark.skipif(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2,
                    reason="kernel.perf_event_paranoid lets no ordinary user sample")
def test_an_ordinary_user_without_ebpf(public_dir):
    source = "agent/unprivileged.c"
    program, path = public_dir / "unprivileged", public_dir / "run.nprof"
    program.write_bytes(workload(source).read_bytes())
    os.chmod(program, 0o755)
    result = run(public_dir / "prefix/bin/numaprof", "record", "-q", "-o", path, "--", program,
                 user=65534, group=65534, extra_groups=[], cwd=public_dir)
    sites = report(path, "--by-alloc-site")
    array = row_at(sites, source, "array")
    assert array["samples"] >= 100 and array["unplaced"] <= 0.05 * array["samples"]
    assert array["first_touch_bytes"] == pytest.approx(32 << 20, rel=0.1)
    assert row_at(sites, source, "small")["samples"] >= 50
    assert row_at(report(path, "--by-first-touch"), source, "touch")["first_touch_bytes"] > 28 << 20

    profile = RawProfile(path)
    assert profile.records["affinity"][-1]["cpus"] == [int(result.stdout)]
    assert profile.records["coverage"][-1]["first_touches"] == "approximate"
    text = run(public_dir / "prefix/bin/numaprof", "report", path)
    assert "approximate" in text.stdout + text.stderr
