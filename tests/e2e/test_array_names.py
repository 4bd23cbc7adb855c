"""Each array is a row at the line that asked for it, under the name that its author uses."""
import re
import shutil
from pathlib import Path

import pytest

from support.harness import WORKLOADS, report, run
from support.raw_profile import record

NAMES = WORKLOADS / "names"
BUILDS = [(source, compiler, level)
          for source, compilers in [("shapes.c", ["gcc", "clang"]),
                                    ("shapes.cpp", ["g++", "clang++"]),
                                    ("shapes.f90", ["gfortran"]), ("shapes.rs", ["rustc"])]
          for compiler in compilers for level in (0, 2)]


def build(folder, source, compiler, level, *flags):
    optimize = f"-Copt-level={level}" if compiler == "rustc" else f"-O{level}"
    edition = ["--edition=2021"] if compiler == "rustc" else []
    run(f"/usr/bin/{compiler}", "-g", optimize, *edition, *flags, source, "-o", "program",
        cwd=folder)
    return folder / "program"


def short(function):
    """The last part of a function's name, without template arguments."""
    while (shorter := re.sub(r"<[^<>]*>", "", function)) != function:
        function = shorter
    return function.split("::")[-1]


def marked(source):
    """The line, variable and wrappers of each row that the marks in the source ask for."""
    rows = []
    for number, text in enumerate(source.read_text().splitlines(), 1):
        mark = re.search(r"(?:/\*|//|!) @ (.*?)(?: \*/)?$", text)
        for row in mark[1].split("; ") if mark else []:
            variable, _, wrappers = row.partition(" < ")
            rows.append((number, variable, wrappers.split()))
    return sorted(rows)


def rows_in(source, profile, *options):
    return [row for row in report(profile, "--by-alloc-site", *options)["rows"]
            if row["kind"] in ("heap", "mapping") and Path(row["file"] or "").name == source.name]


def described(rows):
    return sorted((row["line"], row["variable"] or "?", [short(name) for name in row["through"]])
                  for row in rows)


@pytest.mark.parametrize("name, compiler, level", BUILDS)
def test_every_array_has_its_line_variable_and_wrappers(tmp_path, name, compiler, level):
    source = NAMES / name
    profile, _ = record(tmp_path, build(tmp_path, source, compiler, level))
    assert described(rows_in(source, profile)) == marked(source)


@pytest.mark.parametrize("name, compiler, level", BUILDS[:-2])
def test_without_the_source_the_machine_code_names_many_arrays_and_none_wrongly(
        tmp_path, name, compiler, level):
    copy = Path(shutil.copy(NAMES / name, tmp_path))
    program = build(tmp_path, copy, compiler, level)
    copy.unlink()
    profile, _ = record(tmp_path, program)
    found = {row[:2] for row in described(rows_in(copy, profile)) if row[1] != "?"}
    truth = [(line, name.split("[")[0]) for line, name, _ in marked(NAMES / name)]
    text = (NAMES / name).read_text().splitlines()
    # It may add the member that holds the block, or stay at a wrapper's own variable.
    right = {(line, variable) for line, variable in found
             if any(line == at and re.match(rf"{re.escape(known)}\b", variable)
                    for at, known in truth if known != "?") or (line, variable) in truth}
    assert all(re.search(rf"\b{re.escape(variable.split('[')[0])} ?[=(]", text[line - 1])
               for line, variable in found - right)
    assert len(right) >= 0.5 * len(truth)
