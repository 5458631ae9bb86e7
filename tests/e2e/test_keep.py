"""--keep and fold on running programs. tests/unit/test_fold.c compares every figure."""

import fcntl
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness import (HEAPLOCK, ROOT, ask, figures, heaplock, heaplock_json, limitations, preloaded,
                     record_to, report, run, skip_unless_it_runs, started, wait_until)
from test_attach import attached, needs_any_process

KEEP = ["--keep", "1s", "--interval", "1ms"]
CHORES = 32 << 12


class Server:
    """Drives features/many_stacks.c, and knows what its capture must say."""

    def __init__(self, process, capture):
        self.process, self.capture, self.rounds = process, capture, 0

    def serve(self):
        for _ in range(10):
            ask(self.process)
            self.rounds += 1

    def check(self, capture=None):
        found = report(capture or self.capture)
        assert found["complete"], found["limitations"]
        assert figures(found["by"]["leaf"], "allocs", "leaked_bytes", "peak_bytes") == (
            1024 * self.rounds, 100 * self.rounds, 0)
        assert found["by"]["spike"]["peak_bytes"] == 8 << 20
        assert found["by"]["sleeper"]["peak_bytes"] == 777
        assert found["by"]["chore"]["allocs"] == CHORES

    def freed_bytes(self):
        """The length of the hole after the trace's first block."""
        with open(next(self.capture.glob("[0-9]*.hlt")), "rb") as trace, suppress(OSError):
            return os.lseek(trace.fileno(), 4096, os.SEEK_DATA) - 4096
        return 0

    def serve_until_folded(self):
        """Also reads the capture all the while."""
        self.serve()
        earlier = self.freed_bytes()
        wait_until(lambda: self.serve() or self.check() or self.freed_bytes() > earlier)
        self.check()


@pytest.fixture
def capture(tmp_path):
    (tmp_path / "probe").touch()
    skip_unless_it_runs("fallocate", "--punch-hole", "--length", 4096, tmp_path / "probe")
    return tmp_path / "run.hl"


@pytest.fixture(scope="module")
def target(program):
    return program("features/many_stacks.c")


def test_record_folds_as_it_goes_and_may_be_killed(target, capture, tmp_path):
    with started(HEAPLOCK, "record", *KEEP, "-o", capture, target) as recorder:
        server = Server(recorder, capture)
        server.serve_until_folded()
        heaplock("ctl", "mark", capture, "--name", "late")
        server.serve()
        assert report(capture, "--phase", "late")["by"]["leaf"]["allocs"] == 10240
        assert heaplock_json("ctl", "status", capture)["processes"][0]["phase"] == "late"
        recorder.send_signal(signal.SIGKILL)
        server.serve_until_folded()
        heaplock("pack", capture, "-o", tmp_path / "run.hlp")
        server.check(tmp_path / "run.hlp")
    assert heaplock_json("timeline", capture)["merged_until_ns"] > 0
    assert "is packed" in heaplock("fold", "--keep", "1s", tmp_path / "run.hlp", status=2).stderr


def test_a_program_that_is_killed_is_sealed_with_nothing_counted_twice(target, capture):
    with started(HEAPLOCK, "record", *KEEP, "-o", capture, target) as recorder:
        server = Server(recorder, capture)
        server.serve_until_folded()
        server.serve_until_folded()
        os.kill(report(capture)["processes"][0]["pid"], signal.SIGKILL)
        recorder.wait()
    assert not list(capture.glob("*.live"))
    assert report(capture)["by"]["chore"]["allocs"] == CHORES

    digest = next(capture.glob("[0-9]*.digest"))
    digest.unlink()
    assert f"{digest.name}, which holds its start, is missing" in limitations(capture)


@needs_any_process
def test_attach(target, capture):
    with started(target) as process:
        wait_until(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "S")
        server = Server(process, capture)
        with attached(process.pid, capture, *KEEP):
            server.serve_until_folded()
    server.check()
    record_to(capture, "true", options=["--force"])


def test_without_record_it_names_the_command_which_waits_for_readers(target, capture):
    with started(*preloaded(capture), "HEAPLOCK_KEEP=1s", "HEAPLOCK_INTERVAL=1ms", target,
                 stderr=subprocess.PIPE) as process:
        command = process.stderr.readline().partition("run beside this: heaplock ")[2].split()
        assert command == ["fold", "--follow", "--keep", "1s", str(capture)]
        server = Server(process, capture)
        reader = os.open(capture, os.O_RDONLY)
        fcntl.flock(reader, fcntl.LOCK_SH)
        with started(HEAPLOCK, *command) as folder:
            wait_until(lambda: server.serve() or (capture / ".heaplock-fold-digest").exists())
            assert not list(capture.glob("*.digest"))
            os.close(reader)
            server.serve_until_folded()
            process.stdin.close()
            assert folder.wait() == 0
    server.check()

    # What HEAPLOCK_FORCE replaces must not come back from a digest.
    run(*preloaded(capture), "HEAPLOCK_FORCE=1", "true")
    assert not list(capture.glob("*.digest"))


def test_a_daemon_is_left_with_a_process_that_folds(capture):
    with started(HEAPLOCK, "record", "--keep", "1h", "-o", capture, "sh", "-c",
                 "exec 3<&0; cat <&3 >/dev/null 2>&1 &", stderr=subprocess.PIPE) as recorder:
        assert "goes on folding" in recorder.stderr.read()


def test_a_file_system_without_holes_is_named(tmp_path):
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t ramfs none "$0" && exec "$@"', tmp_path]
    skip_unless_it_runs(*mount, "true")
    with started(*mount, HEAPLOCK, "record", "--keep", "1s", "-o", tmp_path / "run.hl", "cat",
                 stderr=subprocess.PIPE) as recorder:
        assert "goes on growing; record on ext4" in recorder.stderr.readline()


def test_refusals(capture):
    assert "at least 1s" in record_to(capture, "true", options=["--keep", "0s"], status=2).stderr
    assert "needs --keep" in heaplock("fold", capture, status=2).stderr
    shutil.copytree(ROOT / "tests/golden/v1-store.hl", capture)
    before = report(capture)
    heaplock("fold", "--keep", "1s", capture, status=None)
    assert report(capture) == before
