"""File systems, namespaces and control groups. Each test mounts only in a namespace of its own."""

import json
import os
import signal
import time
from contextlib import contextmanager

import pytest

from harness import (HEAPLOCK, PRELOAD, ask, heaplock_json, limitations, preloaded, record_to,
                     report, run, skip_unless_it_runs, started, wait_until)

MOUNTS = {
    "overlay": "mount -t overlay none root -o lowerdir=lower,upperdir=upper,workdir=work",
    "tmpfs": "mount -t tmpfs none root",
    "fuse": "bindfs upper root",
    "unmappable": "bindfs -o direct_io upper root",
}
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]
OWN_CLOCKS = ["unshare", "--time", "--fork", "--monotonic", 900_000, "--boottime", 500_000]
MIB = 1 << 20


class Container:
    """Runs commands in a mount namespace, where `root` is on another file system."""

    def __init__(self, holder, root):
        self.enter = ["nsenter", "--mount", "--target", holder.pid]
        self.root, self.capture = root, root / "run.hl"

    def heaplock(self, *words, within=(), **options):
        return run(*self.enter, *within, HEAPLOCK, *words, **options)

    def report(self, within=()):
        return json.loads(self.heaplock("report", "--json", self.capture, within=within).stdout)

    def endings(self, within=()):
        return [process["ended"] for process in self.report(within)["processes"]]

    def survives_clearing(self, within=()):
        self.heaplock("runs", "clear", self.root, "--yes", within=within)
        return "run.hl" in run(*self.enter, "ls", self.root).stdout


@contextmanager
def container(folder, file_system):
    skip_unless_it_runs("unshare", "--mount", "true")
    for name in ("lower", "upper", "work", "root"):
        (folder / name).mkdir()
    # In a PID namespace too, so that a file system's server ends with it.
    script = f"{MOUNTS[file_system]} && echo mounted && cat"
    with started("unshare", "--mount", "--pid", "--fork", "sh", "-c", script, cwd=folder) as holder:
        if holder.stdout.readline() != "mounted\n":
            pytest.skip(f"cannot mount {file_system} here")
        yield Container(holder, folder / "root")


def allocs_of(document, name):
    return sum(row["allocs"] for row in document["functions"] if row["name"] == name)


@pytest.fixture(scope="module")
def lingering(program):
    return program("safety/lingering.c")


@pytest.mark.parametrize("file_system, how", [
    ("overlay", "main"), ("overlay", "pthread_exit"), ("overlay", "raw_exit"), ("tmpfs", "main"),
    ("fuse", "main")])
def test_record_seals_no_live_trace(lingering, tmp_path, file_system, how):
    with container(tmp_path, file_system) as box:
        with started(*box.enter, HEAPLOCK, "record", "-o", box.capture, lingering, how) as target:
            for _ in range(50):
                ask(target)
                time.sleep(0.01)
            target.stdin.close()
            assert target.wait() == 0
        found = box.report()
        assert found["complete"] and allocs_of(found, "site_line") == 50
        assert ".live" not in run(*box.enter, "ls", box.capture).stdout


@pytest.mark.parametrize("file_system, how, target_in, reader_in", [
    ("overlay", "main", [], []),
    ("overlay", "raw_fork", [], []),
    ("overlay", "raw_exit", [], []),
    ("overlay", "main", OWN_PIDS, []),
    ("overlay", "main", OWN_PIDS, OWN_PIDS),
    ("overlay", "pthread_exit", OWN_PIDS, OWN_PIDS),
    ("overlay", "raw_fork", [], OWN_PIDS),
    ("overlay", "main", OWN_CLOCKS, []),
    ("overlay", "main", [], OWN_CLOCKS),
    ("tmpfs", "main", OWN_PIDS, OWN_PIDS),
    ("fuse", "main", OWN_PIDS, OWN_PIDS)],
    ids=lambda value: value if isinstance(value, str) else "".join(value[1:2]) or "here")
def test_live_capture_is_kept_until_its_process_dies(lingering, tmp_path, file_system, how,
                                                     target_in, reader_in):
    skip_unless_it_runs(*target_in, *reader_in, "true")
    with container(tmp_path, file_system) as box:
        with started(*box.enter, *target_in, *preloaded(box.capture), lingering, how) as target:
            ask(target)
            assert box.endings(reader_in)[-1] == "running"
            assert box.survives_clearing(reader_in)
            refusal = box.heaplock("record", "--force", "-o", box.capture, "true", status=2,
                                   within=reader_in)
            assert "still being recorded" in refusal.stderr
            run(*box.enter, *reader_in, *preloaded(box.capture), "HEAPLOCK_FORCE=1", "true")
            box.heaplock("ctl", "mark", box.capture, "--name", "later", within=reader_in)
            ask(target)
            found = box.report(reader_in)
            assert allocs_of(found, "site_line") == 2 and found["duration_ns"] < 600e9
            assert [phase["allocs"] for phase in found["phases"]] == [1]
            os.killpg(target.pid, signal.SIGKILL)
        wait_until(lambda: "running" not in box.endings(reader_in))
        assert "killed" in box.endings(reader_in)
        assert not box.survives_clearing(reader_in)


def test_process_on_another_machine_is_left_alone(lingering, tmp_path):
    (tmp_path / "boot_id").write_text("01234567-89ab-4def-8123-456789abcdef\n")
    elsewhere = ["unshare", "--mount", "sh", "-ec",
                 f'mount --bind {tmp_path}/boot_id /proc/sys/kernel/random/boot_id; exec "$@"', "-"]
    with container(tmp_path, "fuse") as box:
        # Seen from the file server's side, where the lock does not show.
        served = ["runs", "clear", tmp_path / "upper", "--yes"]
        with started(*box.enter, *elsewhere, *preloaded(box.capture), lingering, "main") as target:
            ask(target)
            run(HEAPLOCK, *served)
            assert box.survives_clearing()
            target.stdin.close()
            target.wait()
        assert not box.survives_clearing()


def test_without_any_locks(program, lingering, tmp_path):
    no_locks = [program("safety/without.c"), "flock", 37]  # ENOLCK
    capture = tmp_path / "run.hl"
    with started(*no_locks, HEAPLOCK, "record", "-o", capture, lingering, "main") as target:
        ask(target)
        time.sleep(0.3)
        run(*no_locks, HEAPLOCK, "runs", "clear", tmp_path, "--yes")
        ask(target)
        assert report(capture)["by"]["site_line"]["allocs"] == 2


def test_copy_of_a_live_capture_can_be_deleted(lingering, tmp_path):
    with started(*preloaded(tmp_path / "run.hl"), lingering, "main") as target:
        ask(target)
        run("cp", "-r", tmp_path / "run.hl", tmp_path / "copy.hl")
        run(HEAPLOCK, "runs", "clear", tmp_path, "--yes")
        assert [path.name for path in tmp_path.iterdir()] == ["run.hl"]


@pytest.mark.parametrize("bare", [False, True], ids=["record", "preload"])
def test_file_system_that_cannot_map_is_refused(tmp_path, bare):
    with container(tmp_path, "unmappable") as box:
        start = preloaded(box.capture) if bare else [HEAPLOCK, "record", "-o", box.capture]
        result = run(*box.enter, *start, "sh", "-c", "/bin/echo hi; exit 3", status=3)
        assert result.stdout == "hi\n" and "cannot map" in result.stderr


@pytest.mark.parametrize("around_record, around_target, how", [
    ([], ["unshare", "--pid", "--fork"], "main"),
    (["unshare", "--pid", "--fork"], [], "main"),
    ([], OWN_CLOCKS, "main"),
    ([], [], "pthread_exit")], ids=["inner_pids", "outer_proc", "clocks", "first_thread_gone"])
def test_samples_are_the_processes_own(lingering, tmp_path, around_record, around_target, how):
    skip_unless_it_runs(*around_record, *around_target, "true")
    capture = tmp_path / "run.hl"

    def highest_rss():
        processes = heaplock_json("timeline", capture, "--pid", "lingering")["processes"]
        return max((row["rss_bytes"] or 0 for each in processes for row in each["intervals"]),
                   default=0)

    with started(*around_record, HEAPLOCK, "record", "-o", capture, *around_target, lingering, how,
                 200) as target:
        ask(target)
        assert wait_until(lambda: highest_rss() > 190 * MIB) and highest_rss() < 210 * MIB
        target.stdin.close()
        assert target.wait() == 0
    found = report(capture)
    assert found["complete"] and found["duration_ns"] < 600e9


@pytest.mark.parametrize("membership, files, cpus", [
    ("0::/", {"cpu.max": "50000 100000"}, 0.5),
    ("0::/a/b/c", {"a/cpu.max": "75000 100000", "a/b/cpu.max": "5000 20000",
                   "a/b/c/cpu.max": "max 100000"}, 0.25),
    ("3:cpuset:/x\n2:cpu,cpuacct:/job\n0::/", {
        "cpu/cpu.cfs_quota_us": "-1", "cpu/job/cpu.cfs_quota_us": "30000",
        "cpu/job/cpu.cfs_period_us": "50000"}, 0.6),
    ("2:cpu:/docker/f00/inner", {"cpu/inner/cpu.cfs_quota_us": "10000",
                                 "cpu/inner/cpu.cfs_period_us": "100000"}, 0.1),
    ("0::/a", {"a/cpu.max": "max 100000"}, None)],
    ids=["root", "nested", "version_1", "container", "none"])
def test_cpu_quota(tmp_path, membership, files, cpus):
    skip_unless_it_runs("unshare", "--mount", "mount", "--bind", tmp_path, "/sys/fs/cgroup")
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    run("unshare", "--mount", "sh", "-ec", 'mount --bind . /sys/fs/cgroup; '
        'mount --bind membership /proc/$$/cgroup; exec "$@"', "-", *preloaded("run.hl"), "sleep",
        "0.01", cwd=tmp_path)
    [process] = heaplock_json("timeline", tmp_path / "run.hl")["processes"]
    assert process["cpus"] == (cpus or len(os.sched_getaffinity(0)))


def test_exec_into_a_chroot_is_quiet_and_named(program, tmp_path):
    skip_unless_it_runs("chroot", "/", "true")
    jail = tmp_path / "jail"
    jail.mkdir()
    target = program("safety/grab.c", "-DMAIN")
    needed = [word for word in run("ldd", target).stdout.split() if word.startswith("/")]
    run("cp", "--parents", target, *needed, jail)
    result = record_to(tmp_path / "absent.hl", "chroot", jail, target)
    assert result.stdout == "\n" and "ld.so" not in result.stderr
    assert "chroot" in limitations(tmp_path / "absent.hl")
    assert not report(tmp_path / "absent.hl")["complete"]

    run("cp", "--parents", PRELOAD, jail)
    record_to(tmp_path / "folder.hl", "chroot", jail, target)
    assert "chroot" in limitations(tmp_path / "folder.hl")
