"""Programs run under the agent as they do without it, and keep their names where they can."""
import os
import shutil
import signal
import subprocess

import pytest

from support.harness import BUILD, NUMAPROF, WORKLOADS, needs_root, report, row_at, run, workload
from support.raw_profile import HEAP, RawProfile, record, record_raw

SURVIVOR = "agent/survivor.c"
UNAIDED = "agent/unaided.c"
PLUGIN = "agent/plugin.cpp"


def survive(folder, *arguments, flags=(), shell=""):
    command = ["sh", "-c", f'{shell}\nexec "$@"', "sh", workload(SURVIVOR, *flags), *arguments]
    alone = run(*command)
    profile, recorded = record_raw(folder, *command)
    assert alone.stdout.endswith("survived\n")
    assert (recorded.stdout, recorded.stderr) == (alone.stdout, alone.stderr)
    return profile


def sizes(profile, marker="allocate", source=SURVIVOR):
    return sorted(block["bytes"] for block in profile.blocks_from(source, marker))


def test_errno_heap_layout_descriptors_and_signals_stay(tmp_path):
    assert any(block["bytes"] == 64 << 20 for block in survive(tmp_path, "observe").blocks)


def test_fork_raw_fork_and_exec(tmp_path):
    profile = survive(tmp_path, "forks")
    owners = {block["bytes"]: block["pid"] for block in profile.blocks if block["kind"] == HEAP}
    assert sizes(profile) == [50001, 50002, 50003]
    assert len({owners[50001], owners[50002], owners[50003]}) == 3
    assert owners[8 << 20] == owners[50003]
    (inherited,) = [block["address"] for block in profile.blocks if block["bytes"] == 50000]
    freed_in = {end["pid"] for end in profile.ends if end["address"] == inherited}
    assert freed_in == {owners[50001], owners[50002]}
    assert "agent-missing" not in profile.notes


def test_fork_while_other_threads_allocate(tmp_path):
    assert sizes(survive(tmp_path, "forks-among-threads")) == [40000] * 20 + [40001] * 20


def test_a_thousand_threads_share_a_few_rings(tmp_path):
    profile = survive(tmp_path, "many-threads")
    assert len({block["tid"] for block in profile.blocks_from(SURVIVOR, "allocate")}) == 1000
    assert profile.small_totals(SURVIVOR, "allocate") == (1000, 40000)


def test_plugins_that_throw_and_replace_each_other(tmp_path):
    first = workload(PLUGIN, "-shared", "-fPIC")
    second = workload(PLUGIN, "-shared", "-fPIC", "-DSECOND")
    profile = survive(tmp_path, "plugins", first, second, first)
    assert sizes(profile, "first", PLUGIN) == [70001, 70001]
    assert sizes(profile, "second", PLUGIN) == [70002]


def test_calloc_before_the_agents_constructor(tmp_path):
    library = workload("agent/early.c", "-shared", "-fPIC")
    profile = survive(tmp_path, "plain", flags=("-Wl,--no-as-needed", library))
    assert sizes(profile, "early", "agent/early.c") == [90001]


def test_signal_handlers_that_map_memory(tmp_path):
    assert sizes(survive(tmp_path, "signals")) == [60001]


@pytest.mark.parametrize("limit", ["-v 120000", "-f 1"])
def test_limits_inside_the_command(tmp_path, limit):
    profile = survive(tmp_path, "plain", shell=f"ulimit {limit}")
    assert sizes(profile, "plain") == [8 << 20]
    assert profile.small_totals(SURVIVOR, "allocate") == (1, 100)


def test_a_tight_address_space_costs_names_and_says_so(tmp_path):
    notes = survive(tmp_path, "plain", shell="ulimit -v 20000").notes
    assert "ulimit -v" in notes["agent-no-room"]


@pytest.mark.parametrize("limit, has_agent", [("-v 2000000", True), ("-f 16384", True),
                                              ("-f 1024", False)])
def test_limits_on_numaprof_itself(tmp_path, limit, has_agent):
    path = tmp_path / "run.nprof"
    result = run("bash", "-c", f'ulimit {limit}; exec "$@"', "bash", NUMAPROF, "record", "-q", "-o",
                 path, "--", workload(SURVIVOR), "plain")
    assert result.stdout == "survived\n"
    profile = RawProfile(path)
    if has_agent:
        assert sizes(profile, "plain") == [8 << 20]
    else:
        assert "ulimit -f" in profile.notes["agent-missing"]


@needs_root
def test_mlockall(tmp_path):
    assert sizes(survive(tmp_path, "locked"), "plain") == [8 << 20]


def test_a_program_built_with_address_sanitizer(tmp_path):
    profile = survive(tmp_path, "plain", flags=("-fsanitize=address",),
                      shell="export LSAN_OPTIONS=detect_leaks=0")
    assert sizes(profile, "plain") == [8 << 20]


def test_more_stacks_than_there_are_ids(tmp_path):
    profile = survive(tmp_path, "many-stacks")
    assert profile.small_totals(SURVIVOR, "allocate") == (1 << 17, 32 << 17)
    assert profile.small_totals(SURVIVOR, "late") == (1, 64)


def test_the_log_outlives_a_crash(tmp_path):
    profile, result = record_raw(tmp_path, workload(SURVIVOR), "crash", check=False)
    assert result.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert sizes(profile) == [60002]
    assert profile.small_totals(SURVIVOR, "allocate") == (1000, 72000)


def start_flood(path, limit="unlimited"):
    command = ["sh", "-c", f'ulimit -v {limit}; exec "$0" flood', workload(SURVIVOR)]
    recorder = subprocess.Popen([NUMAPROF, "record", "-q", "-o", path, "--", *command],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert recorder.stdout.readline() == "ready\n"
    return recorder


@pytest.mark.parametrize("limit, loses", [("unlimited", False), ("1000000", True)])
def test_a_stopped_reader_stalls_nothing_and_loss_is_counted(tmp_path, limit, loses):
    with start_flood(tmp_path / "run.nprof", limit) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        try:
            recorder.stdin.close()
            assert recorder.stdout.readline() == "survived\n"
        finally:
            recorder.send_signal(signal.SIGCONT)
    profile = RawProfile(tmp_path / "run.nprof")
    logged = profile.blocks_from(SURVIVOR, "allocate")
    assert (profile.lost_by_agent() > 0) == loses
    assert len(logged) + profile.lost_by_agent() == 40_000
    addresses = {block["address"] for block in logged}
    assert sum(end["address"] in addresses for end in profile.ends) == len(logged)


def test_the_program_outlives_a_killed_reader(tmp_path):
    with start_flood(tmp_path / "run.nprof") as recorder:
        recorder.kill()
        recorder.wait()
        recorder.stdin.close()
        assert recorder.stdout.read() == "survived\n"


def test_a_built_in_allocators_pool_is_nobodys_array(tmp_path):
    profile = survive(tmp_path, "plain", flags=("-l:libjemalloc_pic.a", "-lm"))
    assert "malloc built in" in profile.notes["agent-own-allocator"]
    rows = report(profile.path, "--by-alloc-site")["rows"]
    assert rows[0]["kind"] not in ("heap", "mapping") or rows[0]["line"] is None


@needs_root
def test_a_static_program_keeps_its_mappings_and_globals(tmp_path):
    path, result = record(tmp_path, workload(UNAIDED, "-static"), check=False)
    assert (result.returncode, result.stdout) == (3, "effective user 0\n")
    sites = report(path, "--by-alloc-site")
    assert row_at(sites, UNAIDED, "mapping")["samples"] >= 30
    assert [row["samples"] >= 30 for row in sites["rows"] if row["name"] == "counters"] == [True]
    text = run(NUMAPROF, "report", path)
    assert "agent did not load into unaided" in " ".join((text.stdout + text.stderr).split())


@needs_root
def test_a_setuid_program(public_dir):
    if os.statvfs(public_dir).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = shutil.copy(workload(UNAIDED), public_dir)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    profile, result = record_raw(public_dir, program, check=False)
    assert (result.returncode, result.stdout) == (3, "effective user 65534\n")
    assert "ld.so" not in result.stderr
    assert any("setuid" in text for text in profile.notes.values())


@needs_root
@pytest.mark.parametrize("linking, note", [("internal", "agent-missing"),
                                           ("external", "agent-go-program")])
def test_a_go_program(tmp_path, linking, note):
    program = tmp_path / "unaided"
    run("/usr/bin/go", "build", f"-ldflags=-linkmode={linking}", "-o", program,
        WORKLOADS / "agent" / "unaided.go", env={"GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": ""})
    profile, result = record_raw(tmp_path, program)
    assert result.stdout == "5\n"
    assert "Go program" in profile.notes[note]
    top = report(profile.path, "--by-alloc-site")["rows"][0]
    assert top["samples"] >= 20 and top["name"] != "anonymous memory"
