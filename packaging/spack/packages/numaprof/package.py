"""Installs the tarball of scripts/dist. In the tarball's folder:

    spack repo add PATH/packaging/spack && spack install --no-checksum numaprof
"""
import os

from spack.package import Package, conflicts, install_tree, version  # type: ignore[import]


class Numaprof(Package):  # type: ignore[misc]
    """A sampling NUMA memory profiler."""

    url = f"file://{os.getcwd()}/numaprof-0.1.0-linux-x86_64.tar.gz"
    manual_download = True

    version("0.1.0")
    conflicts("platform=darwin")

    def install(self, spec: object, prefix: str) -> None:
        install_tree(".", prefix)
