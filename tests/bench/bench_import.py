"""How fast PEBS records are decoded: `numaprof import` against `perf script` on one capture."""
import random
import shutil
import struct
import tempfile
from pathlib import Path

from bench.measure import Figure, alternate, median_figure, ratios, wall_seconds
from support.harness import NUMAPROF

# IP, TID, TIME, ADDR, CPU, PERIOD, WEIGHT and DATA_SRC.
SAMPLE_TYPE = 0xc18f
SAMPLE = struct.Struct("<IHHQIIQQQQQQ")
END_OF_ROUND = struct.pack("<IHH", 68, 0, 8)


def write_capture(path: Path, samples: int) -> None:
    precise_2_with_ids = 2 << 15 | 1 << 18
    attr = struct.pack("<IIQQQQQ", 4, 128, 0x1cd, 1000, SAMPLE_TYPE, 0, precise_2_with_ids)
    entry = attr.ljust(128 + 16, b"\0")
    chance = random.Random(1)
    data = bytearray()
    for index in range(samples):
        data += SAMPLE.pack(9, 0x4002, SAMPLE.size, 0x401000 + 8 * chance.randrange(200), 100,
                            100 + index % 64, 1000 * (index + 1),
                            (1 << 40) + 8 * chance.getrandbits(27), index % 64, 1000,
                            chance.randrange(100, 600), 0x11a68201042)
        if index % 10000 == 0:
            data += END_OF_ROUND
    header = struct.pack("<8sQQQQQQ48x", b"PERFILE2", 104, len(entry), 104, len(entry),
                         104 + len(entry), len(data))
    path.write_bytes(header + entry + data)


def run(quick: bool) -> list[Figure]:
    samples = 50_000 if quick else 2_000_000
    with tempfile.TemporaryDirectory() as folder:
        write_capture(Path(folder, "perf.data"), samples)
        forms = {"import": lambda: wall_seconds(NUMAPROF, "import", "perf.data", cwd=folder)}
        if shutil.which("perf"):
            forms["perf"] = lambda: wall_seconds(
                "sh", "-c", "perf script -F tid,addr,ip >/dev/null", cwd=folder)
        seconds = alternate(1 if quick else 5, **forms)
    figures = [median_figure("import: samples a second",
                             [samples / each / 1e6 for each in seconds["import"]], "M/s")]
    if "perf" in seconds:
        figures.append(median_figure("import: speed over perf script",
                                     ratios(seconds, "perf", "import"), "x"))
    return figures
