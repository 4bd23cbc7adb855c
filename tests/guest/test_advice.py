"""Each rule finds its fault, stays quiet without it, and prints a fix that works."""
import json

import pytest

from guest.cases import GuestCase
from support import fixed_programs
from support.harness import (ROOT, WORKLOADS, line_of, needs_root, numaprof, report, row_at,
                             workload)
from support.printed_fix import code_of

FAULTS = "advice/faults.c"
KERNEL = ("6.12",)
ONE_THREAD_A_NODE = """
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive OMP_PROC_BIND=true OMP_PLACES='{0},{2}'
"""


def program(source, *flags):
    # Functions that the fixes make identical must not be merged into one site.
    return workload(source, "-fopenmp", "-fno-ipa-icf", "-lnuma", *flags)


# rebuild() compiles a source again as ./fixed, with the lines that a profile's advice prints.
REBUILD = f"""
rebuild() {{
  numaprof report $1 --advice --format json >advice.json
  /usr/bin/python3 -IS {ROOT}/tests/support/printed_fix.py advice.json {WORKLOADS}/advice/$2 $2
  gcc -O1 -g -D_GNU_SOURCE -fopenmp -I{ROOT} -I"$PREFIX/include" $2 -o fixed -lnuma
}}
"""

IN_CODE = GuestCase("advice-code", ONE_THREAD_A_NODE + REBUILD + """
numaprof record -o faulty.nprof -- "$FAULTY" >faulty.out
rebuild faulty.nprof faults.c
numaprof record -o fixed.nprof -- ./fixed >fixed.out
""", kernels=KERNEL, programs=lambda: {"FAULTY": program(FAULTS)})

# cure() runs a program again, behind the first setting that the rule's finding prints.
AT_START = GuestCase("advice-start", REBUILD + r"""
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
cure() {
  rule=$1; shift
  numaprof report $rule.nprof --advice >$rule.txt
  fix=$(sed -n "/($rule)/,\$s/^ *\(.*\) COMMAND\$/\1/p" $rule.txt |
        grep -v numaprof | head -n 1)
  numaprof record -o $rule-cured.nprof -- env $fix "$@"
}
numaprof record -o unpinned-threads.nprof -- "$APP" restless
cure unpinned-threads "$APP" restless

export OMP_PLACES=cores OMP_PROC_BIND=spread
numaprof record -o overloaded-node.nprof -- "$APP" serial
cure overloaded-node "$APP" serial
numaprof record -o contradicting-policy.nprof -- numactl --interleave=0,1 "$APP" parallel
cure contradicting-policy "$APP" parallel

cp overloaded-node-cured.nprof move-to-hbm.nprof
cure move-to-hbm numactl --cpunodebind=0 "$APP" serial
rebuild move-to-hbm.nprof whole_run.c
numaprof record -o move-to-hbm-fixed.nprof -- numactl --cpunodebind=0 ./fixed serial

"$APP" serial-endless >ready &
until [ -s ready ]; do sleep 0.1; done
numaprof attach $! --duration 1 -o late.nprof
""", kernels=KERNEL, programs=lambda: {"APP": program("advice/whole_run.c")})

PATTERNS = GuestCase("advice-patterns", ONE_THREAD_A_NODE + """
numaprof record -o measured.nprof -- "$APP"
""", kernels=KERNEL, programs=lambda: {"APP": program("advice/patterns.c")})

# Without OpenMP a fix names its nodes, which the prediction cannot follow on a machine of one.
SPLIT = GuestCase("advice-split", """
export OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1
numaprof record -o rs.nprof -- taskset -c 0 $IN_RS 524288 0 2
numaprof record -o py.nprof -- taskset -c 0 $IN_PY 524288 0 2
""", kernels=KERNEL, layout="two", programs=lambda: {
    f"IN_{suffix.upper()}": " ".join(map(str, fixed_programs.fixed_command(
        f"four_faults.{suffix}", fixed_programs.ELEMENTS))) for suffix in ("rs", "py")})


def advice(guest, name):
    return report(guest.folder / f"{name}.nprof", "--advice")


def rules(result):
    return [row["rule"] for row in result["rows"]]


def diff(guest, before, after, *options):
    return json.loads(numaprof("diff", guest.folder / f"{before}.nprof",
                               guest.folder / f"{after}.nprof", "--format", "json",
                               *options).stdout)


def finding_for(result, source, marker):
    (finding,) = [row for row in result["rows"]
                  if line_of(source, marker) in [site["line"] for site in row["sites"]]]
    return finding


@IN_CODE.on_each_kernel
@pytest.mark.parametrize("site, rule, code", [
    ("serial", "serial-first-touch", "numaprof_partition(serial, bytes);"),
    ("table", "used-from-all-nodes", 'numaprof_interleave(table, bytes, "0,1");'),
    ("histogram", "used-from-all-nodes", 'numaprof_interleave(histogram, bytes, "0,1");'),
    ("huge", "shared-huge-page", "numaprof_small_pages(huge, bytes);"),
    ("bound", "contradicting-policy", 'numaprof_place(bound, bytes, "1");'),
    ("handed-over", "misplaced-pages", 'numaprof_place(handed, bytes, "1");'),
    ("slots", "contended-cache-line", "char padding[128];"),
], ids=lambda value: value.split("(")[0])
def test_a_fault_gets_its_rule_and_its_fix(guest, site, rule, code):
    finding = finding_for(advice(guest, "faulty"), FAULTS, site)
    assert finding["rule"] == rule
    assert {code, f"{code} /* after faults.c:{line_of(FAULTS, site)} */"} & {*code_of(finding)}


@IN_CODE.on_each_kernel
def test_findings_are_ranked_and_name_their_lines(guest):
    result = advice(guest, "faulty")
    costs = [row["cost"] for row in result["rows"]]
    assert costs == sorted(costs, reverse=True)
    assert sum(costs) <= sum(row["cost"] for row in
                             report(guest.folder / "faulty.nprof", "--by-alloc-site")["rows"])
    lines = {(line["role"], line["line"]) for line in row_at(result, FAULTS, "serial")["lines"]}
    assert lines >= {("allocated", line_of(FAULTS, "serial")),
                     ("first-touched", line_of(FAULTS, "serial-touch")),
                     ("used", line_of("advice/team.h", "use"))}
    slots = row_at(result, FAULTS, "slots")
    lines = {(line["role"], line["line"]) for line in slots["lines"]}
    assert ("written", line_of("advice/team.h", "write")) in lines
    assert "false sharing" in slots["evidence"]


@IN_CODE.on_each_kernel
def test_the_fixed_program_has_the_same_output_and_no_fault(guest):
    assert guest.text("fixed.out") == guest.text("faulty.out") != ""
    result = advice(guest, "fixed")
    assert [[action["kind"] for action in row["actions"]] for row in result["rows"]] == [
        ["replicate"]]
    assert result["summary"]["unchecked"] == []


@IN_CODE.on_each_kernel
def test_diff_sees_each_fix_lower_the_remote_share(guest):
    assert diff(guest, "faulty", "fixed")["summary"]["verdict"] == "better"
    result = diff(guest, "faulty", "fixed", "--function", "read_pages")
    by_old_line = {row["before"]["line"]: row for row in result["rows"] if row["before"]}
    for site in ("serial", "huge", "bound", "handed-over"):
        row = by_old_line[line_of(FAULTS, site)]
        assert (row["verdict"], row["remote_share_after"] < 0.05) == ("better", True), site


@needs_root
@SPLIT.on_each_kernel
@pytest.mark.parametrize("suffix", ["rs", "py"])
def test_a_fix_from_a_prediction_works_on_two_nodes(guest, suffix):
    rows = report(guest.folder / f"{suffix}.nprof", "--by-alloc-site")["rows"]
    grid = next(row for row in rows if row["variable"] == "grid")
    by_second_thread = [cell for cell in grid["matrix"] if cell["cpu_node"] == 1]
    local = sum(cell["samples"] for cell in by_second_thread if cell["page_node"] == 1)
    assert local > 0.9 * sum(cell["samples"] for cell in by_second_thread)


@AT_START.on_each_kernel
@pytest.mark.parametrize("rule", ["unpinned-threads", "overloaded-node", "contradicting-policy"])
def test_the_printed_command_cures_the_fault(guest, rule):
    assert rule in rules(advice(guest, rule))
    assert sum(row["cost_share"] for row in advice(guest, rule)["rows"]) <= 1
    assert set(rules(advice(guest, f"{rule}-cured"))) <= {"move-to-hbm"}
    summary = diff(guest, rule, f"{rule}-cured")["summary"]
    assert (summary["verdict"], summary["remote_share_after"] < 0.1) == ("better", True)


@AT_START.on_each_kernel
@pytest.mark.parametrize("how", ["cured", "fixed"])
def test_the_printed_command_or_call_moves_the_array_to_hbm(guest, how):
    assert row_at(advice(guest, "move-to-hbm"), "advice/whole_run.c",
                  "array")["rule"] == "move-to-hbm"
    assert rules(advice(guest, f"move-to-hbm-{how}")) == []
    row = report(guest.folder / f"move-to-hbm-{how}.nprof", "--by-alloc-site")["rows"][0]
    assert row["hbm_local"] >= 0.95 * row["samples"] > 0


@AT_START.on_each_kernel
def test_a_late_attach_judges_by_place_and_says_what_it_could_not_check(guest):
    result = advice(guest, "late")
    assert rules(result)[0] == "misplaced-pages"
    assert "serial-first-touch" in [entry["rule"] for entry in result["summary"]["unchecked"]]
    text = numaprof("report", guest.folder / "late.nprof", "--advice").stdout
    assert "Not checked" in text and "serial-first-touch" in text


@needs_root
@PATTERNS.on_each_kernel
def test_a_prediction_from_one_node_is_within_ten_points(guest, tmp_path):
    profile = tmp_path / "here.nprof"
    numaprof("record", "-o", profile, "--", program("advice/patterns.c"),
             env={"OMP_WAIT_POLICY": "passive"})
    predicted = report(profile, "--by-alloc-site", "--emulate-nodes", 2)
    measured = report(guest.folder / "measured.nprof", "--by-alloc-site")
    for pattern, truth in (("serial", 0.5), ("own", 0), ("shifted", 0.25), ("swapped", 1)):
        rows = [row_at(result, "advice/patterns.c", pattern) for result in (predicted, measured)]
        # By samples, since this machine's cache may hold the arrays, and the guest's does not.
        shares = [row["remote"] / row["samples"] for row in rows]
        assert shares[0] == pytest.approx(shares[1], abs=0.1), pattern
        assert shares[1] == pytest.approx(truth, abs=0.1), pattern
