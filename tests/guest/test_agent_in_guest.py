"""The agent on Debian's kernels with several nodes, hugetlbfs and HBM."""
from guest.cases import GuestCase
from support.harness import report, row_at, workload

KINDS = "agent/kinds.c"

MEMORY_KINDS = GuestCase("memory-kinds", """
echo 8 >/proc/sys/vm/nr_hugepages
mkdir -p /dev/huge /dev/shm
mount -t hugetlbfs none /dev/huge
MEMKIND_HBW_NODES=2 taskset -c 0 numaprof record -q -o kinds.nprof -- "$APP" /dev/huge
umount /dev/huge
""", programs=lambda: {"APP": workload(KINDS, "-lnuma", "-lmemkind")})


@MEMORY_KINDS.on_each_kernel
def test_hugetlbfs_and_hbw_malloc(guest):
    sites = report(guest.folder / "kinds.nprof", "--by-alloc-site")
    # libnuma and memkind take small blocks for themselves on the same lines.
    large = {"rows": [row for row in sites["rows"] if row["bytes"] >= 256]}
    for marker in ("file", "shmat", "posix", "onnode"):
        row = row_at(large, KINDS, marker)
        assert (row["bytes"], row["first_touch_bytes"]) == (2 << 20, 2 << 20), marker
    for marker in ("hbw", "hbw-small"):
        row = row_at(large, KINDS, marker)
        assert row["samples"] >= 5 and row["hbm_local"] >= 0.9 * row["samples"], marker
