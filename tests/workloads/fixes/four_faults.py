"""See four_faults.c. A second and a third argument are the CPUs of the two threads."""
import os
import sys
import threading

import numpy
# @imports

n = int(sys.argv[1])
grid = numpy.arange(n)
table = numpy.arange(n)
sums = [0, 0]
for step in range(8):
    scratch = numpy.full(n // 2, step)
    sums[0] += int(scratch[-1])
    del scratch


def work(thread):
    if sys.argv[2:]:
        os.sched_setaffinity(0, [int(sys.argv[2 + thread])])
    for _ in range(24):
        sums[thread] += int(grid[thread * n // 2:(thread + 1) * n // 2:8].sum())
    generator = numpy.random.default_rng(thread)
    for _ in range(n >> 16):
        sums[thread] += int(table.take(generator.integers(n, size=1 << 15)).sum())


second = threading.Thread(target=work, args=(1,))
second.start()
work(0)
second.join()
print(sums)
