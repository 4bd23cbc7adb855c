"""One thread fills an array, and two threads that nobody pins sum their halves of it.

It takes the number of rounds, as serial.c does, and then perhaps the length of the array.
"""
import os
import sys
import threading

import numpy

rounds = int(sys.argv[1])
count = int(sys.argv[2]) if len(sys.argv) > 2 else 2 << 20
values = numpy.arange(count)  # @values
sums = [[], []]


def sum_half(half):
    while len(sums[half]) < rounds if rounds else not os.path.exists("stop"):
        sums[half].append(values.reshape(2, -1)[half].sum())


threads = [threading.Thread(target=sum_half, args=(half,)) for half in range(2)]
for thread in threads:
    thread.start()
if not rounds:
    print(hex(values.ctypes.data), file=sys.stderr)
for thread in threads:
    thread.join()
(first,), (second,) = map(set, sums)
print(first + second)
