"""`run --plan` finds a plan's blocks, and only those. The kernel tells which have a policy."""
import shutil
import signal

import pytest

from support.harness import (COMPILERS, NUMAPROF, WORKLOADS, line_of, needs_root, numaprof, report,
                             row_at, run, workload)
from support.plans import BLOCKS, blocks_program, parse_blocks, plan_text

SITES = ("plain", "wrapped", "zeroed", "mapped", "recycled")


def run_plan(folder, text, *command, **options):
    (folder / "a.plan").write_bytes(text if isinstance(text, bytes) else text.encode())
    return numaprof("run", "--plan", "a.plan", "--", *command, cwd=folder, **options)


def placed(result):
    blocks = parse_blocks(result.stdout)
    return {name for name, block in blocks.items() if block.policy != "default"}


def build(folder, source, *flags, compiler=COMPILERS[".c"][0]):
    (folder / "blocks.c").write_text(source)
    run(compiler, "-D_GNU_SOURCE", "-O2", "blocks.c", "-o", "blocks", "-lnuma", *flags, cwd=folder)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-g"), ("gcc", "-g -O0 -no-pie"), ("gcc", "-g -gsplit-dwarf"), ("clang", "-g")])
def test_just_the_named_blocks_get_a_policy(tmp_path, compiler, flags):
    build(tmp_path, (WORKLOADS / BLOCKS).read_text(), *flags.split(), compiler=compiler)
    text = plan_text(*(f"bind nodes=0 @{site}" for site in SITES), "interleave global=table")
    result = run_plan(tmp_path, text, "./blocks")
    assert (placed(result), result.stderr) == ({*SITES, "table"}, "")
    assert "heir" in parse_blocks(result.stdout)


def test_page_sizes(tmp_path):
    result = run_plan(tmp_path, plan_text("huge-pages @plain", "small-pages @wrapped"),
                      blocks_program())
    flags = {name: block.flag for name, block in parse_blocks(result.stdout).items()}
    assert {name: flag for name, flag in flags.items() if flag != "-"} == {"plain": "huge",
                                                                           "wrapped": "small"}
    result = run_plan(tmp_path, plan_text("huge-pages"), blocks_program())
    assert parse_blocks(result.stdout)["sibling"].flag == "huge"


def test_keeping_freed_memory_ends_the_page_faults(tmp_path):
    script = ("import resource\n"
              "for _ in range(10): bytearray(40 << 20)\n"
              "print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)")
    faults = [int(run_plan(tmp_path, plan_text("small-pages", *entries), "/usr/bin/python3", "-Sc",
                           script).stdout) for entries in ([], ["keep-freed"])]
    assert faults[0] > 100_000 > 20_000 > faults[1]


def plan_for_other():
    source = (WORKLOADS / BLOCKS).read_text().splitlines()
    begin = source.index("int main(int argc, char **argv)") + 1
    statement = source[line_of(BLOCKS, "other") - 1].strip()
    return (plan_text("bind nodes=0 @other").rstrip() +
            f" variable=other function=main:{begin} statement='{statement}'")


@pytest.mark.parametrize("old, new, keeps_source, found", [
    ("static char table", "\n\n\nstatic char table", False, True),
    ("    char *plain =", "    (void)argc;\n    char *plain =", True, True),
    ("malloc(BYTES + 1)", "malloc(BYTES + 2)", True, True),
    ("    char *other = malloc(BYTES + 1);",
     "    char *volatile extra = malloc(BYTES); show(\"extra\", extra, BYTES);\n"
     "    char *other = malloc(BYTES + 2);", True, False),
], ids=["function moved", "line moved", "line edited", "another array in its place"])
def test_a_plan_follows_its_site_through_an_edit(tmp_path, old, new, keeps_source, found):
    source = (WORKLOADS / BLOCKS).read_text()
    assert old in source
    build(tmp_path, source.replace(old, new), "-g")
    if not keeps_source:
        (tmp_path / "blocks.c").unlink()
    result = run_plan(tmp_path, plan_for_other(), "./blocks")
    assert placed(result) == ({"other"} if found else set())
    assert ("matched nothing" in result.stderr) == (not found)


def test_a_program_behind_a_script_and_a_site_in_a_library(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "blocks.c").write_text((WORKLOADS / BLOCKS).read_text())
    (tmp_path / "main.c").write_text("int go(int, char **); int main(void) { return go(0, 0); }")
    run("sh", "-ec", """
        gcc -D_GNU_SOURCE -O2 -g -shared -fPIC -Dmain=go blocks.c -lnuma -o lib/libb.so
        gcc main.c -Llib -lb -Wl,-rpath,$PWD/lib -o app""", cwd=tmp_path)
    moved = plan_text("binary /gone/libb.so", "bind nodes=0 @plain")
    assert placed(run_plan(tmp_path, moved, "env", "./app")) == {"plain"}
    named = plan_text("binary lib/libb.so", "bind nodes=0 @plain")
    assert placed(run_plan(tmp_path, named, "sh", "-c", "./app; true")) == {"plain"}


def test_a_line_of_python(tmp_path):
    (tmp_path / "job.py").write_text("""
import ctypes, numpy
def policy(array):
    mode = ctypes.c_int()
    ctypes.CDLL("libnuma.so.1").get_mempolicy(
        ctypes.byref(mode), None, 0, ctypes.c_void_p(array.ctypes.data + array.nbytes // 2), 2)
    return mode.value
first = numpy.ones(1 << 20)
second = numpy.ones(1 << 20)
print(policy(first), policy(second))
""")
    text = plan_text("bind nodes=0 script=job.py:3 statement='second = numpy.ones(1 << 20)'")
    result = run_plan(tmp_path, text, "/usr/bin/python3", "job.py")
    assert (result.stdout, result.stderr) == ("0 1\n", "")


def test_it_tells_what_did_not_apply_and_the_program_runs_on(tmp_path):
    text = plan_text("bind nodes=0 at=gone.c:5", "bind nodes=0 @tiny", "bind nodes=1000 @plain",
                     "bind nodes=0 @other")
    result = run_plan(tmp_path, text, blocks_program(), "7", check=False)
    assert (result.returncode, placed(result)) == (7, {"other"})
    lines = {line.split(",")[0].strip(): line for line in result.stderr.splitlines()}
    assert "gone.c:5" in lines["line 2"] and "matched nothing" in lines["line 3"]
    assert "does not exist here" in lines["line 4"] and "line 5" not in lines


def test_a_seccomp_filter_that_refuses_the_policy(tmp_path):
    result = run_plan(tmp_path, plan_text("bind nodes=0 @plain"), workload("placement/confine.c"),
                      blocks_program())
    assert placed(result) == set() and "seccomp" in result.stderr


def test_a_static_program_is_named(tmp_path):
    result = run_plan(tmp_path, plan_text("interleave"), "/bin/busybox", "echo", "hello")
    assert result.stdout == "hello\n" and "did not load" in result.stderr


def test_signals_and_a_missing_command(tmp_path):
    text = plan_text("interleave")
    assert run_plan(tmp_path, text, "sh", "-c", "kill $$",
                    check=False).returncode == -signal.SIGTERM
    assert run_plan(tmp_path, text, "./absent", check=False).returncode == 127


def test_a_bad_plan_runs_nothing(tmp_path):
    result = run_plan(tmp_path, plan_text("keep-freed", "spread"), "touch", "ran", check=False)
    assert result.returncode == 1 and "a.plan:3: there is no action 'spread'" in result.stderr
    assert not (tmp_path / "ran").exists()


@needs_root
def test_it_needs_no_privilege(public_dir):
    shutil.copy2(blocks_program(), public_dir)
    (public_dir / "a.plan").write_text(plan_text("bind nodes=0 @plain"))
    result = run(public_dir / "prefix/bin/numaprof", "run", "--plan", "a.plan", "--", "./blocks",
                 cwd=public_dir, user=65534, group=65534, extra_groups=[])
    assert (placed(result), result.stderr) == ({"plain"}, "")


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_each_rank_under_mpirun(tmp_path):
    (tmp_path / "a.plan").write_text(plan_text("partition @plain", "pin-threads"))
    result = run("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2, NUMAPROF, "run",
                 "--plan", "a.plan", "--", blocks_program(), cwd=tmp_path)
    assert result.stdout.count("plain preferred") == 2


def test_record_changes_the_target_only_with_a_plan(tmp_path):
    (tmp_path / "a.plan").write_text(plan_text("bind nodes=0 @plain"))
    record = ("record", "-q", "-o", "a.nprof")
    assert placed(numaprof(*record, "--", blocks_program(), cwd=tmp_path)) == set()
    assert placed(numaprof(*record, "--plan", "a.plan", "--", blocks_program(),
                           cwd=tmp_path)) == {"plain"}
    sites = report(tmp_path / "a.nprof", "--by-alloc-site")
    assert row_at(sites, BLOCKS, "plain")["bytes"] == 8 << 20
