"""Allocates from two lines with the same native stack, and needs only the standard library."""
import os
import threading


def churn():
    while True:
        bytes(100_000)


one = bytearray(1_000_001)  # @one
two = bytearray(1_000_002)  # @two
if os.fork() == 0:
    child = bytearray(1_000_003)  # @child
    os._exit(0)
os.wait()
threading.Thread(target=churn, daemon=True).start()
print("done")
