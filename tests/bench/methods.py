"""Ways to time commands on a machine whose speed drifts.

CPU time is user plus system of the whole process tree, so it counts all of `heaplock record`.
"""

from __future__ import annotations

import math
import os
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

Command = list[object]


@dataclass
class Cost:
    cpu_s: float
    wall_s: float


def run(*command: object) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{command} exited {child.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], text=True, check=True,
                          capture_output=True).stdout.strip()


def clear_output() -> None:
    for folder in ("out", "db"):
        shutil.rmtree(folder, ignore_errors=True)
    os.mkdir("out")


def side_by_side(first: Command, second: Command, cpus: int, runs: int) -> list[list[Cost]]:
    """Both share the same CPUs, and so meet the same drift. Only their CPU times mean anything."""
    def pinned(command: Command) -> Cost:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cpus:])
        return run(*command)

    pairs = []
    for _ in range(runs):
        clear_output()
        with ThreadPoolExecutor(2) as pool:
            pairs.append(list(pool.map(pinned, [first, second])))
    return pairs


def in_turn(commands: list[Command], runs: int) -> list[list[Cost]]:
    """Each command's costs, for work that needs the machine to itself."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(runs):
        for command, each in zip(commands, costs):
            clear_output()
            each.append(run(*command))
    return costs


def median_cpu_s(costs: list[Cost]) -> float:
    return statistics.median(cost.cpu_s for cost in costs)


def slowdown(base: list[float], other: list[float]) -> str:
    """The geometric mean of the rounds' ratios, with two standard errors. Where that cannot be told
    from no slowdown, only its upper end."""
    logs = [math.log(after / before) for before, after in zip(base, other)]
    mean, error = statistics.mean(logs), 2 * statistics.stdev(logs) / math.sqrt(len(logs))
    if mean < error:
        return f"at most {math.exp(max(mean, 0) + error):.2f}×"
    return f"{math.exp(mean):.2f}× ±{math.expm1(error):.0%}"
