"""The installed units, as systemd's own tools judge them."""
import re
import shutil

import pytest

from support.harness import PREFIX, run

SERVICE = PREFIX / "lib/systemd/system/numaprofd.service"

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def test_systemd_finds_no_fault_in_them():
    result = run("systemd-analyze", "verify", "--man=no", SERVICE, SERVICE.with_suffix(".socket"))
    assert "numaprofd" not in result.stderr


def test_the_sandbox_is_rated_2_5_or_lower():
    rating = run("systemd-analyze", "security", "--offline=true", SERVICE).stdout
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", rating)[1]) <= 2.5
