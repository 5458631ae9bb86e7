"""`remember` keeps 400 blocks of 20,000 bytes. Prints the ns that `work` waited for LOCK."""

import threading
import time

KEPT = []
LOCK = threading.Lock()
WAITS_NS = []


def remember():
    KEPT.append(bytearray(20000))


def work():
    for _ in range(100):
        remember()
        start = time.monotonic_ns()
        with LOCK:
            WAITS_NS.append(time.monotonic_ns() - start)
            time.sleep(0.001)


for _ in range(4):
    threading.Thread(target=work).start()
while len(WAITS_NS) < 400:  # join() would wait on a lock too
    time.sleep(0.05)
print(sum(WAITS_NS))
