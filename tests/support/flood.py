"""What the tests of estimated first touches know about their program."""
import pytest

from support.harness import line_of, report

SOURCE = "probes/flood.c"
LINES = ("first-of-two", "second-of-two", "scattered", "shared", "interleaved")
BYTES_A_ROUND = 2 * (4 << 20)


def touches(profile):
    """The rows of --by-first-touch by their markers, and whether the profile says "estimated"."""
    result = report(profile, "--by-first-touch")
    by_line = {row["line"]: row for row in result["rows"] if (row["file"] or "").endswith(SOURCE)}
    summary = result["summary"]
    is_noted = "estimated-first-touches" in [note["code"] for note in summary["notes"]]
    assert summary["coverage"]["first_touches"] == ("approximate" if is_noted else "exact")
    return {name: by_line.get(line_of(SOURCE, name)) for name in (*LINES, "only-read")}, is_noted


def assert_bytes(rows, rounds, tolerance):
    for name in LINES:
        assert rows[name]["first_touch_bytes"] == pytest.approx(rounds * BYTES_A_ROUND,
                                                                rel=tolerance, abs=0), name
        assert rows[name]["threads"] == 2
    assert rows["only-read"] is None
