"""Mappings and pinning are still followed once a storm of system calls has changed the hooks."""
import pytest

from support import probe_truth as truth
from support.harness import needs_root, report
from support.probe_truth import Recording

pytestmark = needs_root

SCRIPT = r"""
after_storm() {
  local name=$1 program=$2; shift 2
  start "$name" "$program" go
  target=$!
  attach "$name" "$@" $target
  timeout 2 sh -c 'while "$SYSTEM_CALLS"; do :; done' >/dev/null || true
  touch go
  wait $target
  wait $recorder
}
after_storm calls "$CALLS"
after_storm pinning "$PINNING"
after_storm exact "$PINNING" --exact-pinning
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return truth.run_script(tmp_path_factory.mktemp("call_storms"), SCRIPT)


def summary(folder, name):
    return report(folder / f"{name}.nprof")["summary"]


def is_polled(folder, name):
    return "polled-pinning" in [note["code"] for note in summary(folder, name)["notes"]]


@pytest.mark.parametrize("check", [truth.each_mapping_call_has_its_line, truth.unmappings_are_exact,
                                   truth.a_child_is_followed_through_exec])
def test_mappings_stay_exact(folder, check):
    check(Recording(folder, "calls"))


def test_mbind_stays_exact(folder):
    run = Recording(folder, "calls")
    assert [(call["mode"], call["nodes"], call["address"], call["bytes"], call["moves_pages"])
            for call in run.all("policy", origin="call") if call["bytes"]] == [
        ("bind", [0], *run.extent("bound"), True)]


@pytest.mark.parametrize("name", ["pinning", "exact"])
def test_pinning_is_seen_and_says_how(folder, name):
    run = Recording(folder, name)
    origin, quality = ("poll", "approximate") if is_polled(folder, name) else ("call", "exact")
    coverage = summary(folder, name)["coverage"]
    assert (coverage["affinity"], coverage["policy"]) == (quality, quality)

    pinned = run.all("affinity", origin=origin)[-1]
    assert pinned["cpus"] == [run.facts["cpu"]["bytes"]]
    assert run.facts["cpu"]["time_ns"] < pinned["time_ns"] < run.facts["array"]["time_ns"]
    bound, unbound = run.all("policy", origin=origin)[-2:]
    (touch,) = run.all("touch", address=run.facts["array"]["address"])
    assert (bound["mode"], bound["nodes"], unbound["mode"]) == ("bind", [0], "default")
    assert bound["time_ns"] <= touch["time_ns"] < unbound["time_ns"]


def test_the_option_keeps_pinning_exact(folder):
    if not is_polled(folder, "pinning"):
        pytest.skip("this kernel never needs polls: it allows fentry, or is older than 6.14")
    assert not is_polled(folder, "exact")
