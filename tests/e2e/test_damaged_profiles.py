"""A damaged or hostile profile gives a marked part or a clear refusal, in little memory."""
import json
import struct
import subprocess
from pathlib import Path

import pytest

from support.harness import NUMAPROF, run
from support.made_up import made_up

HEADER = (Path(__file__).with_name("fixtures") / "v1-guest.nprof").read_bytes()[:16]


def report_in_little_memory(path, content):
    path.write_bytes(content)
    return run("prlimit", f"--as={300 << 20}", NUMAPROF, "report", path, "--by-alloc-site",
               "--format", "json", check=False)


def assert_marked_part(result, most_samples):
    assert (result.returncode, "incomplete" in result.stderr) == (0, True), result.stderr
    summary = json.loads(result.stdout)["summary"]
    assert not summary["complete"] and summary["samples"] <= most_samples
    return summary["samples"]


def test_cuts_and_flipped_bits(tmp_path):
    samples = 400_000
    content = made_up(tmp_path / "whole", f"bulk samples={samples}").read_bytes()
    kept = []
    for at in range(100, len(content), len(content) // 6):
        kept.append(assert_marked_part(report_in_little_memory(tmp_path / "a", content[:at]),
                                       samples))
        flipped = content[:at] + bytes([content[at] ^ 4]) + content[at + 1:]
        assert_marked_part(report_in_little_memory(tmp_path / "a", flipped), samples)
    assert kept == sorted(kept) and kept[-1] > samples / 2


def compressed_zeros(size, *options):
    return subprocess.run(f"head -c {size} /dev/zero | zstd -1 {' '.join(options)}", shell=True,
                          check=True, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize("tag", [b"DEFS", b"TIME"])
def test_declared_sizes_and_bombs(tmp_path, tag):
    frames = [compressed_zeros(1 << 29), compressed_zeros(1 << 29, f"--stream-size={1 << 29}")]
    chunks = [struct.pack("<I", 0xffffffff), *(struct.pack("<I", len(f)) + f for f in frames)]
    for chunk in chunks:
        assert_marked_part(report_in_little_memory(tmp_path / "a", HEADER + tag + chunk), 0)
