"""report --by-field names the field that was used, or none."""
import csv
import functools
import io
import re
from pathlib import Path

import pytest

from support.harness import ROOT, WORKLOADS, numaprof, report, row_at, run, workload

FIELDS = WORKLOADS / "fields"
BUILDS = [(source, compiler, (level,))
          for source, compilers in [("structs.c", ["gcc", "clang"]),
                                    ("structs.cpp", ["g++", "clang++"]),
                                    ("structs.f90", ["gfortran"])]
          for compiler in compilers for level in ("-O0", "-O2")] + [
    ("structs.rs", "rustc", ("-Copt-level=0",)), ("structs.rs", "rustc", ("-Copt-level=2",)),
    ("structs.c", "gcc", ("-O2", "-gdwarf-4", "-fdebug-types-section"))]


def record(folder, program):
    profile = folder / "a.nprof"
    numaprof("record", "--sampler", "timer", "-F", 4000, "-o", profile, "--", program)
    return profile


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def profile_of(name, compiler, flags):
        folder = tmp_path_factory.mktemp("fields")
        hammer = workload("fields/hammer.c", "-c", "-fPIC")
        more = {"rustc": ["--edition=2021", f"-Clink-arg={hammer}", "-Clink-arg=-lc"],
                "clang++": ["-std=c++17", f"-I{ROOT}", hammer]}.get(compiler, [f"-I{ROOT}", hammer])
        run(f"/usr/bin/{compiler}", "-g", *flags, FIELDS / name, *more, "-o", "program", cwd=folder)
        return record(folder, folder / "program")
    return profile_of


@pytest.fixture(scope="module")
def in_c(recorded):
    return recorded("structs.c", "gcc", ("-O2",))


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    return record(tmp_path_factory.mktemp("queue"), workload("fields/queue.c"))


def marked(name):
    marks = [re.search(r"(?:/\*|//|!) @ (\S+)", text)
             for text in (FIELDS / name).read_text().splitlines()]
    return {number: mark[1] for number, mark in enumerate(marks, 1) if mark}


def costliest_by_line(name, profile, view):
    return {row["line"]: row for row in reversed(report(profile, view)["rows"])
            if Path(row["file"] or "").name == name and row["samples"] > 0}


@pytest.mark.parametrize("name, compiler, flags", BUILDS,
                         ids=[compiler + "".join(flags) for _, compiler, flags in BUILDS])
def test_each_array_has_the_field_that_was_used_or_none(recorded, name, compiler, flags):
    profile = recorded(name, compiler, flags)
    sites = costliest_by_line(name, profile, "--by-alloc-site")
    fields = costliest_by_line(name, profile, "--by-field")
    found = {line: fields[line]["field"] if line in fields else "?"
             for line in marked(name) if line in sites}
    assert found == marked(name)


def test_a_row_has_the_layout_that_the_abi_gives(in_c):
    rows = {row["variable"]: row for row in reversed(report(in_c, "--by-field")["rows"])}
    layouts = {name: [rows[name][key] for key in
                      ("struct", "struct_bytes", "field_type", "offset", "bytes")]
               for name in ("plain", "inner", "joined")}
    assert layouts == {"plain": ["Particle", 32, "double", 16, 8],
                       "inner": ["cell", 88, "double", 16, 8],
                       "joined": ["cell", 88, None, 56, 8]}


def test_the_rows_of_an_array_sum_to_its_cost_also_over_several_profiles(queue):
    site = row_at(report(queue, "--by-alloc-site"), "fields/queue.c", "records")
    rows = report(queue, queue, "--by-field", "--site", "^records$")["rows"]
    assert sum(row["cost"] for row in rows) == pytest.approx(2 * site["cost"])
    assert sum(row["site_share"] for row in rows) == pytest.approx(1, abs=1e-3)
    assert len({row["field"] for row in rows}) == len(rows)


def test_memset_gives_its_samples_to_no_field(queue):
    rows = report(queue, "--by-field", "--site", "^records$")["rows"]
    assert {row["field"] for row in rows} == {"values", None}


def test_text_and_csv_show_the_same_rows(in_c):
    rows = report(in_c, "--by-field")["rows"]
    table = csv.DictReader(io.StringIO(
        numaprof("report", in_c, "--by-field", "--format", "csv").stdout))
    assert [(row["variable"], row["field"] or None) for row in table] == [
        (row["variable"], row["field"]) for row in rows]
    text = numaprof("report", in_c, "--by-field").stdout
    assert re.search(r"plain \(structs.c:\d+\): Particle, of 32 bytes\n.*\n.* 16 +8 +position.y",
                     text)


def test_an_anonymous_copy_has_the_same_fields(in_c, tmp_path):
    copy = tmp_path / "copy.nprof"
    numaprof("export", in_c, "--format", "nprof", "--anonymize", "-o", copy)
    assert report(copy, "--by-field")["rows"] == [
        {**row, "file": Path(row["file"]).name} for row in report(in_c, "--by-field")["rows"]]


def test_a_contended_line_names_its_fields(queue):
    line = report(queue, "--by-cache-line", "--emulate-nodes", 2, "--site", "^queue$")["rows"][0]
    assert line["written_fields"] == "head, tail"
    assert {(user["offset"], user["field"]) for user in line["users"]} == {(8, "head"),
                                                                           (16, "tail")}
    (finding,) = [row for row in report(queue, "--advice", "--emulate-nodes", 2)["rows"]
                  if row["rule"] == "contended-cache-line"]
    assert "head, tail" in finding["evidence"]
