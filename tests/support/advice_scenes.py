"""Pieces of made-up runs for the advice rules: two pinned threads, and the arrays that they use."""
import shlex
from dataclasses import dataclass

from support.harness import report
from support.made_up import made_up

MIB = 1 << 20
MAIN, WORKER = 100, 101
CPU = {MAIN: 0, WORKER: 2}
NODE = {MAIN: 0, WORKER: 1}
SERIAL_CODE = "init@/src/app.c:50"
PARALLEL_CODE = "work._omp_fn.0@/src/app.c:60"

TEAM = f"""
affinity cpus=0
start tid={WORKER}
affinity tid={WORKER} cpus=2
"""


@dataclass
class Array:
    """Array `number` is allocated at line `number`. Each method returns lines of a script."""
    number: int = 1
    size: int = 64 * MIB
    variable: str = "grid"
    statement: str = "double *grid = malloc(n * sizeof *grid);"
    file: str = "app.c"
    through: str = ""  # the frames between the allocator and the statement

    @property
    def address(self):
        return self.number << 36

    def alloc(self, more=""):
        names = (f"variable={shlex.quote(self.variable)} statement={shlex.quote(self.statement)} "
                 f"after={self.number}")
        stack = shlex.quote(f"{self.through}main@/src/{self.file}:{self.number}")
        return (f"alloc addr={self.address} bytes={self.size} stack={stack} "
                f"{names if self.variable else ''} {more}\n")

    def free(self):
        return f"free addr={self.address}\n"

    def span(self, part):
        return self.address + int(self.size * part[0]), int(self.size * (part[1] - part[0]))

    def touch(self, tid=MAIN, part=(0, 1), code=SERIAL_CODE, node=None, more=""):
        start, size = self.span(part)
        return (f"touch tid={tid} addr={start} bytes={size} code={code} "
                f"node={NODE[tid] if node is None else node} {more}\n")

    def touch_halves(self, more=""):
        return (self.touch(MAIN, (0, 0.5), PARALLEL_CODE, more=more)
                + self.touch(WORKER, (0.5, 1), PARALLEL_CODE, more=more))

    def use(self, tid, part=(0, 1), count=128, code=PARALLEL_CODE, more=""):
        start, size = self.span(part)
        return (f"sample tid={tid} cpu={CPU[tid]} addr={start} count={count} "
                f"stride={size // count} code={code} us=1000 {more}\n")

    def use_halves(self, count=128, **options):
        return (self.use(MAIN, (0, 0.5), count, **options)
                + self.use(WORKER, (0.5, 1), count, **options))

    def use_everywhere(self, **options):
        return (self.use(MAIN, **options) + self.use(WORKER, **options)) * 2

    def serial(self, count=128):
        """The textbook fault: one thread fills it, and both use a half."""
        return self.alloc() + self.touch() + self.use_halves(count)

    def healthy(self):
        return self.alloc() + self.touch_halves() + self.use_halves()


def advice_on(tmp_path, script, *options, team=TEAM, before=""):
    profile = made_up(tmp_path / "scene.nprof", before + team + script)
    return report(profile, "--advice", *options)


def rules_of(result):
    """Without overloaded-node where it only sums up the other findings."""
    return [row["rule"] for row in result["rows"]
            if row["rule"] != "overloaded-node" or row["cost_share"] > 0.02]


def finding_of(result, rule):
    (row,) = [row for row in result["rows"] if row["rule"] == rule]
    return row


def actions_of(finding):
    return [action["kind"] for action in finding["actions"]]
