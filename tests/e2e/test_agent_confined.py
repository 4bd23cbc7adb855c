"""Programs that confine themselves, or that the agent cannot enter, run as they do alone."""
import os
import shutil

import pytest

from support.harness import PREFIX, WORKLOADS, needs_root, numaprof, run, workload
from support.raw_profile import RawProfile, record_raw

CONFINED = "agent/confined.c"

# All that the agent may ask of the C library: libc.so.6 or the loader of glibc 2.17 has each.
OLD_SYMBOLS = """
    __errno_location __register_atfork __stack_chk_fail __memcpy_chk __memmove_chk __strncat_chk
    _r_debug clock_gettime dl_iterate_phdr environ getauxval getenv gnu_get_libc_version memchr
    memcmp memcpy memmove memset pthread_attr_destroy pthread_attr_init strchr strcmp strcspn strlen
    strncat strncmp strnlen strrchr strspn strstr""".split()


def survive(folder, *arguments):
    command = workload(CONFINED, "-lseccomp"), *arguments
    alone = run(*command)
    profile, recorded = record_raw(folder, *command)
    assert alone.stdout.endswith("survived\n")
    assert (recorded.stdout, recorded.stderr) == (alone.stdout, alone.stderr)
    return profile


def has_all_sites(profile):
    return (profile.small_totals(CONFINED, "small") == (20000, 40_000_000)
            and len(profile.blocks_from(CONFINED, "large")) == 1
            and not [code for code in profile.notes if code.startswith("agent-")])


@pytest.mark.parametrize("way", ["seen", "unseen"])
def test_a_filter_that_allows_mallocs_calls_costs_no_site(tmp_path, way):
    profile = survive(tmp_path, "malloc-filter", way)
    assert has_all_sites(profile)
    assert profile.small_totals(CONFINED, "little") == (3, 300)


@pytest.mark.parametrize("case", ["tight-filter", "library-filter"])
def test_a_tighter_filter_costs_sites_and_says_so(tmp_path, case):
    assert "seccomp" in survive(tmp_path, case).notes["agent-seccomp"]


def test_strict_mode(tmp_path):
    assert 50000 in [block["bytes"] for block in survive(tmp_path, "strict-mode").blocks]


@pytest.mark.parametrize("way", ["seen", "copied", "unseen"])
def test_an_allow_list_from_before_the_exec(tmp_path, way):
    assert "seccomp" in survive(tmp_path, "exec-under-allow-list", way).notes["agent-missing"]


def test_a_deny_list_from_before_the_exec_costs_no_site(tmp_path):
    assert has_all_sites(survive(tmp_path, "exec-under-deny-list"))


@pytest.mark.parametrize("limit", ["limited", pytest.param("unlimited", marks=needs_root)])
def test_mlockall_locks_and_counts_only_the_programs_memory(tmp_path, limit):
    profile = survive(tmp_path, "lock-memory", limit)
    assert [block["bytes"] for block in profile.blocks_from(CONFINED, "locked")] == [3 << 20]


def test_threads_that_have_ended_leave_nothing_behind(tmp_path):
    profile = survive(tmp_path, "thread-churn")
    assert profile.small_totals(CONFINED, "little") == (4000, 400_000)
    assert "agent-damaged" not in profile.notes


def test_a_collector_that_stops_threads_with_a_signal(tmp_path):
    profile = survive(tmp_path, "stop-the-world")
    assert len({block["stack"] for block in profile.blocks_from(CONFINED, "collect")}) == 500
    assert not profile.lost_by_agent()


@pytest.mark.parametrize("build", [
    ("musl-gcc", "-nostartfiles"),
    ("/usr/bin/gcc", "-m32", "-nostdlib", "-Wl,--no-as-needed", "/usr/lib32/libc.so.6")],
    ids=["musl", "32-bit"])
def test_a_child_that_the_agent_cannot_enter(tmp_path, build):
    run(*build, WORKLOADS / "agent/hello.c", "-o", tmp_path / "hello")
    profile, result = record_raw(tmp_path, "sh", "-c", '"$0"; echo $?', tmp_path / "hello")
    assert (result.stdout, result.stderr) == ("hello\n3\n", "")
    assert "did not load into hello" in profile.notes["agent-missing"]


def test_the_agent_needs_nothing_that_an_old_glibc_lacks():
    (agent,) = PREFIX.glob("lib*/**/numaprof/libnumaprof-agent.so")
    dynamic = run("readelf", "--dynamic", agent).stdout
    assert "NEEDED" not in dynamic and "VERNEED" not in dynamic
    imports = [line.split() for line in run("nm", "-Du", agent).stdout.splitlines()]
    needed = {name for binding, name in imports if binding == "U"}
    assert "getenv" in needed and needed <= set(OLD_SYMBOLS)


@needs_root
def test_a_child_that_cannot_read_the_agent(public_dir):
    os.chmod(public_dir / "prefix", 0o700)
    library = shutil.copy(workload("agent/early.c", "-shared", "-fPIC"), public_dir)
    result = run(public_dir / "prefix/bin/numaprof", "record", "-q", "-o", public_dir / "a.nprof",
                 "env", f"OTHER={library}", "sh", "-c",
                 'LD_PRELOAD=$LD_PRELOAD:$OTHER setpriv --reuid 65534 printenv LD_PRELOAD')
    assert (result.stdout, result.stderr) == (f"{library}\n", "")


def test_without_the_agent_the_environment_stays_as_it_is(tmp_path):
    path = tmp_path / "run.nprof"
    assert numaprof("record", "-q", "--no-agent", "-o", path, "env").stdout == run("env").stdout
    assert "--no-agent" in RawProfile(path).notes["agent-missing"]
