"""What `run --plan` costs, what `tune` finds, and how often it finds what is not there."""
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench.bench_overhead import ON_CUE
from bench.measure import Figure, median_figure, ratios, wall_seconds
from bench.turns import rounds_of_turns
from support import harness
from support.real_programs import COMMANDS

LOOPS = "placing/loops.c"


def tune(folder, *command):
    return json.loads(harness.numaprof("tune", "--format", "json", "-o", folder / "best.plan", "--",
                                       *command, stdin=subprocess.DEVNULL, timeout=900).stdout)


def gain_figure(name, answer, candidate):
    (row,) = [row for row in answer["rows"] if row["name"] == candidate]
    return Figure(f"{name}, speed-up by {candidate}", row["speedup"], "x",
                  (row["speedup_low"], row["speedup_high"]), at_least=1.05,
                  remark=f"the best is {answer['summary']['best']}")


def start_form(forms, player, form):
    player.start_timed(*ON_CUE, *forms[form], stderr=subprocess.DEVNULL)


def cost_figures(folder, quick):
    """The plan changes nothing on one node, but its site is searched for at every large block."""
    plan = folder / "cost.plan"
    plan.write_text(f"numaprof-plan 1\nbinary {harness.workload(LOOPS)}\npin-threads\n"
                    f"partition at=loops.c:{harness.line_of(LOOPS, 'table')}\n")
    prefix = [harness.NUMAPROF, "run", "--plan", plan, "--"]
    commands = {"a loop of small malloc and free": [harness.workload("agent/malloc_loop.c"), "loop",
                                                    56, 10**6 if quick else 2 * 10**8],
                "a compute loop": [harness.workload(LOOPS), "compute", 5 if quick else 1000],
                "sqlite3": COMMANDS["sqlite3"](folder, 1 if quick else 10)}
    for name, command in commands.items():
        forms = {"alone": command, "planned": prefix + command}
        seconds = rounds_of_turns(1 if quick else 6, partial(start_form, forms), list(forms))
        yield median_figure(f"{name}, slower under a plan",
                            [100 * (ratio - 1) for ratio in ratios(seconds, "planned", "alone")],
                            "%", at_most=None if "malloc" in name else 1)
    yield median_figure("start-up of run", [1000 * wall_seconds(*prefix, "true") for _ in range(9)],
                        "ms")


def run(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder, loops = Path(name), harness.workload(LOOPS)
        trials = 1 if quick else 20
        answers = [tune(folder, loops, "compute", 5 if quick else 100) for _ in range(trials)]
        winners = sum(answer["summary"]["best"] is not None for answer in answers)
        return [*cost_figures(folder, quick),
                gain_figure("a random gather", tune(folder, loops, "gather", 5 if quick else 300),
                            "huge-pages"),
                Figure(f"winners in {trials} tunings of a compute loop", winners, "", at_most=1)]
