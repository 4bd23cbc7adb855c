"""A first touch belongs to the user's line, whatever library code made it."""
import shutil

import pytest

from support.harness import NUMAPROF, WORKLOADS, needs_root, numaprof, report, row_at, run, workload
from support.made_up import made_up

CPP, FORTRAN = "symbols/touches.cpp", "symbols/touches.f90"
LARGE_ARRAYS = ("ones", "twos", "zeros", "copy", "resize", "push", "fill")


def assert_each_touches_8_mib(profile, source, markers, least=0.95):
    result = report(profile, "--by-first-touch", "--limit", "0")
    for marker in markers:
        touched = row_at(result, source, marker)["first_touch_bytes"] / (8 << 20)
        assert least <= touched <= 1.05, marker


def without_huge_pages(*command):
    """A huge page would hold the ends of two arrays."""
    script = "import ctypes, os, sys; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0); " \
             "os.execv(sys.argv[1], sys.argv[1:])"
    return "/usr/bin/python3", "-c", script, *command


@needs_root
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["/usr/bin/g++", "/usr/bin/clang++"])
def test_containers_and_the_allocator(tmp_path, compiler, level):
    run(compiler, level, "-g", WORKLOADS / CPP, "-o", tmp_path / "app")
    run(*without_huge_pages(NUMAPROF, "record", "-o", tmp_path / "run.nprof", tmp_path / "app"))
    assert_each_touches_8_mib(tmp_path / "run.nprof", CPP, (*LARGE_ARRAYS, "headers", "calloc"))


@needs_root
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_assignments_and_intrinsics(tmp_path, level):
    run(*without_huge_pages(NUMAPROF, "record", "-o", tmp_path / "run.nprof",
                            workload(FORTRAN, level)))
    assert_each_touches_8_mib(tmp_path / "run.nprof", FORTRAN, ("zeros", "random", "copy", "shift"))


@needs_root
def test_an_ordinary_user_gets_the_lines_from_a_sample_of_the_faults(public_dir):
    program = shutil.copy(workload(CPP, "-O0"), public_dir)
    public_dir.chmod(0o777)
    run(*without_huge_pages(public_dir / "prefix/bin/numaprof", "record", "-o",
                            public_dir / "run.nprof", program),
        user=65534, group=65534, extra_groups=[], cwd=public_dir)
    assert_each_touches_8_mib(public_dir / "run.nprof", CPP, LARGE_ARRAYS, least=0.8)


def test_a_touch_without_a_stack_follows_the_last_one_on_the_same_array(tmp_path):
    fill = "std::fill@/usr/include/c++/12/algorithm:9"
    profile = made_up(tmp_path / "a.nprof", f"""
        alloc addr=16M bytes=8M stack=main@/src/app.cpp:1
        alloc addr=32M bytes=8M stack=main@/src/app.cpp:2
        touch addr=16M bytes=1M code={fill} stack={fill};main@/src/app.cpp:5
        touch addr=32M bytes=2M code={fill}
        touch addr=17M bytes=3M code={fill}
        touch addr=20M bytes=1M code={fill} stack={fill};main@/src/app.cpp:6""")
    rows = report(profile, "--by-first-touch")["rows"]
    assert {row["name"]: row["first_touch_bytes"] >> 20 for row in rows} == {
        "app.cpp:5": 4, "app.cpp:6": 1, "algorithm:9": 2}


def test_a_story_lists_its_lines_by_the_remote_cost_that_they_cause(tmp_path):
    profile = made_up(tmp_path / "a.nprof", """
        alloc addr=64M bytes=64M stack=main@app.c:1
        touch addr=64M bytes=63M node=0 code=main@app.c:2
        touch addr=127M bytes=1M node=1 code=main@app.c:3
        sample addr=64M count=900 stride=4K cpu=0 node=0 code=main@app.c:4
        sample addr=127M count=100 stride=4K cpu=0 node=1 code=main@app.c:5""")
    (row,) = report(profile, "--by-alloc-site")["rows"]
    assert [(line["line"], line["remote_cost"]) for line in row["first_touches"]] == [
        (3, row["remote_cost"]), (2, 0)]
    assert [line["line"] for line in row["users"]] == [5, 4]
    text = numaprof("report", profile, "--by-alloc-site").stdout
    assert text.index("app.c:3") < text.index("app.c:2") < text.index("app.c:5")
