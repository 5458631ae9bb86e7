"""ctl, timeline, evaluate and runs."""

import csv
import io
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (HEAPLOCK, PRELOAD, by_name, heaplock, heaplock_json, record_to, report, run,
                     started, wait_until)


def ask(server, line):
    print(line, file=server.stdin, flush=True)
    assert server.stdout.readline() == "ok\n"


def test_growth(program, record):
    target = program("answers/growth.c")
    with ThreadPoolExecutor() as pool:
        leak, flat = pool.map(lambda mode: record(target, mode), ["leak", "flat"])
    assert heaplock_json("evaluate", flat)["signals"] == []
    signals = {signal["id"]: signal for signal in heaplock_json("evaluate", leak)["signals"]}
    assert signals["heap_growth"]["sites"][0]["name"] == "cache_insert"
    assert signals["heap_growth"]["confidence"] == "high" and "retention" not in signals
    short = heaplock_json("evaluate", leak, "--to", "3s")
    assert not short["signals"] and "too short" in " ".join(short["limitations"])
    rows = list(csv.DictReader(io.StringIO(heaplock("timeline", leak, "--csv").stdout)))
    assert sum(int(row["bytes"] or 0) for row in rows) == report(leak)["totals"]["bytes"]


@pytest.mark.parametrize("bare", [False, True], ids=["record", "preload"])
def test_control(program, tmp_path, bare):
    capture = tmp_path / "run.hl"
    start = (["env", f"LD_PRELOAD={PRELOAD}", f"HEAPLOCK_OUT={capture}", "HEAPLOCK_PAUSED=1"]
             if bare else [HEAPLOCK, "record", "--paused", "-o", capture])
    with started(*start, program("features/server.c")) as server:
        ask(server, "keep 5")
        assert not heaplock_json("ctl", "status", capture)["processes"][0]["recording"]
        heaplock("ctl", "start", capture)
        ask(server, "churn 10")
        heaplock("ctl", "mark", capture, "--name", "load")
        heaplock("ctl", "snapshot", capture, "--name", "before")
        ask(server, "keep 40000")
        heaplock("ctl", "snapshot", capture, "--name", "after")
        heaplock("ctl", "trim", capture)
        ask(server, "churn 1")
        heaplock("ctl", "stop", capture)
        ask(server, "keep 7")
        live = report(capture)
        assert live["complete"] and live["processes"][0]["ended"] == "running"
        assert live["totals"]["allocs"] == 40011
        assert report(capture, "--phase", "load")["totals"]["allocs"] == 40001
        heaplock("runs", "clear", tmp_path, "--yes")
        server.stdin.close()
        assert server.wait() == 0
    points = ["--from", "before", "--to", "after"]
    grown = heaplock_json("timeline", capture, *points)["grown_stacks"][0]
    assert (grown["name"], grown["growth_bytes"]) == ("site_keep", 40_000_000)
    signal = heaplock_json("evaluate", capture, "--two-point", *points)["signals"][0]
    assert (signal["id"], signal["confidence"]) == ("heap_growth", "low")
    assert heaplock_json("timeline", capture)["processes"][0]["trims"][0]["supported"]
    assert "ended" in heaplock("ctl", "start", capture, status=2).stderr


def test_delay_and_duration(program, tmp_path):
    capture = tmp_path / "run.hl"

    def recording():
        return heaplock_json("ctl", "status", capture)["processes"][0]["recording"]

    with started(HEAPLOCK, "record", "--delay", "2s", "--duration", "2s", "-o", capture,
                 program("features/server.c")) as server:
        ask(server, "keep 1")
        wait_until(recording)
        ask(server, "keep 20")
        wait_until(lambda: not recording())
        ask(server, "keep 300")
        assert report(capture)["by"]["site_keep"]["allocs"] == 20


def test_redis_phase_holds_only_its_load(tmp_path):
    capture, socket = tmp_path / "run.hl", tmp_path / "socket"

    def load(command):
        run("redis-benchmark", "-s", socket, "-n", 2000, "-r", 100000, "-t", command, "-q")

    with started(HEAPLOCK, "record", "--paused", "-o", capture, "redis-server", "--port", 0,
                 "--unixsocket", socket, "--save", "", cwd=tmp_path):
        wait_until(socket.exists)
        heaplock("ctl", "start", capture)
        load("set")
        heaplock("ctl", "mark", capture, "--name", "lists")
        load("lpush")
        heaplock("ctl", "stop", capture)
        load("sadd")
        whole, phase = report(capture)["by"], report(capture, "--phase", "lists")["by"]
    assert "setGenericCommand" in whole and "saddCommand" not in whole
    assert phase["pushGenericCommand"]["allocs"] > 0
    assert phase.get("setGenericCommand", {"allocs": 0})["allocs"] == 0


def test_runs(tmp_path):
    for age_days, name in enumerate(["new", "older", "pinned", *"abcde", "stale"]):
        record_to(tmp_path / name, "true")
        then = time.time() - age_days * 86400
        for path in [*(tmp_path / name).iterdir(), tmp_path / name]:
            os.utime(path, (then, then))
    (tmp_path / "other").mkdir()

    def left():
        return {path.name for path in tmp_path.iterdir()}

    heaplock("runs", "pin", tmp_path, "pinned")
    heaplock("runs", "note", tmp_path / "new", "before the fix")
    assert by_name(heaplock_json("runs", "list", tmp_path)["runs"])["new"]["note"] == (
        "before the fix")
    heaplock("runs", "clear", tmp_path)
    assert len(left()) == 10
    heaplock("runs", "prune", tmp_path, "--yes")
    assert "stale" not in left() and "d" in left()
    heaplock("runs", "prune", tmp_path, "--keep", "1", "--yes")
    assert left() == {"new", "pinned", "other"}
    heaplock("runs", "unpin", tmp_path / "pinned")
    heaplock("runs", "clear", tmp_path, "--yes")
    assert left() == {"other"}
