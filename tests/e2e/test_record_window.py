"""record --delay, --duration and --max-size."""
import subprocess

import pytest

from support.harness import NUMAPROF, needs_root, numaprof, report, row_at, workload
from support.recording_tools import SIMPLE


@needs_root
def test_a_delay_drops_early_samples_and_keeps_what_explains_the_later_ones(tmp_path):
    profile = tmp_path / "a.nprof"
    numaprof("record", "-o", profile, "--delay", "300ms", "--", workload(SIMPLE), 600)
    assert report(profile, "--time", "0-0.29")["summary"]["samples"] == 0
    result = report(profile, "--by-alloc-site")
    array = row_at(result, SIMPLE, "inlined-call")
    assert array["first_touch_bytes"] >= 30 << 20
    assert result["summary"]["samples"] > 300
    assert "delayed" in str(result)


def test_a_duration_completes_the_profile_while_the_command_runs_on(tmp_path):
    profile = tmp_path / "a.nprof"
    command = [NUMAPROF, "record", "-o", profile, "--duration=0.3", "--", "sh", "-c",
               'read word; echo "$word"; exit 7']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as recorder:
        assert "wrote" in recorder.stderr.readline()
        assert report(profile)["summary"]["complete"]
        assert recorder.communicate("later\n")[0] == "later\n"
    assert recorder.returncode == 7


@pytest.mark.parametrize("option, value", [("--max-size", "500"), ("--max-size", "1,5G"),
                                           ("--delay", "soon"), ("--duration", "-1")])
def test_a_bad_value_is_named_before_the_command_runs(tmp_path, option, value):
    result = numaprof("record", f"{option}={value}", "--", "touch", "ran", cwd=tmp_path,
                      check=False)
    assert result.returncode == 2 and f"{option} takes" in result.stderr
    assert list(tmp_path.iterdir()) == []
