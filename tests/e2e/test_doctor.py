"""`numaprof doctor` on this machine."""
import json
import os
from pathlib import Path

from support.harness import dump, needs_root, numaprof, report, run

CHECKS = {"daemon", "timer", "pebs", "ibs", "ebpf", "move_pages", "pagemap", "rights", "btf",
          "sample-rate", "thp", "hugetlb", "numa-balancing", "governor"}


def by_check(result):
    return {row["check"]: row for row in json.loads(result.stdout)["rows"]}


def test_json_agrees_with_the_kernel():
    result = numaprof("doctor", "--format", "json")
    summary, rows = json.loads(result.stdout)["summary"], by_check(result)
    assert set(rows) - {"links"} == CHECKS
    assert summary["kernel"] == os.uname().release and summary["self_test"] is None
    for node in summary["nodes"]:
        if node["kind"] == "dram":
            cpus = Path(f"/sys/devices/system/node/node{node['node']}/cpulist").read_text()
            assert node["cpus"] == cpus.strip()
    assert summary["nodes"] and rows["timer"]["status"] == "ok"
    if not Path("/sys/bus/event_source/devices/ibs_op").exists():
        assert rows["ibs"]["status"] == "note" and "ibs_op" in rows["ibs"]["detail"]


def test_self_test_passes():
    output = numaprof("doctor", "--self-test").stdout
    assert "The self-test passed." in output
    assert all(f"timer-{name}" in output for name in ("loads", "stores", "instruction", "shares",
                                                      "store-cost", "updates"))


@needs_root
def test_ordinary_user_is_told_how_to_get_more(public_dir):
    rows = by_check(run(public_dir / "prefix/bin/numaprof", "doctor", "--format", "json",
                        user=65534, group=65534, extra_groups=[], cwd=public_dir, check=False))
    assert rows["ebpf"]["status"] == "note" and "numaprofd" in rows["ebpf"]["fix"]


def test_broken_daemon_fails_with_the_rest_still_checked(public_dir):
    (public_dir / "prefix/sbin/numaprofd").write_text("#!/bin/sh\nexit 1\n")
    result = run(public_dir / "prefix/bin/numaprof", "doctor", "--self-test", "--format", "json",
                 check=False)
    rows = by_check(result)
    assert result.returncode == 1 and json.loads(result.stdout)["summary"]["self_test"] == "failed"
    assert rows["daemon"]["status"] == "problem" and "thp" in rows


def test_wrong_usage():
    assert numaprof("doctor", "--format", "csv", check=False).returncode == 2


def test_measured_links_are_kept_and_recordings_carry_them(tmp_path):
    home = {"XDG_STATE_HOME": str(tmp_path)}
    links = json.loads(numaprof("doctor", "--measure", "--format", "json",
                                env=home).stdout)["summary"]["links"]
    local = [link for link in links if link["cpu_node"] == link["memory_node"]]
    # Slower than any cache's hit, and within what any memory bus gives.
    assert local and all(25 < link["latency_ns"] < 5000 for link in local)
    assert all(100 < link["bandwidth_mib_s"] < 5e6 for link in local)
    again = numaprof("doctor", "--format", "json", env=home)
    assert json.loads(again.stdout)["summary"]["links"] == links

    def recorded():
        numaprof("record", "-o", tmp_path / "a.nprof", "--", "true", env=home)
        return tmp_path / "a.nprof"

    (machine,) = [record for record in dump(recorded()) if record["record"] == "machine"]
    assert [link["bandwidth_mib_s"] for link in machine["links"]] == [
        link["bandwidth_mib_s"] for link in links]

    (kept,) = (tmp_path / "numaprof").iterdir()
    kept.write_text(kept.read_text().replace("latency_ns=", "latency_ns=slow"))
    assert "--measure" in by_check(numaprof("doctor", "--format", "json", env=home))["links"]["fix"]
    assert "links-unusable" in [note["code"] for note in report(recorded())["summary"]["notes"]]
