#!/usr/bin/env python3
"""Prints the tables of docs/performance.md as Markdown. Peers that are not installed are left out.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from methods import clear_output, in_turn, median_cpu_s, output_of, run, side_by_side, slowdown
from subjects import (BLOCKING_CALLS, BUILD, HEAPLOCK, JEMALLOC, LATENCIES, PREFIXES, THREAD_STEPS,
                      WORKLOADS, commands, cpus_for, prepare)

MIB = 1 << 20
HEAP = ["churn1", "churn2", "python", "sqlite", "compile"]
REAL = ["python", "sqlite", "compile"]

Row = list[str]


def against(name: str, base: str, way: str, runs: int) -> float:
    """The CPU time of one way of running a workload, as a multiple of another's."""
    pairs = side_by_side(*commands(name, [base, way]), cpus_for(name), runs)
    return statistics.median(other.cpu_s / first.cpu_s for first, other in pairs)


def overhead(names: list[str], runs: int) -> Iterator[Row]:
    has_peer = bool(shutil.which("heaptrack"))
    yield ["CPU", "bare, s", "heaplock"] + ["heaptrack", "less CPU added"] * has_peer
    for name in names:
        [bare] = in_turn(commands(name, ["bare"]), min(runs, 3))
        own = against(name, "bare", "native", runs)
        row = [name, f"{median_cpu_s(bare):.2f}", f"{own:.2f}×"]
        if has_peer:
            peer = against(name, "bare", "heaptrack", runs)
            row += [f"{peer:.2f}×", f"{(peer - 1) / (own - 1):.1f}×"]
        yield row


def python_frames(names: list[str], runs: int) -> Iterator[Row]:
    """MEMRAY_PYTHON names an interpreter that has memray, and then every way uses that one."""
    peer = os.environ.get("MEMRAY_PYTHON")
    yield ["CPU, against bare", "--native", "default", *["memray"] * bool(peer)]
    for name in names:
        python, script = WORKLOADS[name].split()
        python = peer or python
        ways = [[*PREFIXES[way], python] for way in ("native", "heaplock")]
        if peer:
            ways.append([python, "-m", "memray", "run", "--native", "-o", "out/peer"])
        ratios = (statistics.median(other.cpu_s / bare.cpu_s for bare, other in
                                    side_by_side([python, script], [*way, script], 1, runs))
                  for way in ways)
        yield [name, *(f"{ratio:.2f}×" for ratio in ratios)]


def sampling(names: list[str], runs: int) -> Iterator[Row]:
    pairs = {"--sample 512KiB, against bare": ("bare", "sampled")}
    if JEMALLOC:
        pairs["prof:true, against jemalloc"] = ("jemalloc", "jemalloc prof")
    yield ["CPU", *pairs]
    for name in names:
        yield [name, *(f"{against(name, *pair, runs):.2f}×" for pair in pairs.values())]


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
    yield ["Wall time", "bare, s", "heaplock", "--exact-holds", "--sample 512KiB"]
    for name in names:
        costs = in_turn(commands(name, ["bare", "heaplock", "exact holds", "sampled"]), 3 * runs)
        bare, *others = ([cost.wall_s for cost in each] for each in costs)
        yield [name, f"{statistics.median(bare):.2f}", *(slowdown(bare, way) for way in others)]


def threads(names: list[str], runs: int) -> Iterator[Row]:
    yield ["", "ns added to a malloc and free"]
    for name in names:
        pairs = side_by_side(*commands(name, ["bare", "heaplock"]), cpus_for(name), runs)
        added_s = statistics.median(own.cpu_s - bare.cpu_s for bare, own in pairs)
        yield [name, f"{added_s * 1e9 / THREAD_STEPS:.0f}"]


def added(unit: str, counts: dict[str, float]) -> Callable[[list[str], int], Iterator[Row]]:
    def table(names: list[str], runs: int) -> Iterator[Row]:
        yield ["", f"CPU added, {unit}"]
        for name in names:
            bare, own = map(median_cpu_s, in_turn(commands(name, ["bare", "heaplock"]), runs))
            yield [name, f"{(own - bare) / counts[name]:.1f}" if own > bare else "within noise"]
    return table


def latencies(names: list[str], runs: int) -> Iterator[Row]:
    """Each figure is the median of the runs' own."""
    def microseconds(command: list[object]) -> list[float]:
        clear_output()
        line = output_of(*command).partition("ns: ")[2]
        return [int(ns) / 1000 for ns in line.split()[:3]]

    ways = ["bare", "heaplock"] + ["heaptrack"] * bool(shutil.which("heaptrack"))
    yield ["µs of CPU in one call", "", "p99", "p99.99", "maximum"]
    for name in names:
        for way, command in zip(ways, commands(name, ways)):
            figures = zip(*(microseconds(command) for _ in range(min(runs, 3))))
            yield [name, way, *(f"{statistics.median(each):,.1f}" for each in figures)]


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
        plain, checked = (statistics.median(cost.wall_s for cost in each)
                          for each in in_turn(commands(name, ["heaplock", "leak check"]), runs))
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
           "report, s", "heaptrack_print, s", "report, MiB"]
    for name in names:
        added_mib = -peak_rss_mib("bare", name) + peak_rss_mib("heaplock", name)
        peak = re.search(r'"totals": \{.*?"peak_bytes": (\d+)',
                         output_of(HEAPLOCK, "report", "--json", "--top", "1", "out/run.hl"), re.S)
        in_turn(commands(name, ["heaplock"]), 1)
        own_bytes = sum(file.stat().st_size for file in Path("out/run.hl").iterdir())
        run("/usr/bin/time", "-o", "rss", "-f", "%M", HEAPLOCK, "report", "out/run.hl")
        report_mib = int(Path("rss").read_text()) / 1024
        peer = ["—", "—"]
        if shutil.which("heaptrack"):
            run("heaptrack", "-o", "out/peer", *WORKLOADS[name].split())
            [file] = Path("out").glob("peer.*")
            peer = [f"{file.stat().st_size / 1024:.0f}", f"{seconds('heaptrack_print', file):.2f}"]
        yield [name, f"{int(peak[1] if peak else 0) / MIB:.0f}", f"{added_mib:.0f}",
               f"{own_bytes / 1024:.0f}", peer[0],
               f"{seconds(HEAPLOCK, 'report', 'out/run.hl'):.3f}", peer[1], f"{report_mib:.0f}"]


def long_captures(names: list[str], runs: int) -> Iterator[Row]:
    run("ninja", "-C", BUILD, "tests/bench/simulate")
    yield ["Simulated run", "capture, MiB", "report, s", "memory, MiB", "evaluate, s",
           "memory, MiB", "fold --keep 10m, s", "capture then, MiB"]
    for name in names:
        clear_output()
        run(BUILD / "tests/bench/simulate", name.split()[0], "out/run.hl")
        row = [name, f"{sum(f.stat().st_size for f in Path('out/run.hl').iterdir()) / MIB:.0f}"]
        for command in ("report", "evaluate"):
            costs = [run("/usr/bin/time", "-o", "rss", "-f", "%M", HEAPLOCK, command, "out/run.hl")
                     for _ in range(min(runs, 3))]
            row += [f"{statistics.median(cost.cpu_s for cost in costs):.2f}",
                    f"{int(Path('rss').read_text()) / 1024:.0f}"]
        folding = run(HEAPLOCK, "fold", "--keep", "10m", "out/run.hl")
        used_bytes = sum(file.stat().st_blocks * 512 for file in Path("out/run.hl").iterdir())
        yield [*row, f"{folding.cpu_s:.1f}", f"{used_bytes / MIB:.0f}"]


THREADS = [name for name in WORKLOADS if re.fullmatch(r"\d+ threads", name)]
TABLES = {
    "overhead": (overhead, HEAP),
    "python": (python_frames, ["python", "deep python"]),
    "sampling": (sampling, HEAP),
    "cpu": (cpu_sampling, ["gaps"]),
    "perf": (against_perf, ["sqlite", "compile"]),
    "locks": (locks, ["private lock", "shared lock", "sysbench", "db_bench"]),
    "blocking": (added("ns a turn", {kind: calls / 1e9 for kind, calls in BLOCKING_CALLS.items()}),
                 list(BLOCKING_CALLS)),
    "threads": (threads, THREADS),
    "processes": (added("ms a process", {"true": 1e-3, "script": 1.0}), ["true", "script"]),
    "latency": (latencies, LATENCIES),
    "delays": (delays, ["crowd", "big heap"]),
    "maps": (added("ns for an mmap and munmap", {"maps": 2e5 / 1e9}), ["maps"]),
    "leaks": (leak_checks, ["1 million blocks", "10 million blocks"]),
    "footprint": (footprint, [*REAL, "many stacks"]),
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
