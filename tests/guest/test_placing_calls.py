"""The placing calls of numaprof.h and its kin move pages as they say, by the kernel's word."""
import pytest

from guest.cases import GuestCase
from support.harness import WORKLOADS, workload

LANGUAGES = ["c", "f90", "rs", "py"]
PREFERRED = 1


def programs():
    observer = workload("placing_calls/observer.c", "-shared", "-fPIC", "-lnuma")
    return {"OBSERVER": observer,
            "IN_C": workload("placing_calls/calls.c", "-fopenmp", observer),
            "IN_F90": workload("placing_calls/calls.f90", "-fopenmp", observer,
                               f"-I{WORKLOADS.parents[1]}/collector/agent/api"),
            "IN_RS": workload("placing_calls/calls.rs", f"-Clink-arg={observer}"),
            "IN_PY": WORKLOADS / "placing_calls" / "calls.py"}


CALLS = GuestCase("placing-calls", """
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive OMP_PROC_BIND=true OMP_PLACES='{0},{2}'
export PYTHONPATH="$PREFIX/include" PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1
for mode in madvise always; do
  echo $mode >/sys/kernel/mm/transparent_hugepage/enabled
  numactl --preferred=0 "$IN_C" >c.$mode
  numactl --preferred=0 "$IN_F90" >f90.$mode
  numactl --preferred=0 "$IN_RS" >rs.$mode
  numactl --preferred=0 /usr/bin/python3 "$IN_PY" "$OBSERVER" >py.$mode
done
""", programs=programs)


def shares_on_node_1(nodes, pieces):
    size = len(nodes) // pieces
    return [nodes[i * size:(i + 1) * size].count("1") / size for i in range(pieces)]


@CALLS.on_each_kernel
@pytest.mark.parametrize("language", LANGUAGES)
def test_pages_that_exist_already_move(guest, language):
    lines = [line.split() for line in guest.text(f"{language}.madvise").splitlines()]
    expected = [[1, 0, 0, 1], [0.5] * 4, [0] * 4, [0] * 4, [1] * 4]
    if language in ("c", "f90"):
        expected.append([0, 0, 1, 1])
    assert [shares_on_node_1(nodes, 4) for nodes, _, _ in lines] == [
        pytest.approx(shares, abs=0.01) for shares in expected]
    assert [int(huge_kib) >= 4096 for _, huge_kib, _ in lines[2:5]] == [False, True, False]
    assert {int(policy) for _, _, policy in lines} == {PREFERRED}


@CALLS.on_each_kernel
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_huge_page_that_holds_two_pieces_is_split(guest, language):
    lines = [line.split() for line in guest.text(f"{language}.always").splitlines()]
    assert int(lines[2][1]) >= 2048
    assert shares_on_node_1(lines[0][0], 4) == pytest.approx([1, 0, 0, 1], abs=0.01)
