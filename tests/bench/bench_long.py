"""The slowdown of commands of about 20 s, in turns. Each round takes a quarter of an hour."""
import tempfile
from pathlib import Path

from bench.bench_overhead import KERNELS, kernel_figures, prepare_programs, program_figures
from bench.measure import Figure

SCALE = 7
ROUNDS = 2


def run(quick: bool) -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in KERNELS:
            figures += kernel_figures(folder, name, 1 if quick else ROUNDS, quick, SCALE)
        for name, set_up in prepare_programs(folder, quick, SCALE).items():
            figures += program_figures(name, set_up, 1 if quick else ROUNDS)
    return figures
