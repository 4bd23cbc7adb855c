"""The installed units under real systemd, used as a shared machine's users would."""
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from guest.cases import GuestCase
from guest.service_shell import CHECKSUM, PRELUDE, programs
from support.harness import BUILD, report, row_at, run

LANGUAGES = {"resident": "service/resident.c", "resident_vector": "service/resident_vector.cpp",
             "resident_array": "service/resident_array.f90"}
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
SHARED_BUFFERS_MIB = 48

ENABLE = """
mkdir -p /usr/local/lib/systemd/system
cp "$PREFIX"/lib/systemd/system/numaprofd.* /usr/local/lib/systemd/system/
systemctl --root=/ enable numaprofd.service
"""
WITH_SYSTEMD = {"kernels": ("6.1",), "systemd": True, "before_boot": ENABLE, "seconds": 900}

# The guest boots no further than basic.target, so it is the first client that starts the service.
BEGIN = PRELUDE + r"""
export NUMAPROF_SOCKET=/run/numaprof/numaprofd.sock
echo 3 >/proc/sys/kernel/perf_event_paranoid
systemctl is-active numaprofd.{socket,service} >state-at-first || true
$AS_A numaprof attach 4999999 -o none.nprof 2>first.log || true
SERVICE_PID=$(systemctl show -P MainPID numaprofd)
export SERVICE_PID
trap 'journalctl -u numaprofd -o cat >journal; cp -r /run/out/. "$HERE"' EXIT
"""

UNITS = GuestCase("service-units", BEGIN + r"""
systemctl is-enabled numaprofd.service >enabled
last_fed() { systemctl show -P WatchdogTimestampMonotonic numaprofd; }
last_fed >fed-first
descriptors() { ls /proc/$SERVICE_PID/fd | wc -l; }
descriptors >idle-first

# Attaching the hooks patches kernel code, which is slow under emulation and can hang it. So one
# recording holds them throughout.
sleep 999 & idle=$!
numaprof attach -q $idle -F 100 -o holder.nprof & holder=$!
await grep -q . /proc/$SERVICE_PID/task/$SERVICE_PID/children
cp "$VECTOR" "$ARRAY" /opt/case/
for program in resident resident_vector resident_array; do
  launch $AS_A /opt/case/$program nap; target=$!
  $AS_A numaprof attach -q $target --duration 0.5 -o $program.nprof
  kill -9 $target
done
scenes access many_clients cycles
kill $idle
wait $holder
idle_again() { descriptors >idle-last; [ "$(cat idle-last)" -le "$(cat idle-first)" ]; }
for _ in $(seq 50); do ! idle_again || break; sleep 0.2; done
fed_again() { last_fed >fed-last; ! cmp -s fed-first fed-last; }
await fed_again
systemctl show numaprofd -p ActiveState,NRestarts >state
""", programs=lambda: programs(VECTOR="resident_vector.cpp", ARRAY="resident_array.f90"),
                  **WITH_SYSTEMD)


def database():
    """A tar file of a cluster with pgbench's tables, made here since the guest is slow."""
    archive = BUILD / "workloads" / f"postgres-{POSTGRES.parent.name}.tar"
    if not archive.exists():
        with tempfile.TemporaryDirectory() as folder:
            shutil.chown(folder, "postgres")
            as_owner = {"user": "postgres", "group": "postgres", "cwd": folder}
            run(POSTGRES / "initdb", "-N", "--locale=C", "--wal-segsize=1", "data", **as_owner)
            run(POSTGRES / "pg_ctl", "-D", "data", "-l", "log", "-o",
                f"-k {folder} -h '' -F -c max_wal_size=2MB -c min_wal_size=2MB", "start",
                **as_owner)
            try:
                run(POSTGRES / "pgbench", "-h", folder, "-i", "postgres", **as_owner)
            finally:
                run(POSTGRES / "pg_ctl", "-D", "data", "stop", **as_owner)
            archive.parent.mkdir(parents=True, exist_ok=True)
            run("tar", "-C", folder, "-cf", archive, "--exclude=base/[14]/*", "data")
    return archive


PGBENCH = GuestCase("service-postgres", BEGIN + rf"""
tar -C /run -xf "$DATABASE"
AS_OWNER="setpriv --reuid=postgres --regid=postgres --clear-groups"
$AS_OWNER {POSTGRES}/postgres -D /run/data -k /run/out -h '' -p 5555 -F -c jit=off \
  -c shared_buffers={SHARED_BUFFERS_MIB}MB -c autovacuum=off 2>postgres.log & server=$!
await grep -q 'ready to accept' postgres.log
echo 'select sum(abalance) from pgbench_accounts' >scan.sql
$AS_OWNER {POSTGRES}/pgbench -h /run/out -p 5555 -U postgres -n -c 2 -T 600 -f scan.sql \
  -b select-only postgres >pgbench.log 2>&1 & bench=$!
backends() {{ grep -l 'postgres.*local' $(printf '/proc/%s/cmdline ' \
  $(cat /proc/$server/task/$server/children)) 2>/dev/null | cut -d/ -f3; }}
two_backends() {{ backends >backends; [ "$(wc -l <backends)" = 2 ]; }}
await two_backends
taskset -pc 0 "$(head -n 1 backends)"
taskset -pc 2 "$(tail -n 1 backends)"
$AS_OWNER numaprof attach -q --tree $server -o postgres.nprof & client=$!
await has_sample postgres.nprof
user_ticks() {{ cut -d' ' -f14 /proc/$1/stat; }}
for backend in $(cat backends); do
  goal=$(($(user_ticks $backend) + 300))
  until [ "$(user_ticks $backend)" -ge $goal ]; do sleep 1; done
done
kill $client
wait $client
kill -0 $bench
kill $bench
kill -QUIT $server
wait $server || true
rm -f .s.PGSQL*
""", programs=lambda: {**programs(), "DATABASE": database()}, **WITH_SYSTEMD)


def scene(guest, name):
    return json.loads(guest.text("scenes.json"))[name]


@UNITS.on_each_kernel
def test_the_socket_starts_a_service_that_feeds_its_watchdog_and_the_journal(guest):
    assert guest.text("state-at-first").split()[0] == "active"
    assert "there is no process 4999999" in guest.text("first.log")
    assert guest.text("enabled") == "enabled\n"
    state = dict(line.split("=") for line in guest.text("state").splitlines())
    assert (state["ActiveState"], state["NRestarts"]) == ("active", "0")
    assert int(guest.text("fed-last")) > int(guest.text("fed-first")) > 0
    assert re.search(r"^user 1001, pid \d+: refused: cannot profile process 1: ",
                     guest.text("journal"), re.MULTILINE)
    assert "without eBPF" not in guest.text("journal")


@UNITS.on_each_kernel
def test_a_user_gets_their_own_process_and_no_other(guest):
    seen = scene(guest, "access")
    assert seen["own"] == seen["own_namespace"] == seen["by_root"] == "recorded"
    for name, reason in {"other": "another user", "root": "another user",
                         "undumpable": "not dumpable", "other_group": "another group",
                         "capable": "has capabilities", "too_fast": "max_frequency_hz",
                         "event": "root only", "heap_probes": "root only"}.items():
        assert reason in seen[name], name


@UNITS.on_each_kernel
def test_a_worker_is_its_user_without_privilege_and_closed_to_them(guest):
    assert scene(guest, "access")["worker"] == {"Uid": ["1001"] * 4, "Gid": ["1001"] * 4,
                                                "CapPrm": ["0" * 16], "owner": 0}


@UNITS.on_each_kernel
@pytest.mark.parametrize("program", LANGUAGES)
def test_an_array_from_before_the_attach_is_named_by_its_line(guest, program):
    result = report(guest.folder / f"{program}.nprof", "--by-alloc-site")
    assert row_at(result, LANGUAGES[program], "array")["bytes"] == pytest.approx(4 << 20, rel=0.01)


@UNITS.on_each_kernel
def test_128_clients_at_once_share_one_set_of_events(guest):
    seen = scene(guest, "many_clients")
    assert (seen["started"], seen["workers"], seen["complete"]) == (128, 128, 128)
    assert 0 < seen["events_for_one"] == seen["events_for_all"]


@UNITS.on_each_kernel
def test_200_cycles_leave_the_target_and_the_service_as_they_were(guest):
    seen = scene(guest, "cycles")
    assert (seen["recorded"], seen["checksum"]) == (200, CHECKSUM)
    assert seen["after"]["descriptors"] == seen["before"]["descriptors"]
    assert int(guest.text("idle-last")) <= int(guest.text("idle-first"))
    assert seen["after"]["kib"] <= seen["before"]["kib"] + 1024


@pytest.mark.skipif(not POSTGRES or os.geteuid() != 0, reason="needs PostgreSQL, and root")
@PGBENCH.on_each_kernel
def test_postgresql_shared_buffers_are_one_row_across_the_backends(guest):
    rows = report(guest.folder / "postgres.nprof", "--by-alloc-site")["rows"]
    (shared,) = [row for row in rows if row["bytes"] >= SHARED_BUFFERS_MIB << 20]
    assert shared["allocations"] == 1
    assert {node["node"] for node in shared["cpu_nodes"]} == {0, 1}, "each runs one backend"
    assert {node["node"] for node in shared["page_nodes"]} & {0, 1}
