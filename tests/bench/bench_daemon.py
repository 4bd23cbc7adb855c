"""The daemon's throughput from ring bytes to socket, and the cost of the idle service."""
import json

from bench.measure import Figure, median_figure
from guest import cases
from guest.service_shell import PRELUDE, programs
from support.harness import BUILD, ROOT, run as run_command, workload

SAMPLES_PER_ROUND = 20480  # 256 CPUs at 4 kHz, for 20 ms

# The service watches a whole machine, so it runs in the guest.
IDLE = PRELUDE + r"""
start() {
  numaprofd --socket /run/bench.sock & service=$!
  until [ -S /run/bench.sock ]; do sleep 0.1; done
}
stop() { kill $service; wait $service; }
cpu_ns() { awk '{ sum += $1 } END { printf "%.0f\n", sum }' /proc/$service/task/*/schedstat; }

for _ in $(seq "$ROUNDS"); do
  taskset -c 1 "$CALLS" >>without
  start
  taskset -c 1 "$CALLS" >>with
  stop
done
start
sleep 1
cpu_ns >cpu
sleep "$SECONDS_IDLE"
cpu_ns >>cpu
awk '/^VmRSS/ { print $2 }' /proc/$service/status >kib
export NUMAPROF_SOCKET=/run/bench.sock SERVICE_PID=$service
scenes "$LOAD"
stop
"""


def throughput(quick):
    program = "tests/bench/daemon_throughput"
    run_command("ninja", "-C", BUILD / "release", program, timeout=900)
    size = (3, 1024) if quick else (150, SAMPLES_PER_ROUND)
    # Through time, since a direct child would inherit this process's peak memory.
    command = ["/usr/bin/time", "taskset", "-c", "0", BUILD / "release" / program, *size]
    runs = [json.loads(run_command(*command).stdout) for _ in range(1 if quick else 5)]
    placed = min(one["placed"] / one["samples"] for one in runs)
    return [
        median_figure("daemon, ring bytes to socket on one core",
                      [one["samples"] / (one["supervisor_s"] + one["worker_s"]) / 1e6
                       for one in runs], "million samples/s", at_least=1,
                      remark=f"timer samples of a random gather, {placed:.0%} with a node"),
        median_figure("peak memory of supervisor and worker",
                      [one["peak_kib"] * 1024 / 1e6 for one in runs], "MB", at_most=100),
    ]


def idle_service(quick):
    seconds, scene = (1, "brief_idle_load") if quick else (20, "idle_load")
    case = cases.GuestCase("idle", IDLE, programs=lambda: {
        "CALLS": workload("service/system_calls.c"), "ROUNDS": 1 if quick else 5,
        "SECONDS_IDLE": seconds, "LOAD": scene, **programs(),
        "SCENES": ROOT / "tests/guest/crowd_scenes.py"})
    guest = cases.outcome(case, "6.12", cases.run_all([(case, "6.12")]))

    def numbers(name):
        return [float(word) for word in guest.text(name).split()]

    begin_ns, end_ns = numbers("cpu")
    clients, load = json.loads(guest.text("scenes.json"))[scene].popitem()
    return [
        Figure("idle service, CPU", (end_ns - begin_ns) / seconds / 1e7, "% of a core", at_most=0.1,
               remark="in the emulated guest, otherwise idle"),
        Figure("idle service, resident memory", numbers("kib")[0] * 1024 / 1e6, "MB", at_most=30),
        Figure(f"the service's main process with {clients} idle clients", 100 * load["supervisor"],
               "% of a core", at_most=10, remark="in the emulated guest, among 500 processes"),
        Figure("their workers together", 100 * load["workers"], "% of a core"),
        median_figure("getppid beside the idle service",
                      [new / old for new, old in zip(numbers("with"), numbers("without"))], "x",
                      remark="in the emulated guest"),
    ]


def run(quick: bool) -> list[Figure]:
    return throughput(quick) + idle_service(quick)
