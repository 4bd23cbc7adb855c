"""Runs a script as root on a multi-node Linux kernel, under QEMU's software emulation.

The guest sees this machine's files, and only its writes below the job's folder last. It has no
network. Placement, eBPF and the NUMA balancer are real there; timing is not.
"""
import contextlib
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from guest.kernel import kernel_files

NO_STATUS = 125


def node(number: int, options: str) -> list[str]:
    return ["-object", f"memory-backend-ram,id=m{number},size=1G",
            "-numa", f"node,nodeid={number},memdev=m{number},{options}"]


def path(initiator: int, target: int, distance: int, latency_ns: int, bandwidth: str) -> list[str]:
    ends = f"hmat-lb,initiator={initiator},target={target},hierarchy=memory"
    return ["-numa", f"{ends},data-type=access-latency,latency={latency_ns}",
            "-numa", f"{ends},data-type=access-bandwidth,bandwidth={bandwidth}",
            "-numa", f"dist,src={initiator},dst={target},val={distance}"]


TWO_SOCKETS = ["-smp", "4,sockets=2,cores=2", *node(0, "cpus=0-1"), *node(1, "cpus=2-3")]

LAYOUTS = {
    # Nodes 0 and 1, with CPUs 0-1 and 2-3.
    "two": ["-machine", "q35", "-m", "2G", *TWO_SOCKETS, "-numa", "dist,src=0,dst=1,val=21"],
    # The same, and node 2: no CPUs, four times the bandwidth, local to node 0.
    "hbm": ["-machine", "q35,hmat=on", "-m", "3G", *TWO_SOCKETS, *node(2, "initiator=0"),
            *path(0, 0, 10, 90, "100G"), *path(0, 1, 21, 140, "50G"), *path(0, 2, 13, 110, "400G"),
            *path(1, 0, 21, 140, "50G"), *path(1, 1, 10, 90, "100G"), *path(1, 2, 23, 160, "50G")],
    # Four nodes of one CPU each.
    "four": ["-machine", "q35", "-m", "4G", "-smp", "4,sockets=4,cores=1",
             *(word for number in range(4) for word in node(number, f"cpus={number}"))],
}

# One host thread runs all CPUs: with one for each, QEMU now and then runs a stale breakpoint while
# the kernel patches its own code, and the kernel panics.
# While any CPU is busy, time advances by 4 ns an instruction. So a timer can interrupt any
# instruction and not only a branch, and a busy host does not drown the guest in timer interrupts.
EMULATION = ["-accel", "tcg,thread=single", "-icount", "shift=2"]

# On that clock, Linux 6.1 waits in vain for its second CPU while it boots. So it boots with one.
START_CPUS = "for cpu in /sys/devices/system/cpu/cpu*/online; do echo 1 >$cpu; done\n"

# The masked units would spend seconds on devices and files that the guest has no use for.
START_SYSTEMD = """bash -eu /.job/before-boot >/dev/ttyS1 2>&1
mkdir -p /run/systemd/system
cat >/run/systemd/system/job.service <<UNIT
[Unit]
Requires=basic.target
After=basic.target
[Service]
ExecStart=/bin/bash /.job/run
TasksMax=infinity
UNIT
for unit in systemd-{udevd,udev-trigger,tmpfiles-setup,tmpfiles-setup-dev,sysusers}.service \\
    systemd-{timesyncd,firstboot,remount-fs,modules-load,binfmt,sysctl}.service \\
    systemd-udevd-{control,kernel}.socket systemd-journal-catalog-update.service \\
    ldconfig.service timers.target; do
  ln -sf /dev/null "/etc/systemd/system/$unit"
done
: >/etc/fstab
exec /lib/systemd/systemd --unit=job.service
"""


@dataclass(frozen=True)
class Job:
    script: str
    folder: Path
    kernel: str = "6.1"
    layout: str = "hbm"
    systemd: bool = False
    before_boot: str = ""
    seconds: float = 300
    qemu_options: tuple[str, ...] = ()


def write_job(job: Job, exchange: Path) -> None:
    (exchange / "folder").write_text(str(job.folder))
    (exchange / "script").write_text(job.script)
    (exchange / "before-boot").write_text(job.before_boot)
    (exchange / "start").write_text("export PATH=/usr/sbin:/usr/bin:/sbin:/bin\n" + START_CPUS
                                    + (START_SYSTEMD if job.systemd else "bash /.job/run\n"))
    (exchange / "run").write_text(
        "export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root\n"
        f"cd {shlex.quote(str(job.folder))}\n"
        "bash /.job/script </dev/null >/dev/ttyS1 2>&1\n"
        "echo $? >/.job/status\nsync\n/run/busybox poweroff -f\n")
    exchange.chmod(0o755)


def qemu_command(job: Job, exchange: Path) -> list[str]:
    def share(tag: str, folder: Path, more: str = "") -> list[str]:
        place = str(folder).replace(",", ",,")
        return ["-virtfs",
                f"local,path={place},mount_tag={tag},security_model=none,multidevs=remap{more}"]

    kernel, initramfs = kernel_files(job.kernel)
    return ["qemu-system-x86_64", *EMULATION, "-cpu", "max,vendor=GenuineIntel",
            *LAYOUTS[job.layout], *job.qemu_options,
            "-nodefaults", "-display", "none", "-no-reboot",
            "-kernel", str(kernel), "-initrd", str(initramfs), "-append",
            "console=ttyS0 quiet panic=-1 oops=panic softlockup_panic=1 mitigations=off "
            "cryptomgr.notests no_timer_check maxcpus=1",
            "-serial", f"file:{exchange}/console", "-serial", "stdio",
            *share("host", Path("/"), ",readonly=on"),
            *share("job", exchange), *share("folder", job.folder)]


def boot(job: Job, output: BinaryIO) -> int:
    """Returns the script's exit status, or NO_STATUS after adding the console to the output."""
    with tempfile.TemporaryDirectory() as name:
        exchange = Path(name)
        write_job(job, exchange)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(qemu_command(job, exchange), stdin=subprocess.DEVNULL, stdout=output,
                           stderr=output, timeout=job.seconds)
        if (exchange / "status").exists():
            return int((exchange / "status").read_text())
        output.write(b"\nThe guest gave no exit status. Its console:\n")
        if (exchange / "console").exists():
            output.write((exchange / "console").read_bytes()[-20000:])
        return NO_STATUS
