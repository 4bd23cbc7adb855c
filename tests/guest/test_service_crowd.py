"""The service at its limits, and the memory by node of a process too large to walk."""
import json

import pytest

from guest.cases import GuestCase
from guest.service_shell import PRELUDE, programs
from support.harness import BUILD, ROOT, dump, workload
from support.made_up_pmu import faults_as_pmu, write_units

CROWD = GuestCase("crowd", PRELUDE + r"""
export NUMAPROF_SOCKET=/run/crowd.sock
printf 'max_clients_per_user = 3\nmax_processes_per_user = 4\nremember_mappings = no\n' >limits.conf
unshare --mount bash -euc '
  mount --bind "$0" /sys/bus/event_source/devices
  LD_PRELOAD=$1 exec numaprofd --socket $NUMAPROF_SOCKET --config limits.conf' "$UNITS" "$PMU" &
export SERVICE_PID=$!
await test -S $NUMAPROF_SOCKET
scenes past_the_limit tuned_samplers roots_places
mkfifo /run/crowd.input
exec 3<>/run/crowd.input
launch sh -c 'exec "$0" 3 1 </run/crowd.input' "$LARGE"
numaprof attach -q --sampler timer --duration 0.2 -o large.nprof $!
""", kernels=("6.12",), programs=lambda: {
    **programs(), "SCENES": ROOT / "tests/guest/crowd_scenes.py", "PMU": faults_as_pmu(),
    "UNITS": write_units(BUILD / "workloads" / "crowd-units", "sapphire-rapids"),
    "LARGE": workload("scale/large.c", "-lnuma")})

pytestmark = CROWD.on_each_kernel


def scene(guest, name):
    return json.loads(guest.text("scenes.json"))[name]


def test_each_process_that_joins_past_the_limit_is_counted_once(guest):
    seen = scene(guest, "past_the_limit")
    assert (seen["followed"], seen["lost"]) == (4, 3)
    assert "process-limit" in seen["notes"]


def test_users_cannot_take_roots_choice_of_event(guest):
    seen = scene(guest, "tuned_samplers")
    assert "2 other choices" in seen["user"]
    assert seen["root"] == "recorded"


def test_clients_that_are_not_served_take_none_of_roots_places(guest):
    assert scene(guest, "roots_places") == "recorded"


def test_the_memory_of_a_large_process_is_estimated_by_node(guest):
    records = dump(guest.folder / "large.nprof")
    usage = next(record for record in records if record["record"] == "node_usage")
    by_node = dict(zip(usage["nodes"], usage["bytes"]))
    assert sum(by_node.values()) == pytest.approx(3 << 30, rel=0.01)
    assert by_node[1] / sum(by_node.values()) == pytest.approx(0.25, abs=0.01)
    assert "policies-unread" in {record.get("code") for record in records}
