"""Code and globals keep their names when a part of their module is mapped anew."""
import subprocess

import pytest

from support.harness import line_of, numaprof, report, row_at, workload
from support.recording_tools import BUSY, SIMPLE, attached, steered

MOVED = "symbols/moved_code.c"


def costliest_site(profile):
    row = report(profile, "--by-alloc-site")["rows"][0]
    return row["name"], row["kind"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_zero_initialised_global_of_a_library(tmp_path, level):
    library = workload("recording/plugin.c", "-shared", "-fPIC", "-DWORK=work", level)
    numaprof("record", "-o", tmp_path / "run.nprof", workload("recording/host.c"), library)
    rows = report(tmp_path / "run.nprof", "--by-alloc-site")["rows"]
    (data,) = [row for row in rows if row["name"] == "data"]
    assert data["kind"] == "global"
    assert data["first_touch_bytes"] >= (1 << 20) - 8192


def test_a_global_of_a_program_that_was_started_through_the_loader(tmp_path):
    profile = tmp_path / "run.nprof"
    numaprof("record", "-o", profile, "/lib64/ld-linux-x86-64.so.2", workload(SIMPLE))
    assert row_at(report(profile, "--by-alloc-site"), SIMPLE, "table")["samples"] > 20


def assert_moved_code_is_named(profile):
    assert costliest_site(profile) == ("table", "global")
    top = report(profile, "--by-access-site")["rows"][0]
    assert top["name"] == f"busy.h:{line_of(BUSY, 'gather')}"


@pytest.mark.parametrize("memory", ["anonymous", "file"])
def test_code_that_moves_during_the_recording(tmp_path, memory):
    numaprof("record", "-o", tmp_path / "run.nprof", workload(MOVED), memory,
             stdin=subprocess.DEVNULL)
    assert_moved_code_is_named(tmp_path / "run.nprof")


@pytest.mark.parametrize("memory", ["anonymous", "file"])
def test_code_that_moved_before_the_attach(tmp_path, memory):
    with steered(workload(MOVED), memory) as target, \
            attached(tmp_path / "run.nprof", "--duration", "1", target.pid) as client:
        assert client.wait(60) == 0
    assert_moved_code_is_named(tmp_path / "run.nprof")
