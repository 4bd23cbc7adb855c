"""Other people's readers find in each export the figures that `report` gives."""
import getpass
import json
import re
import socket
from collections import defaultdict

import pytest

from support.harness import ROOT, dump, line_of, numaprof, report, row_at, run, workload
from support.made_up import made_up

SOURCE = "advice/two_arrays.c"
USE = ("placement/steady.h", "read")


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "run.nprof"
    numaprof("record", "-o", path, "--", workload(SOURCE), "a-secret-argument")
    return path


def export(profile, form, *options):
    path = profile.with_suffix(f".{form}-export")
    numaprof("export", "--format", form, "-o", path, profile, *options)
    return path


def samples_of(profile, marker):
    return row_at(report(profile, "--by-alloc-site"), SOURCE, marker)["samples"]


def test_pprof_reads_each_site_and_line(profile):
    top = run("/usr/bin/go", "tool", "pprof", "-top", "-lines", "-sample_index=samples",
              "-symbolize=none", "-nodefraction=0", export(profile, "pprof")).stdout
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", top, re.M)
    for marker in ("first", "second"):
        (total,) = [int(total) for _, total, name in rows
                    if name.startswith(f"[heap two_arrays.c:{line_of(SOURCE, marker)}")]
        assert total == samples_of(profile, marker) > 0
    used = sum(int(own) for own, _, name in rows if name.endswith(f"steady.h:{line_of(*USE)}"))
    assert used == row_at(report(profile, "--by-access-site"), *USE)["samples"]


def test_callgrind_annotate_puts_counts_beside_the_lines(profile):
    result = run("callgrind_annotate", "--show=Samples,AllocSamples", "--show-percs=no",
                 "--threshold=100", "--sort=Samples,AllocSamples", export(profile, "callgrind"),
                 cwd="/")

    def counts(marker):
        (line,) = [line for line in result.stdout.splitlines() if f"@{marker} " in line]
        return [int(word.replace(",", "")) for word in line.split()[:2]]

    assert result.stderr == ""
    assert counts("first") == [0, samples_of(profile, "first")]
    assert counts("read") == [row_at(report(profile, "--by-access-site"), *USE)["samples"], 0]


@pytest.mark.parametrize("options", [(), ("--by-access-site",)])
def test_folded_stacks_add_up(profile, options):
    lines = export(profile, "folded", "--metric", "samples", *options).read_text().splitlines()
    stacks = dict(line.rsplit(" ", 1) for line in lines)
    assert len(stacks) == len(lines)
    assert sum(map(int, stacks.values())) == report(profile)["summary"]["addressed"]
    hottest = max(stacks, key=lambda stack: int(stacks[stack])).split(";")
    assert hottest[-1] == f"read_for:{line_of(*USE)}"
    assert options or hottest[-3] == f"main:{line_of(SOURCE, 'first')}"


def test_the_trace_keeps_the_formats_rules(profile):
    events = json.loads(export(profile, "perfetto").read_text())["traceEvents"]
    tracks = defaultdict(list)
    for event in events:
        assert event["ph"] in "MXC" and isinstance(event["name"], str)
        assert all(isinstance(event[key], (int, float)) for key in ("pid", "tid", "ts"))
        if event["ph"] == "C":
            assert all(isinstance(value, (int, float)) for value in event["args"].values())
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    assert set(tracks) <= {(event["pid"], event["tid"]) for event in events
                           if event["name"] == "thread_name"}
    for slices in tracks.values():
        assert all(one["ts"] + one["dur"] <= following["ts"] + 0.01
                   for one, following in zip(slices, slices[1:]))
    names = [event["name"] for slices in tracks.values() for event in slices]
    assert names.count('a "quoted";\nname') == 3
    assert any(re.fullmatch(r"node \d+", name) for name in names)
    counted = sum(sum(event["args"].values()) for event in events if event["name"] == "samples")
    assert counted == report(profile)["summary"]["addressed"]


def test_an_anonymous_profile_tells_no_secret_and_the_same_story(profile):
    copy = export(profile, "nprof", "--anonymize")
    secrets = [str(ROOT), "a-secret-argument", f'"{socket.gethostname()}"',
               f'"{getpass.getuser()}"']
    before, after = json.dumps(dump(profile)), json.dumps(dump(copy))
    assert [secret for secret in secrets if secret in before] == secrets
    assert [secret for secret in secrets if secret in after] == []
    assert report(copy)["summary"]["complete"]
    assert samples_of(copy, "first") == samples_of(profile, "first")


KNOWN_BY_PATH = """
    alloc addr=1M bytes=1M stack=f@/secret/a/util.c:10
    alloc addr=2M bytes=1M stack=g@/secret/b/util.c:10
    alloc addr=3M bytes=1M stack=grow@/usr/lib/llvm-14/include/x.h:5|main@/secret/main.c:7
    map addr=4M bytes=1M path=/secret/a/data.bin inode=4
    map addr=5M bytes=1M path="/secret/b/data.bin (deleted)" inode=5
    map addr=6M bytes=1M path=/dev/shm/queue inode=6
    map addr=7M bytes=1M path="/memfd:pool (deleted)" inode=7
    map addr=8M bytes=1M path=/SYSV00000001 shared=1
    map addr=9M bytes=1M path="/dev/zero (deleted)" inode=9 shared=1
    alloc addr=4M bytes=1M kind=mapping stack=main@/secret/main.c:8
    sample addr=1M count=25 code=libnumaprof-agent.so!malloc
""" + "".join(f"""
    touch addr={i}M bytes=1M node=0 code=fill@/secret/{"ab"[i % 2]}/util.c:20
    sample addr={i}M count={100 * i} stride=64 cpu=2 node=0 code=use@/secret/{"ab"[i % 2]}/util.c:30
""" for i in range(1, 10))


def every_view(profile):
    """Their JSON, less what anonymity takes away."""
    def plain(value):
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()
                    if key not in ("host", "command")}
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, str):
            return re.sub(r"[^ ]*/", "", value).replace(profile.name, "")
        return value

    usage = numaprof("report", "--help").stdout
    views = re.findall(r"--by-[a-z-]+", usage)
    return {view: plain(report(profile, view))
            for view in ["--summary", *views, "--advice", "--matrix", "--pinning",
                         "--timeline", "--parts"]}


def test_anonymity_changes_no_result_that_rests_on_a_path(tmp_path):
    original = made_up(tmp_path / "a.nprof", KNOWN_BY_PATH)
    copy = export(original, "nprof", "--anonymize")
    assert "secret" not in json.dumps(dump(copy))
    assert every_view(copy) == every_view(original)
    rows = report(copy, "--by-alloc-site")["rows"]
    assert [row["kind"] for row in rows] == ["mapping"] * 4 + ["file"] * 2 + ["heap"] * 3
    assert [(row["file"], row["line"]) for row in rows[6:]] == [
        ("main.c", 7), ("2/util.c", 10), ("1/util.c", 10)]


def test_anonymity_changes_no_result_of_a_recording(profile):
    assert every_view(export(profile, "nprof", "--anonymize")) == every_view(profile)


@pytest.mark.parametrize("form", ["pprof", "callgrind"])
def test_other_formats_are_anonymous_on_request(profile, form):
    assert bytes(ROOT) in export(profile, form).read_bytes()
    content = export(profile, form, "--anonymize").read_bytes()
    assert b"two_arrays.c" in content
    assert bytes(ROOT) not in content and b"a-secret-argument" not in content


def test_wrong_use_is_explained_and_loses_nothing(profile):
    content = profile.read_bytes()
    for options, status, message in [
            (("--format", "nprof", "-o", profile), 2, "would overwrite the profile"),
            (("--format", "svg"), 2, "pprof, callgrind"),
            (("--format", "folded", "--metric", "heat"), 2, "no metric 'heat'"),
            (("--format", "folded", "-o", "/dev/full"), 1, "No space left")]:
        result = numaprof("export", profile, *options, check=False)
        assert (result.returncode, message in result.stderr) == (status, True), result.stderr
    assert profile.read_bytes() == content
