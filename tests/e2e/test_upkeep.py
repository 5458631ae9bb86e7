"""Slow work is done by `record` or in pieces, and nothing is lost by that."""

import os
import signal
import struct
import time

import pytest

from harness import (HEAPLOCK, ask, figures, heaplock_json, preloaded, report, started,
                     wait_until)

SWEEP = 2**15


def trace_end(capture):
    [live] = capture.glob("*.0.live")
    with live.open("rb") as header:
        return struct.unpack("16xQ", header.read(24))[0]


def assert_sweeps(capture, sweeps):
    found = report(capture)
    assert found["complete"]
    assert figures(found["by"]["site_sweep"], "allocs", "bytes", "leaked_bytes") == (
        sweeps * SWEEP, sweeps * SWEEP * 200, 0)


@pytest.mark.unsanitized
def test_without_record_compression_keeps_up(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(*preloaded(capture), program("safety/sweeps.c")) as target:
        ask(target, "0")
        empty = trace_end(capture)
        ask(target, "3")
        assert trace_end(capture) > empty
        assert_sweeps(capture, 3)
        target.kill()
        target.wait()
    assert_sweeps(capture, 3)


@pytest.mark.parametrize("then", [
    pytest.param(signal.SIGCONT, id="resumed"),
    pytest.param(signal.SIGKILL, id="killed", marks=pytest.mark.unsanitized)])
def test_record_compresses_but_is_not_needed(program, tmp_path, then):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("safety/sweeps.c")) as record:
        def grows_from(end):
            wait_until(lambda: ask(record, "0") or trace_end(capture) > end)

        ask(record, "0")
        empty = trace_end(capture)
        ask(record, "1")
        grows_from(empty)  # too little for the process to compress it itself

        record.send_signal(signal.SIGSTOP)
        os.waitpid(record.pid, os.WUNTRACED)
        ask(record, "1")
        stopped = trace_end(capture)
        ask(record, "1")
        assert trace_end(capture) == stopped
        ask(record, "30")  # over 4 MiB
        behind = trace_end(capture)
        assert behind > stopped
        assert_sweeps(capture, 33)

        os.kill(record.pid, then)
        grows_from(behind)
        ask(record, "2")
        record.stdin.close()
        record.stdout.read()
        record.wait()
    assert_sweeps(capture, 35)


@pytest.mark.unsanitized  # it waits for seconds, and the analyzer has little to do
def test_idle_children_stay_in_the_timeline(program, tmp_path):
    capture, children = tmp_path / "run.hl", 130

    def processes():
        return heaplock_json("timeline", capture)["processes"]

    def rss_of(process):
        return [row["rss_bytes"] for row in process["intervals"]]

    with started(HEAPLOCK, "record", "-o", capture, program("safety/sleepers.c"),
                 children) as record:
        wait_until(lambda: len(list(capture.glob("*.live"))) > children)
        time.sleep(3)  # longer than the timeline trusts a sample
        record.stdin.write("x")
        record.stdin.flush()
        wait_until(lambda: any((rss or 0) > 32 << 20
                               for process in processes() for rss in rss_of(process)))
        record.stdin.close()
        assert record.wait() == 0
    assert not list(capture.glob("*.live"))
    if "starved" not in " ".join(report(capture)["limitations"]):
        for process in processes():
            assert None not in rss_of(process)[5:-5]
