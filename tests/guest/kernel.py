"""Fetches one of Debian's kernels into the user's cache, with an initramfs for the guest."""
import fcntl
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

INIT = Path(__file__).with_name("init")
MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
OLDER_RELEASES = {"5.10": "bullseye"}
DEBIAN_MIRROR = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "numaprof-guest"


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, cwd=cwd,
                          env={**os.environ, "PATH": path}).stdout


def apt_options(series: str, stage: Path) -> list[str]:
    """For an older Debian's kernel, apt gets lists of its own, and the system's stay untouched."""
    if series not in OLDER_RELEASES:
        return []
    (stage / "lists/partial").mkdir(parents=True)
    (stage / "sources.list").write_text(
        f"deb [signed-by={KEYRING}] {DEBIAN_MIRROR} {OLDER_RELEASES[series]} main\n")
    options = [f"-oDir::Etc::SourceList={stage}/sources.list", "-oDir::Etc::SourceParts=/dev/null",
               f"-oDir::State::Lists={stage}/lists", f"-oDir::Cache={stage}",
               "-oAcquire::Languages=none", "-oAPT::Sandbox::User=root"]
    output_of("apt-get", "-qq", *options, "update")
    return options


def newest_package(series: str, options: list[str]) -> str:
    listing = output_of("apt-cache", *options, "pkgnames", f"linux-image-{series}.")
    names = [name for name in listing.split() if re.search(r"\d-amd64-unsigned$", name)]
    if not names:
        raise SystemExit(f"apt knows no Debian kernel {series}; run apt-get update")
    return max(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def unpack_kernel(series: str, folder: Path) -> None:
    """Leaves the modules that reach the host's files, numbered in load order, and vmlinuz."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        stage = Path(name)
        options = apt_options(series, stage)
        output_of("apt-get", "-qq", *options, "-o", "APT::Sandbox::User=root", "download",
                  newest_package(series, options), cwd=stage)
        root = stage / "root"
        output_of("dpkg", "-x", next(stage.glob("*.deb")), root)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        version = next((root / "lib" / "modules").iterdir()).name
        output_of("depmod", "-b", root, version)
        plan = output_of("modprobe", "-d", root, "-S", version, "-a", "--show-depends", *MODULES)
        (folder / "modules").mkdir(exist_ok=True)
        for order, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.M))):
            content = Path(path).read_bytes()
            (folder / "modules" / f"{order:02}.ko").write_bytes(
                lzma.decompress(content) if path.endswith(".xz") else content)
        (root / "boot" / f"vmlinuz-{version}").rename(folder / "vmlinuz")


def pack_initramfs(folder: Path, initramfs: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        tree = Path(name, "tree")
        shutil.copytree(folder / "modules", tree / "modules")
        (tree / "bin").mkdir()
        shutil.copy("/bin/busybox", tree / "bin")
        shutil.copy(INIT, tree)
        output_of("sh", "-c", "find . | cpio --quiet -o -H newc >../packed", cwd=tree)
        Path(name, "packed").rename(initramfs)


def kernel_files(series: str) -> tuple[Path, Path]:
    """The kernel and its initramfs. Nothing is installed."""
    folder = CACHE / series
    folder.mkdir(parents=True, exist_ok=True)
    initramfs = folder / f"initramfs-{hashlib.sha256(INIT.read_bytes()).hexdigest()[:12]}"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "vmlinuz").exists():
            unpack_kernel(series, folder)
        if not initramfs.exists():
            pack_initramfs(folder, initramfs)
    return folder / "vmlinuz", initramfs
