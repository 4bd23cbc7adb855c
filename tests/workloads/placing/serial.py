"""One thread fills an array, and two threads that nobody pins sum their halves of it."""
import threading

import numpy

values = numpy.ones(2 << 20)  # @values
sums = [0.0, 0.0]


def sum_half(half):
    for _ in range(48):
        sums[half] += values.reshape(2, -1)[half].sum()


threads = [threading.Thread(target=sum_half, args=(half,)) for half in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sum(sums))
