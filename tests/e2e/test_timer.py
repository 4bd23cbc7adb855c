"""The timer sampler names the array that a thread waits for."""
import pytest

from support import timed_kernels

MEBIBYTES = 256  # beyond the caches


@pytest.mark.parametrize("kernel, array, least", [
    ("gather", "gather-table", 0.95),
    ("chase", "chase-links", 0.95),
    ("lookup", "lookup-table", 0.8),
    ("mixed", "mixed-cold", 0.8),
])
def test_samples_fall_on_the_right_array(tmp_path, kernel, array, least):
    profile = timed_kernels.profile(tmp_path / "timer.nprof", MEBIBYTES, **{kernel: 600})
    assert profile.summary["samples"] >= 300
    assert profile.sample_share(array) >= least
