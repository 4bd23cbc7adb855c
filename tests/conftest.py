"""Fixtures for all end-to-end tests."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import harness
from guest import cases


@pytest.fixture(scope="session", autouse=True)
def own_environment():
    """Keeps the tests away from the user's settings and from a service that is installed here."""
    for name in ("DEBUGINFOD_URLS", "LD_PRELOAD"):
        os.environ.pop(name, None)
    os.environ["NUMAPROF_SOCKET"] = "private"
    assert harness.NUMAPROF.exists(), f"{harness.NUMAPROF} is missing: run scripts/build"


@pytest.fixture
def public_dir():
    """A folder that any user can write to, with the product copied to its `prefix`."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copytree(harness.PREFIX, Path(name, "prefix"), symlinks=True)
        yield Path(name)


@pytest.fixture(scope="session")
def boots(request):
    return cases.run_all(item.callspec.params["guest"] for item in request.session.items
                         if "guest" in getattr(item, "fixturenames", ()))


@pytest.fixture
def guest(request, boots):
    """What the test's GuestCase left behind."""
    return cases.outcome(*request.param, boots)
