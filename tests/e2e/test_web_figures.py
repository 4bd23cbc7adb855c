"""Every figure on every page is the terminal's, for the whole run and for a stretch of it."""
import json

import pytest

from support.harness import WORKLOADS, numaprof, workload
from support.page_figures import check_every_page
from support.web_harness import browser_fixture, chromium_fixture  # noqa: F401
from support.web_program import write_profile, write_source


def test_a_pebs_profile_beside_its_baseline(browser, tmp_path):
    source = write_source(tmp_path)
    profile = write_profile(tmp_path / "new.nprof", source, sampler="pebs")
    baseline = write_profile(tmp_path / "old.nprof", source, sampler="pebs", parallel=True)
    check_every_page(browser, tmp_path, [profile], baseline)


def test_a_job_with_an_outlying_rank(browser, tmp_path):
    source = write_source(tmp_path)
    ranks = [write_profile(tmp_path / f"{rank}.nprof", source, rank=rank, threads=2,
                           parallel=rank != 5) for rank in range(8)]
    check_every_page(browser, tmp_path, ranks)


def test_a_recording_of_an_array_of_structs(browser, tmp_path):
    profile = tmp_path / "a.nprof"
    numaprof("record", "--sampler", "timer", "-o", profile, "--", workload("fields/queue.c"))
    assert "site_field" in check_every_page(browser, tmp_path, [profile])


def test_the_page_of_tune_has_its_results_and_its_plan(browser, tmp_path):
    result = json.loads(numaprof(
        "tune", "--runs", 6, "--format", "json", "--html", "tune.html", "--",
        WORKLOADS / "placing/pretender.sh", "exit 3", cwd=tmp_path, input="").stdout)
    browser.open((tmp_path / "tune.html").as_uri())
    assert browser.texts("#tuning [data-column=verdict]") == [
        row["verdict"] for row in result["rows"]]
    assert browser.figures("#tuning tbody tr:first-child") == pytest.approx(
        {name: result["rows"][0][name]
         for name in ("time_s", "speedup", "speedup_low", "speedup_high")}, rel=1e-4)
    assert browser.find("#tuning a[download]").get_attribute("download") == "numaprof.plan"
