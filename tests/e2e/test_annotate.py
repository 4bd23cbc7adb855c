"""numaprof annotate: counters beside the right lines and instructions, of the right build."""
import csv
import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest

from support.recording_tools import BUSY, SIMPLE
from support.harness import (ROOT, WORKLOADS, line_of, needs_root, numaprof, report, row_at, run,
                             workload)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotate")
    source, app, profile = folder / "src/simple.c", folder / "app", folder / "run.nprof"
    source.parent.mkdir()
    source.write_text((WORKLOADS / SIMPLE).read_text().replace("@inl", "\x1b[2J@inl"))
    run("/usr/bin/gcc", "-O2", "-g", f"-I{ROOT}", source, "-o", app)
    numaprof("record", "-o", profile, app, 150)
    return SimpleNamespace(source=source, app=app, profile=profile)


def annotate(build, *arguments):
    return json.loads(numaprof("annotate", build.profile, "--format", "json", *arguments).stdout)


def test_lines_carry_the_reports_counters(build):
    result = annotate(build)
    access = row_at(result, BUSY, "gather")
    assert "@gather" in access["text"] and access == result["rows"][0]
    assert access["samples"] == row_at(report(build.profile, "--by-access-site"), BUSY,
                                       "gather")["samples"] > 150
    allocation = row_at(result, SIMPLE, "inlined-call")
    site = row_at(report(build.profile, "--by-alloc-site"), SIMPLE, "inlined-call")
    assert (allocation["allocations"], allocation["allocated_bytes"]) == (1, 32 << 20)
    assert allocation["allocated_samples"] == site["samples"] > 50
    assert not result["summary"]["warnings"]
    rows = csv.DictReader(numaprof("annotate", build.profile, "--format=csv").stdout.splitlines())
    assert [int(row["line"]) for row in rows] == [row["line"] for row in result["rows"]]


@needs_root
def test_first_touches_stand_beside_their_line(build):
    assert 35 << 20 < row_at(annotate(build), BUSY, "fill")["first_touch_bytes"] < 45 << 20


def test_text_has_context_and_no_control_characters(build):
    text = numaprof("annotate", build.profile, "--file", "simple", "-C", 1).stdout
    line = line_of(SIMPLE, "inlined-call")
    assert re.search(rf"32(\.0)? MiB +\d+% +0% \| +{line} +void \*array", text)
    assert f"| {line + 1:5}      fill" in text and f"| {line - 2:5}" not in text
    assert "\x1b" not in text and "@gather" not in text
    assert "int main" in numaprof("annotate", build.profile, "--all-lines").stdout


def test_instructions_agree_with_objdump(build):
    listing = run("objdump", "-d", "-Mintel", "--no-show-raw-insn", build.app).stdout
    known = {int(address, 16): text for address, text in re.findall(r"(\w+):\t(.*)", listing)}
    rows = [row for row in annotate(build, "--asm")["rows"] if row["module"] == str(build.app)]
    for row in rows:
        assert known[int(row["address"], 16)].split()[0] == row["text"].split()[0]
    assert "[" in rows[0]["text"] and rows[0]["line"] == line_of(BUSY, "gather")
    (call,) = [row for row in rows if row["allocated_bytes"] == 32 << 20]
    assert "<malloc@plt>" in known[int(call["address"], 16)] and "<malloc>" in call["text"]
    text = numaprof("annotate", build.profile, "--asm").stdout
    assert "use_heap in app" in text
    assert re.search(r"\| busy\.h:\d+  sum \+= words.*\n.*\| +[0-9a-f]+:  ", text)


def test_a_stripped_program_shows_whole_functions(build, tmp_path):
    run("strip", "-o", tmp_path / "bare", build.app)
    numaprof("record", "-o", tmp_path / "bare.nprof", tmp_path / "bare", 40)
    assert "use --asm" in numaprof("annotate", tmp_path / "bare.nprof").stdout
    text = numaprof("annotate", tmp_path / "bare.nprof", "--asm", "--all-lines", "--limit=1").stdout
    function = run("objdump", "--disassemble=use_heap", "--no-show-raw-insn", build.app).stdout
    addresses = set(re.findall(r"(\w+):\t", function))
    assert addresses and addresses <= set(re.findall(r"\| +(\w+):  ", text))


def test_moved_sources_are_found_by_a_map_and_newer_ones_flagged(build, tmp_path):
    moved = shutil.move(build.source, tmp_path)
    try:
        assert row_at(annotate(build), SIMPLE, "array")["text"] is None
        assert "--source-map" in numaprof("annotate", build.profile).stdout
        os.mkfifo(build.source)
        assert "not a regular file" in annotate(build)["summary"]["warnings"][0]["text"]
        mapped = ("--source-map", "/elsewhere=/", "--source-map",
                  f"{build.source.parent}/={tmp_path}")
        row = row_at(annotate(build, *mapped), SIMPLE, "array")
        assert "@array" in row["text"] and not row["source_is_newer"]
        os.utime(moved, (0, build.app.stat().st_mtime + 5))
        assert row_at(annotate(build, *mapped), SIMPLE, "array")["source_is_newer"]
        assert "Warning" in numaprof("annotate", build.profile, *mapped).stdout
    finally:
        os.utime(moved, (0, 1))
        os.replace(moved, build.source)


def test_a_rebuilt_program_is_not_disassembled(build):
    kept = build.app.rename(build.app.with_name("kept"))
    try:
        shutil.copy(workload(SIMPLE, "-O1"), build.app)
        result = annotate(build, "--asm")
        assert "not the build that was profiled" in result["summary"]["warnings"][0]["text"]
        assert result["rows"][0]["text"] is None and result["rows"][0]["samples"] > 50
    finally:
        kept.replace(build.app)


@pytest.mark.parametrize("arguments", ["--source-map nothing", "--file (", "--limit -1"])
def test_wrong_usage(build, arguments):
    assert numaprof("annotate", build.profile, *arguments.split(), check=False).returncode == 2
