"""Functions, lines, inline chains and variables, whichever way the program was built."""
import re
import shutil
import signal

import pytest

from support.recording_tools import BUSY, SIMPLE, Records, started
from support.harness import (NUMAPROF, ROOT, WORKLOADS, line_of, needs_root, numaprof, report,
                             row_at, run, workload)


@pytest.fixture
def record(tmp_path):
    def record(*command, **options):
        numaprof("record", "-o", tmp_path / "run.nprof", "--", *command, **options)
        return Records(tmp_path / "run.nprof")
    return record


def addr2line(program, addresses):
    """The (file, line) chain of each address, by binutils."""
    chains = []
    for line in run("addr2line", "-ai", "-e", program, *map(hex, addresses)).stdout.splitlines():
        if line.startswith("0x"):
            chains.append([])
        else:
            path, number = re.match(r"(.*):(\d+|\?)", line).groups()
            chains[-1].append((path, int(number.replace("?", "0"))))
    return chains


def assert_simple_is_named(records):
    chains = [[(frame["function"], frame["file"], frame["line"]) for frame in frames]
              for frames in records.frames.values()]
    source, header = str(WORKLOADS / SIMPLE), str(WORKLOADS / BUSY)
    assert [("gather", header, line_of(BUSY, "gather")),
            ("use_heap", source, line_of(SIMPLE, "use-heap"))] in chains
    table, scratch = records.variables["table"], records.variables["scratch"]
    assert (table["bytes"], table["file"], table["line"], table["per_thread"]) == (
        8 << 20, source, line_of(SIMPLE, "table"), False)
    assert (scratch["bytes"], scratch["per_thread"]) == (4096, True)
    return chains


def test_inline_chains_agree_with_addr2line(record):
    program = workload(SIMPLE)
    records = record(program, 50)
    assert [("inlined_allocation", str(WORKLOADS / SIMPLE), line_of(SIMPLE, "array")),
            ("use_heap", str(WORKLOADS / SIMPLE), line_of(SIMPLE, "inlined-call")),
            ] in assert_simple_is_named(records)
    assert records.variables["scratch"]["line"] == line_of(SIMPLE, "scratch")
    (module,) = [module for module in records.modules.values() if not module["is_system"]]
    assert module["is_program"] and module["path"] == str(program)
    assert module["build_id"] in run("readelf", "-n", program).stdout
    ours = {location["address"]: [(frame["file"], frame["line"]) for frame in frames]
            for number, frames in records.frames.items()
            if (location := records.locations[number])["module"] == module["id"]
            and frames[0]["line"]}
    assert len(ours) > 4
    assert list(ours.values()) == addr2line(program, ours)


@pytest.mark.parametrize("flags", ["-no-pie -gdwarf-4 -gz", "-static", "-flto", "-gsplit-dwarf"])
def test_ways_to_build(record, flags):
    assert_simple_is_named(record(workload(SIMPLE, *flags.split()), 40))


@pytest.mark.skipif(not shutil.which("ld.lld"), reason="needs lld")
def test_clang_and_lld(record, tmp_path):
    run("clang", "-O2", "-g", "-fuse-ld=lld", f"-I{ROOT}", WORKLOADS / SIMPLE, "-o", tmp_path / "a")
    assert_simple_is_named(record(tmp_path / "a", 40))


def split_debug_file(program, folder):
    run("objcopy", "--only-keep-debug", program, folder / "app.debug")
    run("strip", "-o", folder / "app", program)
    return folder / "app", folder / "app.debug"


def test_a_debug_link_is_checked_by_its_checksum(record, tmp_path):
    app, debug = split_debug_file(workload(SIMPLE, "-Wl,--build-id=none"), tmp_path)
    run("objcopy", f"--add-gnu-debuglink={debug}", app)
    assert_simple_is_named(record(app, 40))
    run("objcopy", "--only-keep-debug", workload(SIMPLE), debug)
    assert "use_heap" not in record(app, 40).samples_by_function()


def test_a_debug_file_is_found_by_build_id(record, tmp_path):
    app, debug = split_debug_file(workload(SIMPLE), tmp_path)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", app).stdout)[1]
    folder = tmp_path / "debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    debug.rename(folder / f"{build_id[2:]}.debug")
    assert_simple_is_named(record(app, 40, env={"NUMAPROF_DEBUG_PATH": str(tmp_path / "debug")}))


def test_a_stripped_program_gives_module_and_offset(record, tmp_path):
    app, _ = split_debug_file(workload(SIMPLE), tmp_path)
    record(app, 60)
    top = report(tmp_path / "run.nprof", "--by-access-site")["rows"][0]
    assert (top["file"], top["line"]) == (None, None)
    offset = int(re.fullmatch(r"app\+(0x\w+)", top["name"])[1], 16)
    assert addr2line(workload(SIMPLE), [offset])[0][0][0] == str(WORKLOADS / BUSY)


def test_a_program_that_is_rebuilt_before_we_read_it_is_not_misnamed(tmp_path):
    app, profile = tmp_path / "app", tmp_path / "run.nprof"
    shutil.copy(workload(SIMPLE), app)
    script = 'echo ready; read go; "$1" 40; cat "$2" >"$1"; echo rebuilt'
    with started(NUMAPROF, "record", "-o", profile, "sh", "-c", script, "sh", app,
                 workload(SIMPLE, "-Duse_heap=another_function", "-O1")) as client:
        assert client.stdout.readline() == "ready\n"
        client.send_signal(signal.SIGSTOP)
        print("go", file=client.stdin, flush=True)
        assert [client.stdout.readline() for _ in range(2)] == ["done\n", "rebuilt\n"]
        client.send_signal(signal.SIGCONT)
        assert client.wait(60) == 0
    records = Records(profile)
    assert not {"gather", "another_function"} & set(records.samples_by_function())
    (note,) = [note for note in records.of("note") if note["code"] == "module-rebuilt"]
    assert f"{app} is not the build that ran" in note["text"]


def test_libraries_that_take_turns_at_one_address(tmp_path):
    libraries = [workload("recording/plugin.c", "-shared", "-fPIC", f"-DWORK={name}")
                 for name in ("first_work", "other_work")]
    result = numaprof("record", "-o", tmp_path / "run.nprof", workload("recording/host.c"),
                      *libraries)
    assert len(set(re.findall(r"entry (\w+)", result.stderr))) == 1
    functions = Records(tmp_path / "run.nprof").samples_by_function()
    assert functions["first_work"] > 50
    assert 1.4 < functions["other_work"] / functions["first_work"] < 2.8


@needs_root
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_first_touches_in_library_routines_name_the_calling_line(record, tmp_path, flags):
    source = "recording/helpers.cpp"
    record(workload(source, *flags))
    result = report(tmp_path / "run.nprof", "--by-first-touch")
    for marker in ("memset", "memcpy", "vector", *(() if flags else ("read",))):
        assert 12 << 20 <= row_at(result, source, marker)["first_touch_bytes"] <= 20 << 20


def test_cpp_names(record):
    records = record(workload("recording/names.cpp"))
    functions = records.samples_by_function()
    assert functions["physics::Grid<double>::sweep"] > 20 and functions["physics::look_up"] > 20
    assert records.variables["physics::constants"]["line"] == line_of("recording/names.cpp",
                                                                      "constants")


def test_fortran_names(record):
    source = "recording/names.f90"
    records = record(workload(source))
    assert records.samples_by_function()["ocean::stir"] > 50
    for name, marker in (("ocean::depth", "depth"), ("water", "water")):
        variable = records.variables[name]
        assert (variable["bytes"], variable["line"]) == (8 << 20, line_of(source, marker))


def test_rust_names(record):
    records = record(workload("recording/names.rs"))
    assert records.samples_by_function()["names::mesh::Cells::walk"] > 5
