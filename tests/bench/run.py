#!/usr/bin/env python3
"""Runs each workload bare and under each profiler in turn, and prints medians as Markdown.

CPU time is user plus system of the whole process tree, so it counts all of `heaplock record`.
Run it on an idle machine; on a shared one, the ratio of the best runs is the steadier figure.
Peers that are not installed are left out.
"""

from __future__ import annotations

import argparse
import ctypes.util
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "workloads"
BUILD = Path(os.environ.get("HEAPLOCK_BUILD", HERE.parents[1] / "build")).resolve()
HEAPLOCK = BUILD / "analyzer" / "heaplock"
JEMALLOC = ctypes.util.find_library("jemalloc")
MIB = 1 << 20
THREAD_STEPS = 16_384_000

BLOCKING_CALLS = {"semaphore": 20e6, "spin": 20e6, "wake": 2e6, "handoff": 1e5}

WORKLOADS = {
    "churn1": "./churn 1 4000000",
    "churn2": "./churn 2 2000000",
    "python": f"/usr/bin/python3 {SOURCES}/objects.py",
    "deep python": f"/usr/bin/python3 {SOURCES}/layers.py",
    "sqlite": f"sqlite3 -init {SOURCES}/orders.sql :memory: .quit",
    "compile": "{cc1plus} -quiet -fpreprocessed -O0 c.ii -o /dev/null",
    "private locks": "./locks 2 10000000 private",
    "shared lock": "./locks 2 2000000 shared",
    "sysbench": "sysbench threads --threads=8 --thread-locks=2 --thread-yields=100 "
                "--events=4000 --time=0 run",
    "db_bench": "db_bench --db=db --benchmarks=fillrandom,readrandom --num=50000 --threads=4 "
                "--cache_numshardbits=0 --write_buffer_size=262144 --compression_type=none "
                "--seed=1",
    "true": "/bin/true",
    "script": "/bin/sh script.sh",
    "pauses": "./pauses",
    "crowd": "./crowd 1000",
    "big heap": "./big_heap",
    "gaps": "./gaps",
    "maps": "./maps",
    "1 million blocks": "./tree 1000000",
    "10 million blocks": "./tree 10000000",
} | {f"{n} threads": f"./churn {n} {THREAD_STEPS // n}" for n in (1, 4, 16, 64)}
WORKLOADS |= {kind: f"./blocking {kind}" for kind in BLOCKING_CALLS}
HEAP = ["churn1", "churn2", "python", "sqlite", "compile"]
REAL = ["python", "sqlite", "compile"]

PREFIXES = {
    "bare": [],
    "heaplock": [HEAPLOCK, "record", "-o", "out/run.hl", "--"],
    "sampled": [HEAPLOCK, "record", "--sample", "512KiB", "-o", "out/run.hl", "--"],
    "native": [HEAPLOCK, "record", "--native", "-o", "out/run.hl", "--"],
    "cpu": [HEAPLOCK, "record", "--cpu", "-o", "out/run.hl", "--"],
    "leak check": [HEAPLOCK, "record", "--leak-check", "-o", "out/run.hl", "--"],
    "heaptrack": ["heaptrack", "--raw", "-o", "out/peer"],
    "jemalloc": ["env", f"LD_PRELOAD={JEMALLOC}"],
    "jemalloc prof": ["env", f"LD_PRELOAD={JEMALLOC}",
                      "MALLOC_CONF=prof:true,prof_final:true,prof_prefix:out/je"],
}


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    best_cpu_s: float


Costs = dict[str, Cost]
Row = list[str]


def run(*command: object) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{command} exited {child.returncode}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(cpu_s, time.perf_counter() - start, cpu_s)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], text=True, check=True,
                          capture_output=True).stdout.strip()


def clear_output() -> None:
    for folder in ("out", "db"):
        shutil.rmtree(folder, ignore_errors=True)
    os.mkdir("out")


def prepare() -> None:
    os.environ["PYTHONMALLOC"] = "malloc"
    for source in (*SOURCES.glob("*.c"), HERE.parent / "programs/answers/crowd.c"):
        run("cc", "-O2", "-g", "-pthread", source, "-o", source.stem)
    run("g++", "-E", SOURCES / "compile.cpp", "-o", "c.ii")
    WORKLOADS["compile"] = WORKLOADS["compile"].format(
        cc1plus=output_of("g++", "-print-prog-name=cc1plus"))
    Path("script.sh").write_text("/bin/true\n" * 1000)


def take_turns(commands: dict[str, list[object]], runs: int) -> Costs:
    costs: dict[str, list[Cost]] = {way: [] for way in commands}
    for _ in range(runs):
        for way, command in commands.items():
            clear_output()
            costs[way].append(run(*command))
    return {way: Cost(statistics.median(cost.cpu_s for cost in each),
                      statistics.median(cost.wall_s for cost in each),
                      min(cost.cpu_s for cost in each))
            for way, each in costs.items()}


def in_turn(workload: str, ways: list[str], runs: int) -> Costs:
    return take_turns({way: [*PREFIXES[way], *WORKLOADS[workload].split()] for way in ways}, runs)


def times(amount: float, base: float) -> str:
    return f"{amount / base:.2f}×" if base > 0 else "within noise"


def overhead(names: list[str], runs: int) -> Iterator[Row]:
    peers = ["heaptrack"] if shutil.which("heaptrack") else []
    yield ["CPU, s", "bare", "heaplock"] + ["heaptrack --raw", "less CPU added",
                                            "the same, by best runs"] * len(peers)
    for name in names:
        costs = in_turn(name, ["bare", "heaplock", *peers], runs)
        median = [cost.cpu_s for cost in costs.values()]
        best = [cost.best_cpu_s for cost in costs.values()]
        yield [name, *(f"{seconds:.3f}" for seconds in median),
               *(times(cpu[2] - cpu[0], cpu[1] - cpu[0]) for cpu in (median, best) if peers)]


def python_frames(names: list[str], runs: int) -> Iterator[Row]:
    """MEMRAY_PYTHON names an interpreter that has memray, and then every way uses that one."""
    peer = os.environ.get("MEMRAY_PYTHON")
    ways = ["bare", "native", "heaplock"] + ["memray"] * bool(peer)
    yield ["CPU, s", "bare", "--native", "default", *["memray --native"] * bool(peer),
           "added, against --native", "by best runs"]
    for name in names:
        python, script = WORKLOADS[name].split()
        commands = {way: [*PREFIXES.get(way, []), peer or python, script] for way in ways}
        if peer:
            commands["memray"][1:1] = ["-m", "memray", "run", "--native", "-o", "out/peer"]
        costs = take_turns(commands, runs)
        median = [cost.cpu_s for cost in costs.values()]
        best = [cost.best_cpu_s for cost in costs.values()]
        yield [name, *(f"{seconds:.3f}" for seconds in median),
               *(times(cpu[2] - cpu[0], cpu[1] - cpu[0]) for cpu in (median, best))]


def sampling(names: list[str], runs: int) -> Iterator[Row]:
    pairs = {"--sample 512KiB, against bare": ("sampled", "bare")}
    if JEMALLOC:
        pairs["prof:true, against jemalloc"] = ("jemalloc prof", "jemalloc")
    yield ["CPU", *(title for pair in pairs for title in (pair, "by best runs"))]
    for name in names:
        cost = in_turn(name, [way for pair in pairs.values() for way in pair], runs)
        row = [name]
        for way, base in pairs.values():
            row += [times(cost[way].cpu_s, cost[base].cpu_s),
                    times(cost[way].best_cpu_s, cost[base].best_cpu_s)]
        yield row


def cpu_sampling(names: list[str], runs: int) -> Iterator[Row]:
    """The workload counts the time that is taken from it, which is far steadier than its speed."""
    ways = {"without --cpu": [], "--cpu": ["--cpu"], "at 999 Hz": ["--cpu-rate", "999"],
            "timer": ["--cpu-method", "timer"]}
    yield ["% of one CPU", *ways]
    for name in names:
        lost: dict[str, list[float]] = {way: [] for way in ways}
        own: dict[str, list[float]] = {way: [] for way in ways}
        for way in [*ways] * runs:
            clear_output()
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            lost_s, cpu_s, wall_s = map(float, output_of(
                HEAPLOCK, "record", *ways[way], "-o", "out/run.hl", WORKLOADS[name]).split())
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            lost[way].append(100 * lost_s / wall_s)
            own[way].append(100 * (sum(after[:2]) - sum(before[:2]) - cpu_s) / wall_s)
        for title, shares in (("taken from the program", lost), ("used by record", own)):
            yield [title, *(f"{statistics.median(shares[way]):.2f}" for way in ways)]


def against_perf(names: list[str], runs: int) -> Iterator[Row]:
    """Shares of user time: perf's of the bare workload, by the functions that have a symbol."""
    yield ["% of CPU", "function", "perf", "heaplock"]
    for name in names if shutil.which("perf") else []:
        theirs: Counter[str] = Counter()
        ours: Counter[str] = Counter()
        for _ in range(runs):
            clear_output()
            run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", 999, "-o", "out/perf",
                *WORKLOADS[name].split())
            # glibc's memcpy and memmove are one function, which the two tools name differently.
            samples = output_of("perf", "script", "-i", "out/perf", "-F", "ip,sym")
            theirs.update(line.split(None, 1)[-1].split("(")[0]
                          for line in samples.replace("__memmove_", "__memcpy_").splitlines())
            run(HEAPLOCK, "record", "--cpu-rate", 999, "-o", "out/run.hl", *WORKLOADS[name].split())
            report = json.loads(output_of(HEAPLOCK, "report", "--json", "out/run.hl"))
            for row in report["functions"]:
                ours[row["name"]] += row["self"]["cpu_ns"] * (row["name"] != "[kernel]")
        for function, count in [row for row in theirs.most_common(6) if row[0] != "[unknown]"][:5]:
            yield [name, function, f"{100 * count / theirs.total():.1f}",
                   f"{100 * ours[function] / ours.total():.1f}"]


def locks(names: list[str], runs: int) -> Iterator[Row]:
    yield ["Against bare", "bare wall, s", "CPU", "wall time", "wall time, sampled"]
    for name in names:
        cost = in_turn(name, ["bare", "heaplock", "sampled"], runs)
        yield [name, f"{cost['bare'].wall_s:.3f}",
               times(cost["heaplock"].cpu_s, cost["bare"].cpu_s),
               *(times(cost[way].wall_s, cost["bare"].wall_s) for way in ("heaplock", "sampled"))]


def added(unit: str, counts: dict[str, float]) -> Callable[[list[str], int], Iterator[Row]]:
    def table(names: list[str], runs: int) -> Iterator[Row]:
        yield ["", f"CPU added, {unit}"]
        for name in names:
            cost = in_turn(name, ["bare", "heaplock"], runs)
            yield [name, f"{(cost['heaplock'].cpu_s - cost['bare'].cpu_s) / counts[name]:.1f}"]
    return table


def delays(names: list[str], runs: int) -> Iterator[Row]:
    """For workloads that time themselves, and print nanoseconds."""
    def milliseconds(way: str, name: str) -> float:
        clear_output()
        return int(output_of(*PREFIXES[way], *WORKLOADS[name].split())) / 1e6

    yield ["ms", "bare", "heaplock", "its best run", "its worst"]
    for name in names:
        bare, recorded = ([milliseconds(way, name) for _ in range(runs)]
                          for way in ("bare", "heaplock"))
        yield [name, *(f"{ms:.2f}" for ms in (statistics.median(bare), statistics.median(recorded),
                                              min(recorded), max(recorded)))]


def leak_checks(names: list[str], runs: int) -> Iterator[Row]:
    yield ["Wall time, s", "recorded", "with --leak-check", "the search"]
    for name in names:
        plain, checked = (cost.wall_s for cost in
                          in_turn(name, ["heaplock", "leak check"], runs).values())
        yield [name, *(f"{seconds:.2f}" for seconds in (plain, checked, checked - plain))]


def peak_rss_mib(way: str, workload: str) -> float:
    """Of the target alone: GNU time stands between `record` and it."""
    clear_output()
    run(*PREFIXES[way], "/usr/bin/time", "-o", "rss", "-f", "%M", *WORKLOADS[workload].split())
    return int(Path("rss").read_text()) / 1024


def footprint(names: list[str], runs: int) -> Iterator[Row]:
    def seconds(*command: object) -> float:
        return statistics.median(run(*command).cpu_s for _ in range(min(runs, 3)))

    yield ["", "peak heap, MiB", "memory added, MiB", "capture, KiB", "heaptrack's, KiB",
           "report, s", "heaptrack_print, s"]
    for name in names:
        added_mib = -peak_rss_mib("bare", name) + peak_rss_mib("heaplock", name)
        peak = re.search(r'"totals": \{.*?"peak_bytes": (\d+)',
                         output_of(HEAPLOCK, "report", "--json", "--top", "1", "out/run.hl"), re.S)
        in_turn(name, ["heaplock"], 1)
        own_bytes = sum(file.stat().st_size for file in Path("out/run.hl").iterdir())
        peer = ["—", "—"]
        if shutil.which("heaptrack"):
            run("heaptrack", "-o", "out/peer", *WORKLOADS[name].split())
            [file] = Path("out").glob("peer.*")
            peer = [f"{file.stat().st_size / 1024:.0f}", f"{seconds('heaptrack_print', file):.2f}"]
        yield [name, f"{int(peak[1] if peak else 0) / MIB:.0f}", f"{added_mib:.0f}",
               f"{own_bytes / 1024:.0f}", peer[0],
               f"{seconds(HEAPLOCK, 'report', 'out/run.hl'):.3f}", peer[1]]


def long_captures(names: list[str], runs: int) -> Iterator[Row]:
    run("ninja", "-C", BUILD, "tests/bench/simulate")
    yield ["Simulated run", "capture, MiB", "report, s", "memory, MiB", "evaluate, s",
           "memory, MiB"]
    for name in names:
        clear_output()
        run(BUILD / "tests/bench/simulate", name.split()[0], "out/run.hl")
        row = [name, f"{sum(f.stat().st_size for f in Path('out/run.hl').iterdir()) / MIB:.0f}"]
        for command in ("report", "evaluate"):
            costs = [run("/usr/bin/time", "-o", "rss", "-f", "%M", HEAPLOCK, command, "out/run.hl")
                     for _ in range(min(runs, 3))]
            row += [f"{statistics.median(cost.cpu_s for cost in costs):.2f}",
                    f"{int(Path('rss').read_text()) / 1024:.0f}"]
        yield row


THREADS = [name for name in WORKLOADS if name.endswith("threads")]
TABLES = {
    "overhead": (overhead, HEAP),
    "python": (python_frames, ["python", "deep python"]),
    "sampling": (sampling, HEAP),
    "cpu": (cpu_sampling, ["gaps"]),
    "perf": (against_perf, ["sqlite", "compile"]),
    "locks": (locks, ["private locks", "shared lock", "sysbench", "db_bench"]),
    "blocking": (added("ns a turn", {kind: calls / 1e9 for kind, calls in BLOCKING_CALLS.items()}),
                 list(BLOCKING_CALLS)),
    "threads": (added("ns for a malloc and free", dict.fromkeys(THREADS, THREAD_STEPS / 1e9)),
                THREADS),
    "processes": (added("ms a process", {"true": 1e-3, "script": 1.0}), ["true", "script"]),
    "delays": (delays, ["pauses", "crowd", "big heap"]),
    "maps": (added("ns for an mmap and munmap", {"maps": 2e5 / 1e9}), ["maps"]),
    "leaks": (leak_checks, ["1 million blocks", "10 million blocks"]),
    "footprint": (footprint, REAL),
    "long": (long_captures, ["48 minutes", "480 minutes"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"from: {', '.join(TABLES)} (default: all)")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--only", action="append", help="a workload; may be repeated")
    arguments = parser.parse_args()
    if set(arguments.tables) - set(TABLES):
        parser.error(f"the tables are {', '.join(TABLES)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        for table, names in (TABLES[name] for name in arguments.tables or TABLES):
            chosen = [name for name in names if name in (arguments.only or names)
                      and (name not in WORKLOADS or shutil.which(WORKLOADS[name].split()[0]))]
            for index, row in enumerate(table(chosen, arguments.runs)):
                print("| " + " | ".join(row) + " |", flush=True)
                if index == 0:
                    print("| --- |" + " ---: |" * (len(row) - 1))
            print()


if __name__ == "__main__":
    main()
