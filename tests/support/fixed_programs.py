"""Records a program of tests/workloads/fixes, and builds it again with the printed fixes."""
import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from support.harness import BUILD, COMPILERS, PREFIX, WORKLOADS, numaprof, report, run
from support.printed_fix import with_fixes

ELEMENTS = 1 << 24
ENVIRONMENT = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1",
               "NUMPY_MADVISE_HUGEPAGE": "0", "PYTHONDONTWRITEBYTECODE": "1"}


@dataclass
class Recorded:
    command: list
    output: str
    profile: Path
    findings: list  # as predicted for two nodes

    def finding(self, rule):
        (row,) = [row for row in self.findings if row["rule"] == rule]
        return row

    def site(self, variable):
        rows = report(self.profile, "--by-alloc-site", "--emulate-nodes", 2)["rows"]
        return next(row for row in rows if row["variable"] == variable)


def build(source, folder):
    """The command that runs the source. The file of placing calls is copied, as the fixes say."""
    helper = PREFIX / "include" / f"numaprof{source.suffix}"
    if helper.exists():
        shutil.copy(helper, folder)
    if source.suffix == ".py":
        return ["/usr/bin/python3", source]
    more = {".f90": ["-fopenmp", helper.name], ".rs": []}.get(source.suffix, ["-fopenmp"])
    run(*COMPILERS[source.suffix], *more, source, "-o", source.stem, cwd=folder)
    return [folder / source.stem]


def record(command, profile, before=()):
    output = numaprof("record", "-F", 4000, "-o", profile, "--", *before, *command,
                      env=ENVIRONMENT).stdout
    return Recorded(command, output, profile,
                    report(profile, "--advice", "--emulate-nodes", 2)["rows"])


def fresh_folder(name):
    folder = BUILD / "fixes" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@functools.cache
def faulty(name, *arguments):
    folder = fresh_folder("-".join([name, *map(str, arguments)]))
    return record([*build(WORKLOADS / "fixes" / name, folder), *arguments], folder / "a.nprof")


@functools.cache
def fixed_command(name, *arguments):
    """Without the arguments."""
    source = fresh_folder("-".join([name, *map(str, arguments), "fixed"])) / name
    source.write_text(with_fixes(WORKLOADS / "fixes" / name, faulty(name, *arguments).findings))
    return build(source, source.parent)
