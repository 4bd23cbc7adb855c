"""What recording costs the target: start-up, memory-bound kernels, and real programs."""
import os
import re
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from support import harness
from bench.measure import Figure, alternate, median_figure, ratios, wall_seconds
from bench.turns import rounds_of_turns
from support.harness import NUMAPROF, workload
from support.real_programs import COMMANDS

# Rounds of each kernel that take about two seconds on 256 MiB arrays.
KERNELS = {"triad": 60, "gather": 60, "chase": 30, "stencil": 100}
WAVES = 60  # steps
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
LAMMPS_INPUT = """
lattice fcc 0.8442
region box block 0 {cells} 0 {cells} 0 {cells}
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 1
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run {steps}
"""
# A lone MPI process then starts no helper and opens no network port.
LONE_MPI = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1",
            "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
USUAL_TARGETS = {"record": 3, "attach": 2}
TARGETS = {"LAMMPS": {"record": 1.5, "attach": 1.5}, "Redis": {"record": 6, "attach": 2},
           "sqlite3": {}}
PEERS = ["perf record"] if shutil.which("perf") else []
ON_CUE = ["sh", "-c", 'echo; read go; "$@" >/dev/null && echo', "sh"]


def prefix(folder, form):
    if form == "perf record":
        return ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", 1000, "-o",
                folder / "perf.data", "--"]
    return [NUMAPROF, "record", "-q", "-o", folder / "record.nprof", "--"] * (form == "record")


def slowdown_figures(name, results, limits):
    def label(form):
        return "a second plain run" if form == "again" else f"slowdown under {form}"

    return [median_figure(f"{name}: {label(form)}",
                          [100 * (ratio - 1) for ratio in ratios(results, form, "alone")], "%",
                          at_most=limits.get(form)) for form in results if form != "alone"]


def start_up(folder, rounds):
    command = [workload("recording/simple.c"), 20]
    results = alternate(rounds, **{form: partial(wall_seconds, *prefix(folder, form), *command)
                                   for form in ("alone", "record")})
    added = [value - base for value, base in zip(results["record"], results["alone"])]
    return median_figure("start-up and symbols of a small program", added, "s", at_most=0.08)


def bystander(folder, rounds, name, command, recorded, **target):
    """The last of three runs, by when the hooks have been chosen. In turns, the plain run pays this
    too."""
    def timed_ns():
        return [float(harness.run(*command).stdout) for _ in range(3)][-1]

    def beside_recording():
        with subprocess.Popen([*map(str, [*prefix(folder, "record")[:-1], *recorded])],
                              stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
            time.sleep(1)
            return timed_ns()

    results = alternate(rounds, alone=timed_ns, record=beside_recording)
    return median_figure(f"a bystander's {name}", ratios(results, "record", "alone"), "x", **target)


def bystanders(folder, rounds):
    calls = [workload("service/system_calls.c")]
    return [bystander(folder, rounds, "system call", calls, ["cat"], at_most=1.02),
            bystander(folder, rounds, "system call, with --exact-pinning", calls,
                      ["--exact-pinning", "cat"]),
            bystander(folder, rounds, "page fault", [workload("probes/storm.c"), 0.2], ["cat"])]


def kernel_figures(folder, name, rounds, quick, scale=1):
    command = [workload("overhead/kernels.c", "-fopenmp"), name,
               *((4, 2) if quick else (256, KERNELS[name] * scale))]
    forms = ["alone", "again", "record", *PEERS]
    results = rounds_of_turns(
        rounds, lambda player, form: player.start_timed(*prefix(folder, form), *command), forms)
    return slowdown_figures(name, results, {"record": 1.5})


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, f"{process.args} ended early"
        time.sleep(0.01)


def attach(player, folder, target):
    profile = folder / "attach.nprof"
    profile.unlink(missing_ok=True)
    wait_for(profile, player.start(NUMAPROF, "attach", "-q", "-o", profile, target.pid))


def set_up_command(folder, command, player, form):
    """An attach begins before the command does, and so pays for all of its first touches."""
    player.start_timed(*prefix(folder, form), *ON_CUE, *command, cwd=folder,
                       env={**os.environ, **LONE_MPI})
    if form == "attach":
        attach(player, folder, player.timed)


def set_up_redis(folder, requests, player, form):
    socket = folder / f"{form}.sock"
    socket.unlink(missing_ok=True)
    server = player.start(*prefix(folder, form), "redis-server", "--port", 0, "--unixsocket",
                          socket, "--save", "", cwd=folder, stdout=subprocess.DEVNULL)
    wait_for(socket, server)
    if form == "attach":
        attach(player, folder, server)
    player.start_timed(*ON_CUE, "redis-benchmark", "-s", socket, "-t", "set,get", "-r", 1000000,
                       "-P", 16, "-n", requests, "--csv")


def prepare_programs(folder, quick, scale=1):
    """At scale 1, each takes 2 to 4 s."""
    programs = {}
    if shutil.which("lmp"):
        (folder / "in.melt").write_text(
            LAMMPS_INPUT.format(cells=5 if quick else 20, steps=10 if quick else 200 * scale))
        programs["LAMMPS"] = partial(set_up_command, folder, ["lmp", "-in", "in.melt"])
    if shutil.which("hpcc") and HPCC_INPUT.exists():
        text = re.sub(r"^\d+(?=\s+[PQ]s)", "1", HPCC_INPUT.read_text(), flags=re.MULTILINE)
        text = re.sub(r"^\d+(?=\s+Ns)", "200" if quick else str(int(1500 * scale ** 0.5)), text,
                      flags=re.MULTILINE)
        (folder / "hpccinf.txt").write_text(text)
        programs["hpcc"] = partial(set_up_command, folder, ["hpcc"])
    if shutil.which("redis-server") and shutil.which("redis-benchmark"):
        programs["Redis"] = partial(set_up_redis, folder, 5000 if quick else 1000000 * scale)
    for name, command in COMMANDS.items():
        programs[name] = partial(set_up_command, folder, command(folder, 1 if quick else 8 * scale))
    waves = [workload("../../examples/waves.c", "-fopenmp"), *([10] if quick else [WAVES * scale])]
    programs["refaulting OpenMP"] = partial(set_up_command, folder,
                                            ["env", "OMP_NUM_THREADS=2", *waves])
    return programs


def program_figures(name, set_up, rounds):
    results = rounds_of_turns(rounds, set_up, ["alone", "record", "attach", *PEERS])
    return slowdown_figures(name, results, TARGETS.get(name, USUAL_TARGETS))


def run(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        figures = [start_up(folder, 1 if quick else 9), *bystanders(folder, 1 if quick else 7)]
        for name in KERNELS:
            figures += kernel_figures(folder, name, 1 if quick else 6, quick)
        for name, set_up in prepare_programs(folder, quick).items():
            figures += program_figures(name, set_up, 1 if quick else 3)
    return figures
