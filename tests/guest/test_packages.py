"""The Debian packages, built from a clone by its URL, do the main job on their own."""
import json
import os

import pytest

from guest.cases import GuestCase
from support.harness import BUILD, ROOT, run, workload


def packages():
    folder = BUILD / "packages"
    run("rm", "-rf", folder)
    run("git", "clone", "--quiet", ROOT.as_uri(), folder / "numaprof")
    # Unoptimised and cached, to spare the test run some minutes.
    run("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=folder / "numaprof", timeout=1200,
        env={"PATH": "/usr/lib/ccache:/usr/bin:/usr/sbin:/bin",
             "DEB_BUILD_OPTIONS": f"noopt noautodbgsym parallel={os.cpu_count()}"})
    run("rm", "-rf", folder / "numaprof")
    return folder


INSTALL = GuestCase("packages", r"""
export PATH=/usr/sbin:/usr/bin
rm -f /usr/sbin/policy-rc.d
dpkg --no-triggers -i "$PACKAGES"/*.deb
systemctl is-active numaprofd.service numaprofd.socket >active
systemctl is-enabled numaprofd.service >enabled
echo 3 >/proc/sys/kernel/perf_event_paranoid
home=$(mktemp -d)
cp "$APP" "$home/app"
chown nobody "$home"
(cd "$home" && setpriv --reuid=nobody --regid=nogroup --clear-groups sh -ec '
  numaprof record -- ./app
  numaprof report --by-alloc-site --format json
  numaprof report --html page.html') >report.json
dpkg -L numaprof numaprof-dev >files
dpkg --no-triggers --purge numaprof numaprof-dev
systemctl is-active numaprofd.service >removed || true
""", kernels=("6.1",), systemd=True, layout="two", programs=lambda: {
    "PACKAGES": packages(), "APP": workload("advice/two_arrays.c")})

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")


@INSTALL.on_each_kernel
def test_an_ordinary_user_profiles_through_the_installed_service(guest):
    assert guest.text("active").split() == ["active", "active"]
    assert guest.text("enabled").strip() == "enabled"
    top = json.loads(guest.text("report.json"))["rows"][0]
    assert (top["kind"], os.path.basename(top["file"])) == ("heap", "two_arrays.c")
    assert top["first_touch_bytes"] >= 2 << 20
    assert guest.text("removed").strip() == "inactive"


@INSTALL.on_each_kernel
def test_the_packages_bring_manuals_completion_and_the_header(guest):
    assert set(guest.text("files").split()) >= {
        "/usr/share/man/man1/numaprof.1.gz", "/usr/share/man/man8/numaprofd.8.gz",
        "/usr/share/bash-completion/completions/numaprof", "/usr/include/numaprof.h",
        "/etc/numaprof/numaprofd.conf"}
