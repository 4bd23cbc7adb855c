"""The command line, the formats and the exit status of `numaprof report`."""
import csv
import io
import json
import os
import re
import unicodedata

import pytest

from support.harness import numaprof, report
from support.made_up import made_up

VIEWS = ("summary", "by-alloc-site", "by-access-site", "by-first-touch", "by-thread", "by-region",
         "by-cache-line", "by-rank", "matrix", "pinning", "timeline", "parts")
HOSTILE = '=cmd|"x",\x1b[2J\x9b\u202e\u4e16\u754c'


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    name = f"{HOSTILE.replace('|', '')}_{'long' * 50}"
    return made_up(tmp_path_factory.mktemp("report") / "large.nprof", f"""
        run command='{name}'
        machine sockets=4 nodes=4 hbm=8
        sampler kind=pebs
        mark name='{name}'
        bulk samples=20000 threads=32 sites=30
        rename name='{HOSTILE}'
        alloc addr=1M bytes=1M stack='{name}@/{name}.c:1'
        touch addr=1M bytes=1M code='{name}@/{name}.c:2'
        sample addr=1M count=500 node=5 latency=9000 code='{name}@/{name}.c:3'
        mark name='{name}' end
    """)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return made_up(tmp_path_factory.mktemp("report") / "small.nprof", """
        alloc addr=1M bytes=1M stack=f@a.c:9
        alloc addr=2M bytes=2M stack=g@a.c:10
        sample addr=1M node=0 count=80
        sample addr=2M node=1 count=20
        sample none count=7
        loss count=3
        note code=agent-missing text='The program is static.'
        at ms=1500
    """)


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


@pytest.mark.parametrize("view", VIEWS)
def test_formats_agree_and_hostile_names_stay_text(large, view):
    outputs = {form: numaprof("report", large, f"--{view}", "--format", form,
                              env={"COLUMNS": "80"}).stdout for form in ("text", "json", "csv")}
    for output in outputs.values():
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", output)
    assert "\u202e" not in outputs["text"]
    # A single word that is longer than the line stays whole.
    assert [line for line in outputs["text"].splitlines()
            if width(line) > 80 and "long" * 50 not in line] == []

    rows = json.loads(outputs["json"])["rows"]
    table = list(csv.DictReader(io.StringIO(outputs["csv"])))
    assert [list(row) for row in table] == [list(row) for row in rows]
    assert [float(row["cost"]) for row in table] == [row["cost"] for row in rows]
    assert not [cell for row in table for cell in row.values() if re.match(r"\s*[=+@]", cell)]


def test_json_keeps_names_as_they_are(large):
    assert HOSTILE in [row["name"] for row in report(large, "--by-thread")["rows"]]


@pytest.mark.parametrize("view", VIEWS)
def test_an_empty_profile_says_so(tmp_path, view):
    text = numaprof("report", made_up(tmp_path / "empty.nprof", ""), f"--{view}").stdout
    assert "Too few samples" in text and "nan" not in text


def test_summary_fields(small):
    result = report(small, "--by-alloc-site")
    summary = result["summary"]
    assert result["schema"] == 1
    assert [summary[name] for name in ("sampler", "cost_unit", "samples", "addressed", "lost",
                                       "complete", "duration_s")] == [
        "timer", "ns", 107, 100, 3, True, 1.5]
    assert [note["code"] for note in summary["notes"]] == ["agent-missing", "lost-samples",
                                                           "no-cache-sizes"]
    assert [row["too_few_samples"] for row in result["rows"]] == [False, True]
    assert "Note: The program is static." in numaprof("report", small).stdout


@pytest.mark.parametrize("options, lines", [
    ((), [9, 10]), (("--sort", "remote_cost"), [10, 9]), (("--sort", "+cost"), [10, 9]),
    (("--sort", "name"), [9, 10]), (("--sort", "bytes", "--limit", "1"), [10]),
    (("--site", "^g$"), [10]),
])
def test_sort_limit_and_site(small, options, lines):
    assert [row["line"] for row in report(small, "--by-alloc-site", *options)["rows"]] == lines


@pytest.mark.parametrize("condition, status", [
    ("remote>10%", 1), ("remote>20%", 0), ("remote >= 20 %", 1), ("local<80%", 0), ("lost>2", 1),
    ("unplaced>1%", 0), ("hitm>0", 1),
])
def test_fail_if(small, condition, status):
    result = numaprof("report", small, "--fail-if", condition, check=False)
    assert result.returncode == status and "a.c:9" in result.stdout
    assert (condition in result.stderr) == (status == 1)


@pytest.mark.parametrize("script", ["sample addr=1M node=0 count=5", "sample addr=1M count=500"])
def test_fail_if_does_not_pass_what_it_cannot_judge(tmp_path, script):
    result = numaprof("report", made_up(tmp_path / "a.nprof", script), "--fail-if", "remote>10%",
                      check=False)
    assert result.returncode == 1 and "cannot check" in result.stderr


@pytest.mark.parametrize("options, message", [
    ("--matrix --pinning", "two views"), ("--format xml", "text, json or csv"),
    ("--sort nothing", "remote_cost"), ("--limit -1", "--limit"), ("--time 3:1", "--time 1.5:3"),
    ("--time nan:", "--time 1.5:3"), ("--function (", "regular expression"),
    ("--emulate-nodes 0", "from 1 to"), ("--emulate-nodes 2 --topology x", "not both"),
    ("--hbm-nodes x", "2,4-7"), ("--fail-if remote", "remote>10%"),
    ("--fail-if speed>1", "no measure"), ("--fail-if remote>10", "percent"),
])
def test_wrong_usage(small, options, message):
    result = numaprof("report", small, *options.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_takes_the_newest_profile_and_says_which(tmp_path):
    missing = numaprof("report", cwd=tmp_path, check=False)
    assert missing.returncode == 1 and "numaprof record" in missing.stderr
    for age, name in enumerate(("b", "c", "a")):
        os.utime(made_up(tmp_path / f"{name}.nprof", f"run command=./{name}"), (9 - age, 9 - age))
    result = numaprof("report", cwd=tmp_path)
    assert "b.nprof" in result.stderr and result.stdout.startswith("./b\n")


def test_a_cut_file_reports_what_it_has(tmp_path):
    profile = made_up(tmp_path / "a.nprof", "bulk samples=300000")
    os.truncate(profile, profile.stat().st_size * 2 // 3)
    result = numaprof("report", profile, "--format", "json")
    summary = json.loads(result.stdout)["summary"]
    assert not summary["complete"] and 0 < summary["samples"] < 300000
    assert "incomplete" in result.stderr
