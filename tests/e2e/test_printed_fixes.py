"""Fixes, applied as printed, leave a program's output as it was and cure the fault.

Placement is judged by the prediction for two nodes. tests/guest/test_advice.py has the fixes that
need real ones.
"""
import functools
from pathlib import Path

import pytest

from support.fixed_programs import ELEMENTS, faulty, fixed_command, record
from support.harness import needs_root
from support.printed_fix import code_of, setting_of

pytestmark = needs_root

EVERY_LANGUAGE = pytest.mark.parametrize(
    "name", [f"four_faults.{suffix}" for suffix in ("c", "cpp", "f90", "rs", "py")])
HUGE_PAGES_ON_REQUEST = pytest.mark.skipif(
    "[madvise]" not in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text(),
    reason="needs transparent huge pages in the mode madvise")


@functools.cache
def cured(name):
    before = faulty(name, ELEMENTS)
    return record([*fixed_command(name, ELEMENTS), ELEMENTS], before.profile.with_name("b.nprof"),
                  setting_of(before.finding("refaulting")))


def variables(recorded, action):
    """The named arrays for which that is the first action."""
    return [site["variable"] for row in recorded.findings for site in row["sites"]
            if site["variable"] and [action] == [each["kind"] for each in row["actions"][:1]]]


@EVERY_LANGUAGE
def test_the_output_stays_the_same(name):
    assert cured(name).output == faulty(name, ELEMENTS).output != ""


@EVERY_LANGUAGE
def test_kept_memory_is_not_faulted_in_again(name):
    before = faulty(name, ELEMENTS)
    assert variables(before, "keep-freed")[0] == "scratch"
    assert "refaulting" not in [row["rule"] for row in cured(name).findings]
    touched = [run.site("scratch")["first_touch_bytes"] for run in (before, cured(name))]
    assert touched[1] < touched[0] / 4


@EVERY_LANGUAGE
def test_shared_data_is_interleaved(name):
    assert variables(faulty(name, ELEMENTS), "interleave") == ["table"]
    assert variables(cured(name), "interleave") == []
    cells = cured(name).site("table")["matrix"]
    on_node_1 = sum(cell["samples"] for cell in cells if cell["page_node"] == 1)
    assert 0.3 < on_node_1 / sum(cell["samples"] for cell in cells) < 0.7


@HUGE_PAGES_ON_REQUEST
@EVERY_LANGUAGE
def test_random_data_gets_huge_pages(name):
    assert variables(faulty(name, ELEMENTS), "huge-pages")[0] == "table"
    assert "table" not in variables(cured(name), "huge-pages")


@pytest.mark.parametrize("suffix, release", [("c", "free()"), ("cpp", "its destructor"),
                                             ("f90", "deallocate")])
def test_split_data_goes_to_its_threads(suffix, release):
    name = f"four_faults.{suffix}"
    assert variables(faulty(name, ELEMENTS), "partition") == ["grid"]
    fix = next(row["fix"] for row in faulty(name, ELEMENTS).findings
               if row["actions"][0]["kind"] == "partition")
    assert f"by {release}" in fix and "omp " not in fix
    assert variables(cured(name), "partition") == []
    assert cured(name).site("grid")["remote_share"] < 0.1


@pytest.mark.parametrize("fault, rule, variable, call", [
    ("rows", "serial-first-touch", "row[i]", "numaprof_heap_end"),
    ("recycled", "recycled-pages", "field", "numaprof_partition"),
    ("forked", "used-from-all-nodes", "table", "numaprof_interleave")])
def test_a_fault_of_the_heap_is_cured_and_its_twin_has_no_finding(fault, rule, variable, call):
    before = faulty("heap_faults.c", fault)
    assert before.findings[0]["rule"] == rule
    assert before.findings[0]["sites"][0]["variable"] == variable
    assert call in code_of(before.findings[0])[1]
    after = record([*fixed_command("heap_faults.c", fault), fault],
                   before.profile.with_name("b.nprof"))
    healthy = record([*before.command, "healthy"], before.profile.with_name("c.nprof"))
    assert after.output == healthy.output == before.output
    assert [row["actions"][0]["kind"] for row in after.findings] in ([], ["replicate"])
    assert healthy.findings == []
