"""A profile of every released format version opens, whole. Never rewrite the fixtures.

v1-guest is an anonymous recording of workloads/placement/tiers.c on the three-node guest.
v1-made-up has the kinds of record that it lacks, from the scenario in v1-made-up.txt.
"""
import json
from collections import Counter
from pathlib import Path

import pytest

from support.harness import dump, report

FIXTURES = Path(__file__).with_name("fixtures")


def totals(profile):
    """For each kind of record, their number and the sum of each numeric field."""
    sums = Counter()
    for record in dump(profile):
        sums[record["record"]] += 1
        sums.update({f"{record['record']}.{field}": value for field, value in record.items()
                     if type(value) is int and value})
    return sums


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.nprof")))
def test_every_record_reads_as_it_did_when_it_was_stored(name):
    stored = json.loads((FIXTURES / f"{name}.json").read_text())
    found = totals(FIXTURES / f"{name}.nprof")
    assert {key: found[key] for key in stored} == stored
    assert report(FIXTURES / f"{name}.nprof")["summary"]["complete"]


@pytest.mark.parametrize("line, place", [(23, "remote"), (26, "local"), (28, "hbm_local")])
def test_a_version_1_recording_still_places_its_arrays(line, place):
    rows = report(FIXTURES / "v1-guest.nprof", "--by-alloc-site")["rows"]
    row = max((row for row in rows if (row["file"], row["line"]) == ("tiers.c", line)),
              key=lambda row: row["samples"])
    assert row[place] >= 0.98 * row["loads"] > 100


def test_version_1_hardware_samples_regions_and_snapshots_keep_their_meaning():
    profile = FIXTURES / "v1-made-up.nprof"
    (row,) = report(profile, "--by-alloc-site")["rows"]
    assert (row["line"], row["samples"], row["remote"], row["latency_mean"]) == (7, 40, 40, 300)
    (region,) = report(profile, "--by-region")["rows"]
    assert (region["name"], region["count"], region["samples"]) == ("solve", 1, 40)
    assert report(profile)["summary"]["lost"] == 5
