"""The slowdown of whole commands of about 20 s, one after the other. A plain run then has nothing
of numaprof on the machine. A round takes a quarter of an hour, and a noisy machine needs many."""
import tempfile
from pathlib import Path

from bench.bench_overhead import (PEERS, TARGETS, USUAL_TARGETS, prepare_programs,
                                  slowdown_figures)
from bench.measure import Figure, turning_orders
from bench.turns import take_turns

FORMS = ["alone", "again", "record", "attach", *PEERS]


def run(quick: bool) -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for name, set_up in prepare_programs(Path(folder), quick, scale=7).items():
            seconds = {form: [] for form in FORMS}
            for order in turning_orders(1 if quick else 5, FORMS):
                for form in order:
                    seconds[form].append(take_turns(set_up, [form])[form])
            figures += slowdown_figures(name, seconds, TARGETS.get(name, USUAL_TARGETS))
    return figures
