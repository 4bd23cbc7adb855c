"""`numaprof import` on files that perf wrote, with `perf script` as the truth."""
import re
import shutil
from collections import Counter

import pytest

from support.harness import dump, numaprof, reference_data, report, run, workload
from support.made_up_pmu import perf_on

SOURCE = "hardware/fault_arrays.c"
LEVELS = {"L1": 1, "LFB/MAB": 2, "L2": 3, "L3": 4}  # and the flags, as in proto/records.h
TLB_MISS, LOCKED = 2, 4

pytestmark = pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")


def imported(capture, folder):
    numaprof("import", capture, "-o", folder / "imported.nprof")
    return folder / "imported.nprof"


def samples_of(profile):
    return [record for record in dump(profile) if record["record"] == "sample"]


def test_real_pebs_capture_matches_perf_script(tmp_path):
    capture = reference_data("captures/skx-2s-loads-weightstruct.perf.data")
    script = run("perf", "script", "-f", "-i", capture, "--ns",
                 "-F", "pid,tid,cpu,time,addr,data_src,weight,ip").stdout
    pattern = (r"(\d+)/(\d+) +\[(\d+)\] +(\d+)\.(\d+): +(\w+) +\w+ \|OP LOAD\|LVL (\S+).*"
               r"\|TLB ([^|]*)\|LCK (\w+)\|BLK +N/A +(\d+) +(\w+)")
    truth = re.findall(pattern, script)
    assert len(truth) == 14

    expected = []
    for pid, tid, cpu, seconds, ns, address, level, tlb, locked, weight, ip in truth:
        address, ip = int(address, 16), int(ip, 16)
        if not (address >> 56 and ip >> 56):  # all else is the kernel's own business
            expected.append((int(pid), int(tid), int(cpu), int(seconds + ns),
                             0 if address >> 56 else address, 0 if ip >> 56 else ip,
                             LEVELS[level], "miss" in tlb, locked == "Yes", int(weight), 10009))
    profile = imported(capture, tmp_path)
    got = [(s["pid"], s["tid"], s["cpu"], s["time_ns"], s["address"], s["ip"],
            s["level"], bool(s["flags"] & TLB_MISS), bool(s["flags"] & LOCKED),
            s["latency_cycles"], s["period"]) for s in samples_of(profile)]
    assert expected and got == expected

    result = report(profile, "--by-alloc-site")
    assert result["summary"]["sampler"] == "pebs" and result["summary"]["complete"]
    assert sum(row["unplaced"] for row in result["rows"]) == result["summary"]["addressed"]
    text = " ".join(numaprof("report", profile).stdout.split())
    assert "--phys-data" in text
    assert f"{14 - len(expected)} of the capture's 14 samples are left out" in text


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    perf_on("sapphire-rapids", folder, "mem", "record", "--all-user", "--sample-cpu",
            "--no-bpf-event", "--", workload(SOURCE))
    return folder / "perf.data"


def assert_matches_perf(capture, folder):
    script = run("perf", "script", "-f", "-i", capture, "-G", "-F", "tid,addr").stdout
    truth = Counter((int(tid), int(address, 16))
                    for tid, address in re.findall(r"^ *(\d+) +([0-9a-f]+)", script, re.MULTILINE))
    profile = imported(capture, folder)
    assert Counter((s["tid"], s["address"]) for s in samples_of(profile)) == truth
    (table,) = [row for row in report(profile, "--by-alloc-site")["rows"] if row["name"] == "table"]
    assert (table["kind"], table["samples"]) == ("global", 150)
    return profile


def test_perf_mem_capture_names_globals_and_code(plain, tmp_path):
    profile = assert_matches_perf(plain, tmp_path)
    top = report(profile, "--by-access-site")["rows"][0]
    assert (top["function"], top["samples"]) == ("touch", 650) and top["file"].endswith(SOURCE)


@pytest.mark.parametrize("form", ["c2c", "compressed", "stacks", "pipe"])
def test_other_forms_of_capture(form, tmp_path):
    loads = ["record", "-e", "cpu/mem-loads/upp", "-d", "-W"]
    arguments = {"c2c": ["c2c", "record", "--all-user", "--"],
                 "compressed": [*loads, "-z", "--buildid-mmap"],
                 "stacks": [*loads, "--call-graph", "dwarf,256"],
                 "pipe": [*loads, "-o", "-"]}[form]
    perf_on("skylake", tmp_path, *arguments, "--no-bpf-event", workload(SOURCE))
    assert_matches_perf(tmp_path / ("output" if form == "pipe" else "perf.data"), tmp_path)


def test_cut_capture_gives_an_incomplete_profile(plain, tmp_path):
    (tmp_path / "cut.data").write_bytes(plain.read_bytes()[:40000])
    assert "marked incomplete" in numaprof("import", "cut.data", cwd=tmp_path).stderr
    summary = report(tmp_path / "cut.data.nprof", "--by-thread")["summary"]
    assert summary["samples"] > 100 and not summary["complete"]


def test_capture_without_addresses_gets_the_perf_command(tmp_path):
    run("perf", "record", "-B", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "perf.data", "true",
        cwd=tmp_path)
    (tmp_path / "old.nprof").write_text("kept")
    result = numaprof("import", "perf.data", "-o", "old.nprof", cwd=tmp_path, check=False)
    assert result.returncode == 1 and "perf mem record" in result.stderr
    assert (tmp_path / "old.nprof").read_text() == "kept"


@pytest.mark.parametrize("arguments, status, message", [
    (["missing"], 1, "No such file"), (["."], 1, "perf inject"), (["text"], 1, "not a perf.data"),
    (["empty"], 1, "not a perf.data"), (["text", "-o", "./text"], 2, "the capture itself"),
    ([], 2, "one capture")])
def test_bad_input_is_named(arguments, status, message, tmp_path):
    (tmp_path / "text").write_text("some words that are no capture\n")
    (tmp_path / "empty").touch()
    result = numaprof("import", *arguments, cwd=tmp_path, check=False)
    assert result.returncode == status and message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "text"]
