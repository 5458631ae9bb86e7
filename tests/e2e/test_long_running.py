"""ctl, timeline, evaluate and runs."""

import csv
import io
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (HEAPLOCK, PRELOAD, ask, by_name, heaplock, heaplock_json, preloaded,
                     record_to, report, run, started, wait_until)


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


def is_recording(capture):
    return heaplock_json("ctl", "status", capture)["processes"][0]["recording"]


@pytest.mark.parametrize("variables, recorded", [
    (["HEAPLOCK_DELAY=200ms", "HEAPLOCK_DURATION=1h30m"], True),
    (["HEAPLOCK_DELAY=1h 30min"], False),
    (["HEAPLOCK_DURATION=200_000 µs"], False)])
@pytest.mark.parametrize("bare", [False, True], ids=["record", "preload"])
def test_delay_and_duration(program, tmp_path, variables, recorded, bare):
    capture = tmp_path / "run.hl"
    start = preloaded(capture) if bare else [HEAPLOCK, "record", "-o", capture]
    with started("env", *variables, *start, program("features/server.c")) as server:
        wait_until(lambda: ask(server, "churn 1") or is_recording(capture) == recorded)
        ask(server, "keep 20")
        assert report(capture)["by"].get("site_keep", {"allocs": 0})["allocs"] == 20 * recorded


def test_commands_hold_for_an_idle_process(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("features/server.c")) as server:
        ask(server, "keep 50")
        for command in (["stop"], ["start"], ["mark", "--name", "idle"],
                        ["mark", "--name", "last"]):
            heaplock("ctl", command[0], capture, *command[1:])
        server.stdin.close()
        assert server.wait() == 0
    found, [process] = report(capture), heaplock_json("timeline", capture)["processes"]
    assert {row["name"]: row["duration_ns"] for row in found["phases"]} == {
        span["name"]: span["end_ns"] - span["start_ns"] for span in process["phases"]}
    assert len(process["pauses"]) == 1 and "paused" in " ".join(found["limitations"])
    idle = report(capture, "--phase", "idle")
    assert idle["totals"]["allocs"] == 0 and idle["by"]["site_keep"]["peak_bytes"] == 50_000


def test_rss_and_cpu_are_the_programs_own(program, tmp_path):
    capture = tmp_path / "run.hl"

    def last_rss():
        return heaplock_json("timeline", capture)["processes"][0]["intervals"][-1]["rss_bytes"] or 0

    with started(HEAPLOCK, "record", "-o", capture, program("answers/resources.c")) as target:
        resident_bytes, cpu_ns = map(int, target.stdout.readline().split())
        heaplock("ctl", "snapshot", capture)
        # The program's figure includes the recorder's own memory, and pages yet to come are few.
        assert 64 * 2**20 < wait_until(last_rss) < resident_bytes + 2**20
        target.stdin.close()
        _, _, usage = os.wait4(target.pid, 0)
    [process] = report(capture)["processes"]
    assert cpu_ns <= process["cpu_ns"] <= (usage.ru_utime + usage.ru_stime) * 1e9
    intervals = heaplock_json("timeline", capture)["processes"][0]["intervals"]
    used_ns = sum((row["cpu_pct"] or 0) / 100 * (row["end_ns"] - row["start_ns"])
                  for row in intervals)
    # It starts from the recorder's first reading, a few milliseconds of CPU in.
    assert used_ns == pytest.approx(process["cpu_ns"], rel=0.1)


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


def last_fragmentation(capture):
    intervals = heaplock_json("timeline", capture)["processes"][0]["intervals"]
    return intervals[-1]["fragmentation_pct"] if intervals else None


@pytest.mark.parametrize("options", [[], ["--sample", "64KiB"]], ids=["exact", "sampled"])
def test_fragmentation_is_resident_and_falls_after_a_trim(program, tmp_path, options):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", *options, "-o", capture,
                 program("answers/fragmented.c")) as target:
        target.stdout.readline()
        wait_until(lambda: (last_fragmentation(capture) or 0) > 94)
        heaplock("ctl", "trim", capture)
        # 2,000 bytes in at most two pages are 24% live.
        wait_until(lambda: 0 < (last_fragmentation(capture) or 0) < 82)


def test_own_mappings_and_untouched_blocks_are_no_fragmentation(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("answers/fragmented.c"),
                 "mmap") as target:
        target.stdout.readline()
        time.sleep(1.5)
        # Each block has a header of 16 bytes.
        assert 0.7 < wait_until(lambda: last_fragmentation(capture)) < 3


def test_blocks_from_a_pause_are_no_fragmentation(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--paused", "-o", capture, program("answers/fragmented.c"),
                 "mmap") as target:
        target.stdout.readline()
        heaplock("ctl", "start", capture)
        time.sleep(1.5)
        assert last_fragmentation(capture) is None
