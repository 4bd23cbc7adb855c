"""Options as people type them, and what they are told when something is in the way."""
import json
import resource
import shutil

import pytest

from support.harness import numaprof, report, workload
from support.recording_tools import SIMPLE, Records, steered


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("habits") / "run.nprof"
    numaprof("record", "-o", path, workload(SIMPLE), 10, 0)
    return path


def test_a_short_option_takes_its_value_joined_and_the_command_keeps_its_own(tmp_path):
    result = numaprof("record", "--sampler", "TIMER", "-qF777", "-oa.nprof", "echo", "-ofile",
                      "--format=JSON", cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("-ofile --format=JSON\n", "")
    (sampling,) = Records(tmp_path / "a.nprof").of("sampling")
    assert (sampling["sampler"], sampling["frequency_hz"]) == ("timer", 777)


@pytest.mark.parametrize("option", ["-o", "--output"])
def test_a_value_that_looks_like_an_option_stays_whole(option, profile, tmp_path):
    numaprof("export", "--format", "folded", option, "-oX", profile, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["-oX"]


@pytest.mark.parametrize("arguments", [["-d0.2"], ["--duration", "0.2s"], ["--duration=200ms"]])
def test_a_duration_may_have_a_unit(arguments, tmp_path):
    with steered() as target:
        numaprof("attach", "-o", tmp_path / "a.nprof", target.pid, *arguments)
    records = Records(tmp_path / "a.nprof")
    (run,), (end,) = records.of("run"), records.of("end")
    assert end["reason"] == "the duration was over" and end["time_ns"] - run["start_ns"] >= 2e8


def test_formats_go_by_their_name_in_any_case(profile):
    assert json.loads(numaprof("report", profile, "--format=JSON").stdout) == report(profile)
    lower = numaprof("export", "--format", "folded", profile).stdout
    assert lower and numaprof("export", "--format", "Folded", profile).stdout == lower


def test_a_dash_is_stdout(profile, tmp_path):
    plain = numaprof("export", "--format", "folded", profile).stdout
    piped = numaprof("export", "--format", "folded", "-o", "-", profile, cwd=tmp_path)
    assert piped.stdout == plain
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output, command", [
    ("app", ["./app"]), ("link", ["./app"]), ("app", ["env", "sh", "-c", "./app"]),
    ("script", ["sh", "./script"])])
def test_no_profile_is_written_over_the_program(output, command, tmp_path):
    shutil.copy("/bin/true", tmp_path / "app")
    (tmp_path / "link").symlink_to("app")
    (tmp_path / "script").write_text("touch ran\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = numaprof("record", "-o", output, "--", *command, cwd=tmp_path, check=False)
    assert result.returncode == 2 and f"would replace {output}" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("limit", [6, 12, 40, 100])
def test_a_low_descriptor_limit_gets_a_number_that_is_enough(limit, tmp_path):
    def record(descriptors):
        return numaprof("record", "-o", tmp_path / "a.nprof", "true", check=False, preexec_fn=(
            lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))))

    refusal = record(limit)
    assert refusal.returncode == 1
    assert record(int(refusal.stderr.split("ulimit -n ")[1].split()[0])).returncode == 0
