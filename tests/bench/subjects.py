"""What the benchmarks run, and under which profilers."""

from __future__ import annotations

import ctypes.util
import os
from pathlib import Path

from methods import Command, output_of, run

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "workloads"
BUILD = Path(os.environ.get("HEAPLOCK_BUILD", HERE.parents[1] / "build")).resolve()
HEAPLOCK = BUILD / "analyzer" / "heaplock"
JEMALLOC = ctypes.util.find_library("jemalloc")
THREAD_STEPS = 16_384_000

BLOCKING_CALLS = {"semaphore": 20e6, "spin": 20e6, "wake": 2e6, "handoff": 1e5}
LATENCIES = ["many stacks", "many blocks", "holes", "queued threads"]

WORKLOADS = {
    "churn1": "./churn 1 4000000",
    "churn2": "./churn 2 2000000",
    "python": f"/usr/bin/python3 {SOURCES}/objects.py",
    "deep python": f"/usr/bin/python3 {SOURCES}/layers.py",
    "sqlite": f"sqlite3 -init {SOURCES}/orders.sql :memory: .quit",
    "compile": "{cc1plus} -quiet -fpreprocessed -O0 c.ii -o /dev/null",
    "private lock": "./locks 1 20000000 private",
    "shared lock": "./locks 2 2000000 shared",
    "sysbench": "sysbench threads --threads=8 --thread-locks=2 --thread-yields=100 "
                "--events=4000 --time=0 run",
    "db_bench": "db_bench --db=db --benchmarks=fillrandom,readrandom --num=50000 --threads=4 "
                "--cache_numshardbits=0 --write_buffer_size=262144 --compression_type=none "
                "--seed=1",
    "true": "/bin/true",
    "script": "/bin/sh script.sh",
    "crowd": "./crowd 1000",
    "big heap": "./big_heap",
    "gaps": "./gaps",
    "maps": "./maps",
    "1 million blocks": "./tree 1000000",
    "10 million blocks": "./tree 10000000",
} | {f"{n} threads": f"./churn {n} {THREAD_STEPS // n}" for n in (1, 4, 16, 64)}
WORKLOADS |= {kind: f"./blocking {kind}" for kind in BLOCKING_CALLS}
WORKLOADS |= {kind: f"./latency {kind.split()[-1]}" for kind in LATENCIES}

PREFIXES: dict[str, Command] = {
    "bare": [],
    "heaplock": [HEAPLOCK, "record", "-o", "out/run.hl", "--"],
    "sampled": [HEAPLOCK, "record", "--sample", "512KiB", "-o", "out/run.hl", "--"],
    "exact holds": [HEAPLOCK, "record", "--exact-holds", "-o", "out/run.hl", "--"],
    "native": [HEAPLOCK, "record", "--native", "-o", "out/run.hl", "--"],
    "cpu": [HEAPLOCK, "record", "--cpu", "-o", "out/run.hl", "--"],
    "leak check": [HEAPLOCK, "record", "--leak-check", "-o", "out/run.hl", "--"],
    "heaptrack": ["heaptrack", "--raw", "-o", "out/peer"],
    "jemalloc": ["env", f"LD_PRELOAD={JEMALLOC}"],
    "jemalloc prof": ["env", f"LD_PRELOAD={JEMALLOC}",
                      "MALLOC_CONF=prof:true,prof_final:true,prof_prefix:out/je"],
}


def prepare() -> None:
    os.environ["PYTHONMALLOC"] = "malloc"
    for source in (*SOURCES.glob("*.c"), HERE.parent / "programs/answers/crowd.c"):
        run("cc", "-O2", "-g", "-pthread", source, "-o", source.stem)
    run("g++", "-E", SOURCES / "compile.cpp", "-o", "c.ii")
    WORKLOADS["compile"] = WORKLOADS["compile"].format(
        cc1plus=output_of("g++", "-print-prog-name=cc1plus"))
    Path("script.sh").write_text("/bin/true\n" * 1000)


def commands(workload: str, ways: list[str]) -> list[Command]:
    return [[*PREFIXES[way], *WORKLOADS[workload].split()] for way in ways]


def cpus_for(workload: str) -> int:
    words = WORKLOADS[workload].split()
    return int(words[1]) if words[0] == "./churn" else 1
