"""Threads that pass JSON through a queue. For each line of input `serve` keeps 100 buffers."""

import json
import queue
import sys
import threading

work = queue.Queue(8)
kept = []


def produce():
    while True:
        work.put(json.dumps(list(range(300))))


def consume():
    while True:
        assert sum(eval(work.get())) == 44850


def serve():
    kept[:] = [bytearray(10000) for _ in range(100)]


threads = [threading.Thread(target=job, daemon=True) for job in (produce, consume, consume)]
for thread in threads:
    thread.start()
for line in sys.stdin:
    serve()
    print("ok" if all(thread.is_alive() for thread in threads) else "a thread died", flush=True)
