"""kinds.py KIND: threads wait in that way. Prints the nanoseconds that they took over it."""

import queue
import sys
import threading
import time

LOCK = threading.Lock()
WORK = queue.Queue()
WAITS_NS = []


def share_a_lock():
    for _ in range(10):
        start = time.monotonic_ns()
        with LOCK:
            WAITS_NS.append(time.monotonic_ns() - start)
            time.sleep(0.01)


def take_work():
    start = time.monotonic_ns()
    WORK.get()
    WAITS_NS.append(time.monotonic_ns() - start)


def compute():
    start, start_cpu = time.monotonic_ns(), time.thread_time_ns()
    while time.thread_time_ns() - start_cpu < 10**8:
        sum(range(1000))
    WAITS_NS.append(time.monotonic_ns() - start - (time.thread_time_ns() - start_cpu))


BODY = {"lock": share_a_lock, "queue": take_work, "gil": compute}[sys.argv[1]]
THREADS = [threading.Thread(target=BODY) for _ in range(3)]
for thread in THREADS:
    thread.start()
for _ in THREADS if BODY is take_work else ():
    time.sleep(0.1)
    WORK.put(None)
for thread in THREADS:
    thread.join()
print(sum(WAITS_NS))
