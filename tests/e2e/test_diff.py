"""diff follows sites through an edit and a rebuild."""
import json

import pytest

from support.harness import COMPILERS, NUMAPROF, WORKLOADS, line_of, numaprof, report, run
from support.web_program import write_profile

SOURCE = "advice/two_arrays.c"


def record_variant(folder, text):
    folder.mkdir()
    (folder / "two_arrays.c").write_text(text)
    run(*COMPILERS[".c"], "two_arrays.c", "-o", "app", cwd=folder)
    numaprof("record", "-o", "run.nprof", "--", "./app", cwd=folder)
    return folder / "run.nprof"


def test_shifted_lines_are_paired_and_only_the_real_change_is_one(tmp_path):
    text = (WORKLOADS / SOURCE).read_text()
    before = record_variant(tmp_path / "before", text)
    # The first array now stands on the line that the second had, and the second is used more.
    after = record_variant(tmp_path / "after",
                           "\n" + text.replace("4 * MIB, 0.1)", "4 * MIB, 0.6)"))
    result = json.loads(numaprof("diff", before, after, "--format", "json").stdout)
    rows = {row["before"]["line"]: row for row in result["rows"] if row["match"] == "shifted"}
    first, second = line_of(SOURCE, "first"), line_of(SOURCE, "second")
    assert (rows[first]["line"], rows[second]["line"]) == (first + 1, second + 1)
    assert rows[second]["cost_verdict"] == "worse"
    assert rows[second]["cost_change"] > 2
    assert f"two_arrays.c:{second + 1}" in numaprof("diff", before, after).stdout

    same = json.loads(numaprof("diff", before, before, "--format", "json").stdout)
    assert {row["match"] for row in same["rows"]} == {"same"}
    assert same["summary"]["cost_verdict"] == "unchanged"

    predicted = numaprof("diff", before, after, "--emulate-nodes", 2).stdout
    assert "Prediction" in predicted and "not compared" in predicted


def test_one_profile_is_wrong_usage():
    result = numaprof("diff", "a.nprof", check=False)
    assert (result.returncode, "two profiles" in result.stderr) == (2, True)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """Three ranks before and after a fix, under several kinds of name."""
    folder = tmp_path_factory.mktemp("jobs")
    for number, job in enumerate(("old", "new"), 1):
        (folder / job).mkdir()
        for rank in range(3):
            path = write_profile(folder / f"{job}-{rank}.nprof", rank=rank, threads=2,
                                 parallel=job == "new")
            (folder / job / f"app-{rank}-100.nprof").symlink_to(path)
            (folder / f"run{number}-{rank}.nprof").symlink_to(path)
    return folder


@pytest.mark.parametrize("words", [
    "'old-*.nprof' 'new-*.nprof'", "old-*.nprof new-*.nprof", "old new", "old/* new/*",
    "run1-*.nprof run2-*.nprof", "old-*.nprof -- new-*.nprof"])
def test_a_job_compares_with_a_job(jobs, words):
    output = run("sh", "-c", f'"$0" diff --format json {words}', NUMAPROF, cwd=jobs).stdout
    summary = json.loads(output)["summary"]
    assert summary["verdict"] == "better"
    for side, job in (("before", "old"), ("after", "new")):
        merged = report(*jobs.glob(f"{job}-*.nprof"))["summary"]
        assert summary[side]["cost"] == merged["cost"]
        assert summary[side]["remote_cost"] == merged["remote_cost"]


@pytest.mark.parametrize("words, cause", [
    ("old-*.nprof", "two jobs whose names tell them apart"),
    ("old-0.nprof new-0.nprof run1-0.nprof", "two jobs whose names tell them apart"),
    ("'*-0.nprof' new", "are both rank 0")])
def test_files_that_are_not_two_jobs_are_refused(jobs, words, cause):
    result = run("sh", "-c", f'"$0" diff {words}', NUMAPROF, cwd=jobs, check=False)
    assert result.returncode == 2 and cause in result.stderr
