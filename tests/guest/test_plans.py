"""Plans and `apply` cure a serial first touch, and put each page where they say."""
import re

import pytest

from guest.cases import GuestCase
from support.harness import (BUILD, WORKLOADS, line_of, needs_root, numaprof, report, row_at,
                             workload)
from support.plans import blocks_program, parse_blocks, plan_text

LANGUAGES = {"c": "placing/serial.c", "cpp": "placing/serial.cpp", "f90": "placing/serial.f90"}
SCRIPT = WORKLOADS / "placing/serial.py"
CHECKSUM = sum(range(2 << 20))


def serial(language="c", *flags):
    return workload(LANGUAGES[language], "-fopenmp", *flags)


BY_HAND = GuestCase("plans-by-hand", r"""
printf '%s' "$PLAN" >a.plan
numaprof run --plan a.plan -- numactl --membind=0 "$BLOCKS" >blocks 2>errors
printf '%s' "$PLAIN" >b.plan
numaprof run --plan b.plan -- numactl --cpunodebind=1 "$BLOCKS" >one-node
numaprof run --plan b.plan -- "$TEAMS" >teams
OMPI_COMM_WORLD_LOCAL_SIZE=2 numaprof run --plan b.plan -- "$TEAMS" >rank 2>rank-errors
""", kernels=("6.12",), programs=lambda: {
    "TEAMS": workload("placing/teams.c"),
    "BLOCKS": blocks_program(), "PLAIN": plan_text("partition @plain", "pin-threads"),
    "PLAN": plan_text("partition @plain", "partition split=1:1,0:5,2:2 @wrapped",
                      "prefer-hbm nodes=2 @zeroed", "partition split=1:1,0:1 @mapped",
                      "bind nodes=1 @recycled", "bind nodes=1 global=table",
                      "interleave nodes=1,2 @other", "small-pages @other")})


@BY_HAND.on_each_kernel
def test_each_page_is_where_the_plan_says(guest):
    blocks = parse_blocks(guest.text("blocks"))
    expected = {"plain": "00001111", "wrapped": "10000022", "zeroed": "22222222",
                "mapped": "11110000", "table": "11111111"}
    assert {name: blocks[name].nodes for name in expected} == expected
    assert blocks["other"].policy == "interleave" and set(blocks["other"].nodes) <= set("12")
    assert (blocks["sibling"].nodes, guest.text("errors")) == ("00000000", "")
    assert parse_blocks(guest.text("one-node"))["plain"].nodes == "11111111"


@BY_HAND.on_each_kernel
def test_recycled_pages_move_and_their_neighbours_stay(guest):
    blocks = parse_blocks(guest.text("blocks"))
    names = ("old", "end-of-before", "recycled", "start-of-after")
    assert [blocks[name].nodes for name in names] == [node * 8 for node in "0010"]


def masks_and_counts(guest, name):
    return {member: (mask, int(count))
            for member, mask, count in map(str.split, guest.text(name).splitlines())}


@BY_HAND.on_each_kernel
def test_each_team_is_spread_over_the_nodes_and_cannot_tell(guest):
    node_0, node_1, free = ("3", 4), ("c", 4), ("f", 4)
    assert masks_and_counts(guest, "teams") == {
        "main": node_0, "a1": node_0, "a2": node_1, "a3": node_1, "b1": node_0, "b2": node_1,
        "own": ("1", 1), "child": free}
    assert masks_and_counts(guest, "rank")["main"] == free
    assert "launcher" in guest.text("rank-errors")


# Threads that nobody pins may all run on one node, so a plan pins them where a fault must show.
PRELUDE = r"""
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 XDG_STATE_HOME=$PWD/state
plan() { name=$1; shift; printf '%s\n' 'numaprof-plan 1' "$@" >$name.plan; }
plan pin pin-threads
plan misplaced pin-threads small-pages 'bind nodes=0'
start_service() { # loading the probes takes the guest seconds, so recordings share them
  export NUMAPROF_SOCKET=/run/$(basename "$PWD").sock
  numaprofd --socket $NUMAPROF_SOCKET &
  until [ -S $NUMAPROF_SOCKET ]; do sleep 0.05; done
}
start() { # name, plan, command: runs it in the background until `finish`, as process $target
  rm -f address stop
  numaprof run --plan "$2" -- "${@:3}" 0 >$1.sum 2>address &
  runner=$!
  until [ -s address ]; do sleep 0.05; done
  target=$(cut -d' ' -f1 /proc/$runner/task/$runner/children)
}
finish() { touch stop && wait $runner; }
note_pages() { cat address /proc/$target/numa_maps >$1.pages; }
apply() { # name, options
  numaprof apply $target --duration 0.15 "${@:2}" >$1.txt 2>&1 || echo failed >>$1.txt
  note_pages $1
  echo "$SECONDS s: $1"
}
"""

CURES = GuestCase("plans-cure", PRELUDE + r"""
start_service
cure() { # name, command
  numaprof record -o $1-before.nprof --plan pin.plan -- "${@:2}" >$1-before.sum
  numaprof plan $1-before.nprof -o $1.plan
  numaprof record -o $1-after.nprof --plan $1.plan -- "${@:2}" >$1-after.sum
  echo "$SECONDS s: $1"
}
cure_both_ways() { # name, program
  cure $1 "$2" 20
  start $1-applied misplaced.plan "$2"
  note_pages $1-at-first
  apply $1
  finish
}
cure_both_ways c "$C"
cure_both_ways cpp "$CPP"
cure_both_ways f90 "$F90"
cure uneven env OMP_PROC_BIND=true OMP_PLACES='{0},{2}' "$C" 24 25

export OMP_NUM_THREADS=3
start rebuilt c.plan "$REBUILT"
note_pages rebuilt
finish
""", kernels=("6.12",), programs=lambda: {
    "C": serial(), "CPP": serial("cpp"), "F90": serial("f90"),
    "REBUILT": serial("c", "-O1", "-DCOUNT=(3L<<20)")})


def remote_share(guest, name, language="c"):
    row = row_at(report(guest.folder / f"{name}.nprof", "--by-alloc-site"), LANGUAGES[language],
                 "values")
    assert row["samples"] >= 50
    return row["remote"] / row["samples"]


def mebibytes(guest, name, total=16):
    """Of the array on each node, as the kernel counts the pages of the mappings that hold it."""
    address, *mappings = guest.text(f"{name}.pages").splitlines()
    starts = [int(mapping.split()[0], 16) - int(address, 16) for mapping in mappings]
    first = max(start for start in starts if start <= 0)
    text = " ".join(mapping for start, mapping in zip(starts, mappings)
                    if first <= start < (total - 1) << 20)
    return [round(sum(map(int, re.findall(rf"N{node}=(\d+)", text))) / 256) for node in range(3)]


def printed_share(guest, name, when):
    return float(re.search(rf"Remote share {when}: ([\d.]+)%", guest.text(f"{name}.txt"))[1]) / 100


@CURES.on_each_kernel
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_plan_cures_a_serial_first_touch(guest, language):
    assert 0.3 < remote_share(guest, f"{language}-before", language) < 0.7
    assert remote_share(guest, f"{language}-after", language) < 0.1
    assert int(guest.text(f"{language}-after.sum")) == CHECKSUM
    assert "split=" not in guest.text(f"{language}.plan")


@CURES.on_each_kernel
@pytest.mark.parametrize("language", LANGUAGES)
def test_apply_cures_a_serial_first_touch(guest, language):
    """The guest's CPUs share out a short time unevenly, so the pages tell what was before."""
    assert mebibytes(guest, f"{language}-at-first") == [16, 0, 0]
    assert mebibytes(guest, language) == pytest.approx([8, 8, 0], abs=1)
    assert printed_share(guest, language, "after") < 0.1
    assert int(guest.text(f"{language}-applied.sum")) == CHECKSUM


@CURES.on_each_kernel
def test_an_uneven_split_is_measured(guest):
    assert remote_share(guest, "uneven-before") > 0.4
    assert remote_share(guest, "uneven-after") < 0.1


@CURES.on_each_kernel
def test_the_plan_holds_for_another_build_size_and_thread_count(guest):
    assert mebibytes(guest, "rebuilt", 24) == pytest.approx([16, 8, 0], abs=1)


def predicted_plan():
    """From a run on this machine, as if it had two nodes. The array is beyond any cache there."""
    profile, plan = BUILD / "guest" / "predicted.nprof", BUILD / "guest" / "predicted.plan"
    numaprof("record", "-o", profile, "--", "/usr/bin/python3", SCRIPT, 20, 64 << 20,
             env={"OPENBLAS_NUM_THREADS": "1"})
    numaprof("plan", profile, "--emulate-nodes", 2, "-o", plan)
    return plan


# The guest is slow to import numpy, so one process serves both the plan and `apply`.
NUMPY = GuestCase("plans-numpy", PRELUDE + r"""
start numpy "$PLAN" /usr/bin/python3 "$SCRIPT"
plan spoil "bind nodes=0"
apply spoiled --plan spoil.plan
apply applied
finish
""", kernels=("6.12",), programs=lambda: {"SCRIPT": SCRIPT, "PLAN": predicted_plan()})


@needs_root
@NUMPY.on_each_kernel
def test_a_predicted_plan_cures_numpy_and_so_does_apply(guest):
    assert printed_share(guest, "spoiled", "before") < 0.1
    assert mebibytes(guest, "spoiled") == [16, 0, 0]
    assert mebibytes(guest, "applied") == pytest.approx([8, 8, 0], abs=2)
    assert printed_share(guest, "applied", "after") < 0.1
    assert int(guest.text("numpy.sum")) == CHECKSUM


APPLY = GuestCase("plans-apply", PRELUDE + r"""
echo never >/sys/kernel/mm/transparent_hugepage/enabled
start_service
numaprof attach $$ --duration 0.05 -o warm-up.nprof
start c misplaced.plan "$C"

apply dry --dry-run
apply applied
apply undone --undo
apply again --undo
plan named "bind nodes=2 at=serial.c:$LINE" keep-freed
apply named --plan named.plan
apply named-undone --undo

numaprof apply $target --duration 0.05 --rate 1 --plan named.plan >stopped.txt 2>&1 &
until grep -q N2= /proc/$target/numa_maps; do sleep 0.1; done
kill -TERM $!
wait $! || true
note_pages stopped
apply stopped-undone --undo
setpriv --reuid=1001 --regid=1001 --clear-groups numaprof apply $target 2>stranger.txt || true

# From here on there is no service, so the array has no name, and then no samples either.
export NUMAPROF_SOCKET=private
plan unnamed "partition at=serial.c:$LINE"
apply unnamed --plan unnamed.plan
kill -STOP $target
plan whole "bind nodes=2"
room=/sys/devices/system/node/node2/hugepages/hugepages-2048kB/nr_hugepages
echo 1000 >$room
echo 1 >/proc/sys/kernel/numa_balancing
apply full --plan whole.plan --dry-run
echo 0 >/proc/sys/kernel/numa_balancing
echo 0 >$room
apply idle --plan whole.plan
kill -CONT $target
finish
""", kernels=("6.12",), programs=lambda: {"C": serial(), "LINE": line_of(LANGUAGES["c"], "values")})


@APPLY.on_each_kernel
def test_a_dry_run_moves_nothing_and_undo_reverses_the_last_apply(guest):
    assert [mebibytes(guest, name) for name in ("dry", "applied", "undone")] == [
        [16, 0, 0], [8, 8, 0], [16, 0, 0]]
    assert "nothing to undo" in guest.text("again.txt")
    assert int(guest.text("c.sum")) == CHECKSUM


@APPLY.on_each_kernel
def test_apply_with_a_plan(guest):
    assert [mebibytes(guest, name) for name in ("named", "named-undone", "unnamed", "idle")] == [
        [0, 0, 16], [16, 0, 0], [8, 8, 0], [0, 0, 16]]
    assert "keep-freed: only `numaprof run`" in guest.text("named.txt")
    assert "by its samples" in guest.text("unnamed.txt")


@APPLY.on_each_kernel
def test_apply_warns_of_what_will_defeat_it(guest):
    assert "balancer" in guest.text("full.txt") and "has room for" in guest.text("full.txt")
    assert "Warning" not in guest.text("applied.txt") + guest.text("idle.txt")


@APPLY.on_each_kernel
def test_apply_keeps_its_rate_stops_safely_and_respects_rights(guest):
    assert 0 < mebibytes(guest, "stopped")[2] <= 8 and "unharmed" in guest.text("stopped.txt")
    assert mebibytes(guest, "stopped-undone") == [16, 0, 0]
    assert "may not move" in guest.text("stranger.txt")
