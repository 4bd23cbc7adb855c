"""`tune` on a script that sleeps for as long as its settings say, so that the truth is known."""
import json
import signal
import subprocess

from support.harness import NUMAPROF, WORKLOADS, numaprof

PRETENDER = WORKLOADS / "placing/pretender.sh"


def tune(folder, *options, with_huge_pages="true", **more):
    result = numaprof("tune", "--format", "json", *options, "--", PRETENDER, with_huge_pages,
                      cwd=folder, **{"stdin": subprocess.DEVNULL, **more})
    answer = json.loads(result.stdout)
    return answer["summary"], {row["name"]: row for row in answer["rows"]}, result.stderr


def test_it_finds_the_faster_setting_and_writes_its_plan(tmp_path):
    (tmp_path / "pretender.sh.plan").write_text("edited by hand")
    summary, rows, messages = tune(tmp_path, "--runs", 6, with_huge_pages="exit 3")
    assert "will run many times" in messages.splitlines()[0]
    assert (summary["best"], rows["keep-freed"]["verdict"]) == ("keep-freed", "faster")
    row = rows["keep-freed"]
    assert 1 < row["speedup_low"] <= row["speedup"] <= row["speedup_high"]
    assert (rows["huge-pages"]["verdict"], rows["huge-pages"]["speedup"]) == ("failed", None)
    assert "status 3" in rows["huge-pages"]["failure"]
    assert (tmp_path / "pretender.sh.plan").read_text() == "edited by hand"
    assert "mmap_max=0" in numaprof("run", "--plan", summary["plan"], "--", "env",
                                    cwd=tmp_path).stdout


def test_the_check_reads_the_output_and_each_run_reads_the_input(tmp_path):
    (tmp_path / "input").write_text("42")
    with open(tmp_path / "input") as file:
        _, rows, _ = tune(tmp_path, "--runs", 2, "--check", "grep 'result 42'", stdin=file,
                          with_huge_pages="echo result 421")
    assert rows["huge-pages"]["verdict"] == "failed" != rows["keep-freed"]["verdict"]


def test_a_baseline_that_differs_from_itself_is_an_error(tmp_path):
    result = numaprof("tune", "--check", "wc -l runs", "--", PRETENDER, "true", cwd=tmp_path,
                      stdin=subprocess.DEVNULL, check=False)
    assert result.returncode == 1 and "without any plan, the check" in result.stderr


def test_ctrl_c_keeps_the_results(tmp_path):
    with subprocess.Popen([NUMAPROF, "tune", "--runs", "1000", "--format", "json", "--", PRETENDER,
                           "true"], cwd=tmp_path, stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert any("round 2 of 1000" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        answer = json.loads(process.communicate(timeout=60)[0])
    assert not answer["summary"]["complete"]
    assert all(row["runs"] >= 2 and row["speedup_low"] for row in answer["rows"])


def test_the_budget_ends_a_command_that_would_not(tmp_path):
    result = numaprof("tune", "--budget", "0.5", "--", "sleep", "1000", cwd=tmp_path, timeout=60)
    assert "Nothing was timed" in result.stdout and "budget" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_work_is_refused_before_any_run(tmp_path):
    for options, cause in [(["--runs", "1"], "--runs"), (["-o", "no/such.plan"], "no/such.plan")]:
        result = numaprof("tune", *options, "--", PRETENDER, "true", cwd=tmp_path, check=False)
        assert result.returncode != 0 and cause in result.stderr
    assert not (tmp_path / "runs").exists()
