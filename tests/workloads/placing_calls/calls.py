import ctypes
import os
import sys

import numaprof
import numpy

numpy.core.multiarray._set_madvise_hugepage(False)
arrays = [numpy.full(786432, 7) for _ in range(5)]
numaprof.place(arrays[0], [1, 0, 0, 1])
numaprof.interleave(arrays[1], [0, 1])
numaprof.place(arrays[2], [9])
numaprof.place([1, 2, 3], [1])
numaprof.huge_pages(arrays[3])
os.sched_setaffinity(0, [2])
numaprof.place_here(arrays[4])
for array in arrays:
    ctypes.CDLL(sys.argv[1]).observe(ctypes.c_void_p(array.ctypes.data), array.nbytes)
    assert (array == 7).all()
