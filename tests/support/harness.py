"""What the end-to-end tests and benchmarks share: the installed product and the workloads."""
import functools
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
WORKLOADS = ROOT / "tests" / "workloads"
PREFIX = Path(os.environ.get("NUMAPROF_TEST_PREFIX", BUILD / "stage"))
NUMAPROF = PREFIX / "bin" / "numaprof"
NUMAPROFD = PREFIX / "sbin" / "numaprofd"

# By suffix. Debian's own compilers, whatever else is on the PATH; no frame pointers.
COMPILERS = {
    ".c": ["/usr/bin/gcc", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread",
           f"-I{ROOT}", f"-I{PREFIX}/include"],
    ".cpp": ["/usr/bin/g++", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{ROOT}",
             f"-I{PREFIX}/include"],
    ".f90": ["/usr/bin/gfortran", "-O2", "-g", "-Wall", "-Werror"],
    ".rs": ["/usr/bin/rustc", "-O", "-g", "--edition=2021", "-Dwarnings"],
}


def run(*command, check=True, timeout=120, env=None, **options):
    """Runs a command with its output captured as text; `env` adds to the environment."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=timeout, env={**os.environ, **(env or {})},
                            **options)
    assert not check or result.returncode == 0, (
        f"{' '.join(map(str, command))} ended with {result.returncode}:\n"
        f"{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return result


def numaprof(*arguments, **options):
    return run(NUMAPROF, *arguments, **options)


def report(*arguments):
    """The parsed JSON of `numaprof report ARGUMENTS`."""
    return json.loads(numaprof("report", *arguments, "--format", "json").stdout)


def dump(profile):
    """Every record of a profile, as dicts whose "record" is the kind."""
    lines = numaprof("dump", "--format", "json", profile).stdout.splitlines()
    return [json.loads(line) for line in lines]


@functools.cache
def workload(source, *flags):
    """Compiles tests/workloads/SOURCE with more flags or libraries, and returns the program."""
    path = WORKLOADS / source
    command = [*COMPILERS[path.suffix], str(path), *map(str, flags)]
    digest = hashlib.sha256(repr(command).encode())
    for part in sorted({*path.parent.iterdir(), *WORKLOADS.glob("*.h"),
                        *PREFIX.glob("include/numaprof*")}):
        if part.is_file():
            digest.update(part.read_bytes())
    program = BUILD / "workloads" / digest.hexdigest()[:16] / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        run(*command, "-o", program, cwd=program.parent)
    return program


def line_of(source, marker):
    """The number of the one line of tests/workloads/SOURCE that has @MARKER in a comment."""
    pattern = re.compile(rf"@{re.escape(marker)}(?![\w-])")
    lines = (WORKLOADS / source).read_text().splitlines()
    (number,) = [n for n, text in enumerate(lines, 1) if pattern.search(text)]
    return number


def row_at(result, source, marker):
    """The one row of a report that names the line marked @MARKER."""
    line = line_of(source, marker)
    rows = [row for row in result["rows"]
            if row["line"] == line and (row["file"] or "").endswith(Path(source).name)]
    seen = [(row.get("name"), row["line"], row.get("samples")) for row in result["rows"][:12]]
    assert len(rows) == 1, f"{len(rows)} rows at {source}:{line} (@{marker}); the first: {seen}"
    return rows[0]


def reference_data(name):
    """A file of other people's data, kept beside the checkout. Skips the test without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference data {name} is not beside the checkout")
    return path


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for eBPF or another user")
