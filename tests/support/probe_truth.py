"""Compares what the eBPF probes recorded with what the workloads in workloads/probes say they did.

The same checks run on this machine and on each guest kernel.
"""
import json
import os

from support.harness import NUMAPROF, dump, line_of, run as run_command, workload

PAGE = 4096
MIB = 1 << 20
BYTES = 4 * MIB
TOUCH_IN_KERNEL = 2
BLOCK_HEAP = 0
BLOCK_END = 1
BLOCK_REMEMBERED = 2

# Scripts that leave NAME.nprof and NAME.facts. A profile appears once its recording has begun.
# They work in a folder of their own, as the guest's shared one garbles a file read while it grows.
SHELL = r"""
results=$PWD
cd "$(mktemp -d)"
trap 'find . -type f -exec cp -t "$results" {} +; rm -r "$PWD"' EXIT
await() { until "$@"; do sleep 0.05; done; }
record() { local name=$1; shift; numaprof record -q -F 50 -o "$name.nprof" -- "$@" >"$name.facts"; }
start() { local name=$1; shift; rm -f go; "$@" >"$name.facts" & await test -s "$name.facts"; }
attach() {
  local name=$1; shift
  numaprof attach -q -F 50 -o "$name.nprof" "$@" & recorder=$!
  until test -e "$name.nprof"; do kill -0 $recorder; sleep 0.05; done
}
"""

CALLS_SCRIPT = r"""
start calls "$CALLS" go
target=$!
attach calls $target
taskset -p "$(taskset -p $target | sed 's/.* //')" $target >/dev/null
touch go
wait $target
wait $recorder
"""

NAMESPACES_SCRIPT = r"""
record inner_target unshare --pid --fork --mount-proc "$CALLS"
unshare --pid --fork --mount-proc \
  numaprof record -q -F 50 -o inner_daemon.nprof -- "$CALLS" >inner_daemon.facts
"""

HEAP_SCRIPT = r"""
start heap "$HEAP"
target=$!
attach heap --heap-probes $target
touch go
wait $target
wait $recorder
"""


def run_script(folder, script):
    """Runs one of those scripts on this machine."""
    programs = {name.upper(): str(workload(f"probes/{name}.c"))
                for name in ("touches", "calls", "heap", "fill", "pinning", "side_by_side")}
    run_command("bash", "-euc", SHELL + script, cwd=folder,
                env={**programs, "SYSTEM_CALLS": str(workload("service/system_calls.c")),
                     "PATH": f"{NUMAPROF.parent}:{os.environ['PATH']}"})
    return folder


class Recording:
    def __init__(self, folder, name):
        self.records = dump(folder / f"{name}.nprof")
        path = folder / f"{name}.facts"
        lines = path.read_text().splitlines() if path.exists() else []
        self.facts = {fact["name"]: fact for fact in map(json.loads, lines)}
        self.frames = {symbol["location"]: symbol["frames"] for symbol in self.all("symbol")}
        self.stacks = {stack["id"]: stack["locations"] for stack in self.all("stack")}
        assert not self.all("loss", what="kernel_events")

    def all(self, record_kind, **fields):
        return [record for record in self.records if record["record"] == record_kind
                and all(record[name] == value for name, value in fields.items())]

    def touches(self, name, **fields):
        """The first touches in a fact's range, by its process."""
        fact = self.facts[name]
        return [touch for touch in self.all("touch", pid=fact["pid"], **fields)
                if fact["address"] <= touch["address"] < fact["address"] + fact["bytes"]]

    def touched_pages(self, name, **fields):
        """Their offsets in pages, in order, with repeats."""
        start = self.facts[name]["address"]
        return sorted((touch["address"] - start) // PAGE + page
                      for touch in self.touches(name, **fields)
                      for page in range(touch["bytes"] // PAGE))

    def touch_lines(self, name):
        return {self.frames[touch["location"]][0]["line"] for touch in self.touches(name)}

    def blocks_at(self, source, marker, **fields):
        """The blocks whose stacks pass through a marked line."""
        place = (source.split("/")[-1], line_of(source, marker))
        return [block for block in self.all("block", **fields) if not block["flags"] & BLOCK_END
                and any((frame["file"].split("/")[-1], frame["line"]) == place
                        for location in self.stacks.get(block["stack"], [])
                        for frame in self.frames.get(location, []))]

    def extent(self, name):
        return self.facts[name]["address"], self.facts[name]["bytes"]


def extents(records):
    return [(record["address"], record["bytes"]) for record in records]


ALL_PAGES = list(range(BYTES // PAGE))


def each_page_once_at_its_line(run):
    for name, marker, pages in [("forwards", "fill", ALL_PAGES),
                                ("backwards", "backwards", ALL_PAGES),
                                ("left", "left", ALL_PAGES), ("right", "right", ALL_PAGES),
                                ("strided", "strided", ALL_PAGES[::2])]:
        assert run.touched_pages(name) == pages, name
        assert run.touch_lines(name) == {line_of("probes/touches.c", marker)}, name
        assert {(touch["tid"], touch["page_shift"], touch["flags"])
                for touch in run.touches(name)} == {(run.facts[name]["tid"], 12, 0)}, name


def neighbours_are_merged(run):
    for name in ("forwards", "backwards", "left", "right"):
        assert 0 < len(run.touches(name)) < len(ALL_PAGES) / 2, name


def a_race_has_one_winner(run):
    assert run.touched_pages("raced") == ALL_PAGES
    assert not run.touches("raced", tid=run.facts["raced"]["tid"])


def faults_that_bring_no_page_do_not_count(run):
    for name in ("only_read", "written_out", "populated"):
        assert run.touches(name) == [], name
    assert run.touched_pages("read_first") == ALL_PAGES
    assert run.touch_lines("read_first") == {line_of("probes/touches.c", "fill")}


def a_discarded_page_is_touched_again(run):
    assert run.touched_pages("twice") == sorted(2 * ALL_PAGES)


def a_system_call_can_be_the_toucher(run):
    assert run.touched_pages("read_into", flags=TOUCH_IN_KERNEL) == ALL_PAGES


def transparent_huge_pages_count_whole(run):
    assert run.touched_pages("transparent") == ALL_PAGES


def shared_pages_belong_to_the_first_process(run):
    half = len(ALL_PAGES) // 2
    assert run.touched_pages("shared_by_child") == ALL_PAGES[:half]
    assert run.touched_pages("shared") == ALL_PAGES[half:]


TOUCH_CHECKS = [each_page_once_at_its_line, neighbours_are_merged, a_race_has_one_winner,
                faults_that_bring_no_page_do_not_count, a_discarded_page_is_touched_again,
                a_system_call_can_be_the_toucher, transparent_huge_pages_count_whole,
                shared_pages_belong_to_the_first_process]


def affinity_is_the_mask_that_took_effect(run):
    main, worker, cpu = run.facts["main"], run.facts["worker"], run.facts["cpu"]["bytes"]
    calls = run.all("affinity", pid=main["pid"], origin="call", from_outside=False)
    assert [(call["tid"], call["caller_tid"], call["cpus"]) for call in calls] == [
        (main["tid"], main["tid"], [cpu]), (worker["tid"], main["tid"], [cpu])]


def affinity_from_outside_is_seen(run):
    (call,) = run.all("affinity", origin="call", from_outside=True)
    (before,) = run.all("affinity", origin="snapshot")
    assert (call["tid"], call["caller_tid"]) == (run.facts["main"]["tid"], 0)
    assert call["cpus"] == before["cpus"]


def policy_is_the_one_that_took_effect(run):
    calls = run.all("policy", pid=run.facts["main"]["pid"], origin="call")
    assert [(call["mode"], call["nodes"], call["address"], call["bytes"], call["moves_pages"])
            for call in calls] == [("interleave", [0], 0, 0, False), ("default", [], 0, 0, False),
                                   ("bind", [0], *run.extent("bound"), True)]


def a_thread_has_a_life_and_names(run):
    worker = run.facts["worker"]
    (start,) = run.all("task_start", tid=worker["tid"])
    assert (start["pid"], start["parent_tid"], start["name"]) == (
        worker["pid"], run.facts["main"]["tid"], "calls")
    assert 0 < start["stack_pointer"] - worker["address"] < PAGE
    assert [rename["name"] for rename in run.all("rename", tid=worker["tid"])] == [
        "named-itself", "named-by-main"]
    (end,) = run.all("task_exit", tid=worker["tid"])
    assert start["time_ns"] < worker["time_ns"] < end["time_ns"]


def a_child_is_followed_through_exec(run):
    child = run.facts["child"]["pid"]
    (start,) = run.all("task_start", tid=child)
    assert start["parent_pid"] == run.facts["main"]["pid"]
    (execution,) = run.all("exec", pid=child)
    assert (execution["tid"], execution["name"]) == (child, "true")
    program = [m for m in run.all("mapping", pid=child) if m["path"].endswith("/true")]
    assert program and all(execution["time_ns"] <= mapping["time_ns"] for mapping in program)
    assert run.all("affinity", tid=child)[-1]["time_ns"] > execution["time_ns"]


def each_mapping_call_has_its_line(run):
    for name in ("mmap", "fixed", "mremap", "shmat", "brk"):
        assert run.extent(name) in extents(run.blocks_at("probes/calls.c", name)), name


def unmappings_are_exact(run):
    since_ns = run.facts["mmap"]["time_ns"]
    heap, _ = run.extent("brk")
    seen = [record for record in run.all("unmapping", pid=run.facts["main"]["pid"])
            if since_ns < record["time_ns"] < run.facts["brk"]["time_ns"]]
    assert extents(seen) == [run.extent("fixed"), run.extent("munmap"), run.extent("shmat"),
                             (heap + 5 * PAGE, 4 * PAGE)]
    (move,) = run.all("remapping")
    assert (move["old_address"], move["old_bytes"], move["address"], move["bytes"]) == (
        run.facts["mmap"]["address"], MIB, *run.extent("mremap"))


CALL_CHECKS = [affinity_is_the_mask_that_took_effect, affinity_from_outside_is_seen,
               policy_is_the_one_that_took_effect, a_thread_has_a_life_and_names,
               a_child_is_followed_through_exec, each_mapping_call_has_its_line,
               unmappings_are_exact]


def pids_are_the_daemons(folder):
    inside = Recording(folder, "inner_daemon")
    assert inside.facts["main"]["pid"] < 100
    affinity_is_the_mask_that_took_effect(inside)
    a_thread_has_a_life_and_names(inside)

    outside = Recording(folder, "inner_target")
    assert outside.facts["main"]["pid"] == 1
    (execution,) = outside.all("exec", name="calls")
    (renaming,) = outside.all("rename", name="named-itself")
    pid = execution["pid"]
    assert pid != 1 and renaming["tid"] != outside.facts["worker"]["tid"]
    assert [call["tid"] for call in outside.all("affinity", pid=pid)] == [pid, renaming["tid"]]


def heap_probes_give_exact_blocks(folder):
    run = Recording(folder, "heap")
    for name in ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign"):
        blocks = run.blocks_at("probes/heap.c", name, kind=BLOCK_HEAP)
        assert extents(blocks) == [run.extent(name)], name
    assert len(run.all("block", kind=BLOCK_HEAP, flags=0)) == 5
    ends = run.all("block", kind=BLOCK_HEAP, flags=BLOCK_END)
    assert [end["address"] for end in ends[:2]] == [
        run.facts[name]["address"] for name in ("malloc", "calloc")]
    assert run.facts["calloc"]["time_ns"] < ends[0]["time_ns"] < run.facts["realloc"]["time_ns"]
