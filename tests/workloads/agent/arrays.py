"""Makes numpy arrays in the ways that people do, each of a size of its own, and uses two."""
import sys
import threading
import time

import numpy as np

N = 100_000


class Field:
    def __init__(self):
        self.grid = np.ones(N + 1)  # @member


def make(count):
    return np.zeros(count)


def größe():
    maß = np.empty(N + 2)  # @unicode
    maß[:] = 0


def use(array):
    until = time.thread_time() + 0.1
    while time.thread_time() < until:
        np.add(array, 1.0, out=array)


def in_thread():
    own = np.zeros(N + 3)  # @thread
    own[:] = 1


plain = np.empty(N + 4)  # @plain
filled = np.full(20 * N, 1.5)  # @filled
other = np.full(30 * N, 1.5)  # @other
like = np.zeros_like(plain, dtype=np.float32)  # @like
shaped = np.arange(N + 6).reshape(2, -1)  # @shaped
spaced = np.linspace(0, 1, N + 7)  # @spaced
drawn = np.random.default_rng(1).random(N + 8)  # @drawn
rows = [np.empty(N + 9) for _ in range(3)]  # @rows
left, right = np.empty(N + 10), np.empty(N + 11)  # @pair
first = make(N + 12)  # @first
second = make(N + 13)  # @second
total = np.sum(np.ones(N + 14))  # @argument
middle = np.median(drawn)  # @inside
mapped = np.memmap(sys.argv[1], mode="w+", shape=N + 15)  # @mapped
field = Field()
größe()
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
use(filled)
use(other)
print("done")
