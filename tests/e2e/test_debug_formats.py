"""Every way to keep debug information gives the same names, or a note on what is missing."""
import contextlib
import http.server
import re
import shutil
import socket
import threading

import pytest

from support.harness import ROOT, WORKLOADS, line_of, needs_root, numaprof, report, row_at, run
from support.recording_tools import Records

SOURCE = "symbols/vectors.cpp"
GCC, CLANG = "/usr/bin/g++", "/usr/bin/clang++"


def build(folder, *flags, compiler=GCC):
    for name, unit in (("one.o", "-DFIRST_UNIT"), ("two.o", "-DSECOND_UNIT")):
        run(compiler, "-g", f"-I{ROOT}", unit, *flags, "-c", WORKLOADS / SOURCE, "-o", name,
            cwd=folder)
    run(compiler, "two.o", "one.o", "-o", "app", cwd=folder)
    return folder / "app"


def record(app, *options, **settings):
    profile = app.with_name("run.nprof")
    numaprof("record", *options, "-o", profile, app, **settings)
    return profile


def problems(profile):
    return [note["text"] for note in Records(profile).of("note")
            if note["code"] == "debug-info-unread"]


def assert_all_is_named(profile):
    sites = report(profile, "--by-alloc-site")
    for marker in ("first", "second", "table"):
        assert 8 << 20 <= row_at(sites, SOURCE, marker)["bytes"] < 9 << 20
    chains = [[(frame["function"], frame["line"]) for frame in frames[1:]]
              for frames in Records(profile).frames.values()]
    assert [("use_table", line_of(SOURCE, "use"))] in chains
    assert problems(profile) == []


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plain"), "-O2")


def split(program, folder):
    """Returns the stripped program, and its debug file in a folder where it is not looked for."""
    (folder / "away").mkdir()
    run("objcopy", "--only-keep-debug", program, folder / "away/app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink", folder / "away/app.debug", program,
        folder / "app")
    return folder / "app", folder / "away/app.debug"


@pytest.mark.parametrize("compiler, level", [(GCC, "-O2"), (CLANG, "-O0")])
def test_sections_compressed_with_zstd(tmp_path, compiler, level):
    app = build(tmp_path, level, compiler=compiler)
    run("objcopy", "--compress-debug-sections=zstd", app)
    assert "ZSTD" in run("readelf", "-t", app).stdout
    assert_all_is_named(record(app))


def test_a_damaged_section_gets_a_note(tmp_path, plain):
    run("objcopy", "--compress-debug-sections=zstd", plain, tmp_path / "app")
    content = (tmp_path / "app").read_bytes()
    (tmp_path / "app").write_bytes(content.replace(b"\x28\xb5\x2f\xfd", b"junk"))
    (problem,) = problems(record(tmp_path / "app"))
    assert f"{tmp_path}/app could not be read: a section is damaged" in problem


@pytest.mark.parametrize("compiler, level, version, packer", [
    (GCC, "-O2", 4, "dwp"), (GCC, "-O0", 4, "dwp"),
    (CLANG, "-O2", 5, "llvm-dwp"), (CLANG, "-O0", 4, "llvm-dwp")])
def test_a_dwarf_package(tmp_path, compiler, level, version, packer):
    app = build(tmp_path, level, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    run(packer, "-o", "app.dwp", "one.dwo", "two.dwo", cwd=tmp_path)
    for unit in tmp_path.glob("*.dwo"):
        unit.unlink()
    assert_all_is_named(record(app))


def test_a_rust_package_and_a_note_without_it(tmp_path):
    source = "symbols/vectors.rs"
    run("/usr/bin/rustc", "-O", "-g", "-Csplit-debuginfo=packed", "-Zunstable-options",
        WORKLOADS / source, "-o", "app", cwd=tmp_path, env={"RUSTC_BOOTSTRAP": "1"})
    sites = report(record(tmp_path / "app"), "--by-alloc-site")
    for marker in ("first", "second"):
        assert row_at(sites, source, marker)["bytes"] >> 20 == 8
    package = (tmp_path / "app.dwp").read_bytes()
    (tmp_path / "app.dwp").write_bytes(package[:len(package) // 2])
    (problem,) = problems(record(tmp_path / "app"))
    assert ".dwo is missing" in problem


def test_mini_debug_info_gives_function_names(tmp_path, plain):
    app, debug = split(plain, tmp_path)
    run("strip", "--strip-debug", debug)
    run("xz", debug)
    run("objcopy", "--remove-section=.gnu_debuglink", f"--add-section=.gnu_debugdata={debug}.xz",
        app)
    records = Records(record(app))
    assert {"main", "use_table"} <= {frames[0]["function"] for frames in records.frames.values()}


@pytest.mark.parametrize("compiler, level", [("/usr/bin/gcc", "-O2"), ("/usr/bin/clang", "-O0")])
def test_the_lines_of_discarded_code_hide_no_live_ones(tmp_path, compiler, level):
    lines = ["#include <stdlib.h>", "volatile long sink; void *volatile kept; void dropped(void) {",
             *(f"sink = sink * {i} + {i};" for i in range(3, 900)), "}", "int main(void) {",
             "kept = calloc(1, 8 << 20);", "for (int i = 0; i < 8 << 20; i += 64)",
             "((volatile char *)kept)[i] = 1; }"]
    (tmp_path / "app.c").write_text("\n".join(lines))
    run(compiler, level, "-g", "-ffunction-sections", "-Wl,--gc-sections", "app.c", "-o", "app",
        cwd=tmp_path)
    rows = report(record(tmp_path / "app"), "--by-alloc-site")["rows"]
    assert [row["line"] for row in rows if row["kind"] == "heap"] == [len(lines) - 2]


@needs_root
@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_stacks_are_unwound_by_debug_frame(tmp_path, compiler):
    app = build(tmp_path, "-O0", "-fomit-frame-pointer", "-fno-exceptions",
                "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", compiler=compiler)
    assert ".debug_frame" in run("readelf", "-S", app).stdout
    assert "no-unwind-tables" in [note["code"] for note in Records(record(app)).of("note")]
    run(compiler, "-static", "two.o", "one.o", "-o", "app", cwd=tmp_path)  # so it gets no agent
    assert_all_is_named(record(app))


def test_a_missing_debug_file_gets_a_note(tmp_path, plain):
    (problem,) = problems(record(split(plain, tmp_path)[0]))
    assert "app.debug is missing" in problem and "NUMAPROF_DEBUG_PATH" in problem


def debuginfod_settings(folder, port):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": str(folder / "cache")}


@contextlib.contextmanager
def debuginfod(folder, *files):
    """Serves the files by their build ids, and yields the environment and the requests."""
    by_path = {f"/buildid/{re.search(r'Build ID: (.+)', run('readelf', '-n', file).stdout)[1]}"
               "/debuginfo": file for file in files}
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            content = by_path[self.path].read_bytes() if self.path in by_path else b""
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield debuginfod_settings(folder, server.server_port), requests
        server.shutdown()


def test_debuginfod_supplies_a_debug_file_and_what_dwz_took_from_it(tmp_path, plain):
    app, debug = split(plain, tmp_path)
    shared = debug.with_name("shared")
    run("dwz", "-m", shared, "-M", "/nowhere/shared", debug, shutil.copy(debug, tmp_path / "twin"))
    with debuginfod(tmp_path, debug, shared) as (environment, requests):
        assert_all_is_named(record(app, env=environment))
    assert len(requests) == 2  # and none for the C library
    (problem,) = problems(record(app, env={"NUMAPROF_DEBUG_PATH": str(debug.parent)}))
    assert "a part of it is in /nowhere/shared" in problem


def test_a_failing_debuginfod_gets_a_note(tmp_path, plain):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        environment = debuginfod_settings(tmp_path, deaf.getsockname()[1])
        (problem,) = problems(record(split(plain, tmp_path)[0], env=environment))
    assert "the servers of DEBUGINFOD_URLS failed" in problem
