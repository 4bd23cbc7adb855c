"""diff follows sites through an edit and a rebuild."""
import json

from support.harness import COMPILERS, WORKLOADS, line_of, numaprof, run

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
