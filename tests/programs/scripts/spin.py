"""Spends 600 ms of CPU in `add`, 200 ms in `Sorter.key` under `sorted`, and sleeps in `nap`."""

import time


def add():
    end = time.thread_time() + 0.6
    while time.thread_time() < end:
        for number in range(100000):
            number + 1


class Sorter:
    def key(self, _):
        end = time.thread_time() + 0.2
        while time.thread_time() < end:
            for number in range(100000):
                number * 2


def nap():
    time.sleep(0.3)


add()
sorted([1], key=Sorter().key)
nap()
