"""The target behaves as it does unprofiled, and the capture says what it could not see."""

import ctypes.util
import os
import re
import signal
import stat
import struct

import pytest

from harness import (BUILD, EMULATOR, HEAPLOCK, PRELOAD, ROOT, SYSTEM_ROOT, figures, heaplock,
                     limitations, record_to, report, run, started)

both_ways = pytest.mark.parametrize("bare", [False, True], ids=["record", "preload"])


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_odd_frames(program, record, compiler):
    found = report(record(program("safety/odd_frames.c", compiler=compiler)))["by"]
    for site in ("site_alloca", "site_realigned", "site_huge_frame", "site_coroutine"):
        assert found[site]["allocs"] == 100, site
    assert found["main"]["allocs"] == 300


@both_ways
@pytest.mark.parametrize("step", ["cancel", "sigwait", "foreign_unlock", "shared", "raw_fork",
                                  "dlclose", "longjmp", "daemon"])
def test_threads_and_signals(program, tmp_path, step, bare):
    capture = tmp_path / "run.hl"
    result = record_to(capture, program("safety/threads_and_signals.c"), step, bare=bare)
    assert result.stdout == "done\n"
    site = report(capture)["by"]["site_counted"]
    assert figures(site, "allocs", "leaked_bytes") == (100, 0)
    assert step == "longjmp" or site["locked_allocs"] == 0


@pytest.mark.parametrize("call", range(6))
def test_any_hook_may_be_the_first(program, record, call):
    assert report(record(program("safety/first_call.c"), "x" * call))["complete"]


@pytest.mark.unsanitized  # the allocator is preloaded into `record` too
@pytest.mark.parametrize("allocator", [None, "jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_allocators_and_every_operator_new(program, tmp_path, allocator):
    target = program("safety/new_forms.cpp", "-std=c++17", "-fsized-deallocation")
    env = {"LD_PRELOAD": ctypes.util.find_library(allocator)} if allocator else {}
    # mimalloc, built as C, aborts where the others throw.
    command = [target] if allocator == "mimalloc" else [target, "refuse"]
    expected = run(*command, env=env).stdout
    assert record_to(tmp_path / "run.hl", *command, env=env).stdout == expected
    found = report(tmp_path / "run.hl")["by"]
    assert figures(found["site_forms"], "allocs", "bytes", "leaked_bytes") == (9, 700, 0)
    assert found["site_standard_locks"]["acquisitions"] == 5
    assert allocator == "mimalloc" or found["site_handler"]["allocs"] == 2


def test_cached_unwinder_agrees_with_a_plain_walk(program, tmp_path):
    run("ninja", "-C", BUILD, "tests/libheaplock_cross_check.so")
    env = {"LD_PRELOAD": BUILD / "tests" / "libheaplock_cross_check.so", "PYTHONMALLOC": "malloc"}
    rows, modules = (2000, "sys") if EMULATOR else (40000, "argparse, decimal, json, unittest")
    script = ("create table t as select value, hex(randomblob(9)) h "
              f"from generate_series(1, {rows}); create index i on t(h);"
              "select count(distinct upper(h) || value) from t")
    tools = SYSTEM_ROOT / "usr/bin"
    for least, *command in (
            [2 * rows, tools / "sqlite3", ":memory:", script],
            [2 * rows, tools / "python3", "-S", "-c", f"import {modules}"],
            [50_000, program("hazards/signal_storm.c")],
            [1000, program("hazards/exceptions.cpp")],
            [14_000, program("hazards/same_depth.c", "-fomit-frame-pointer")]):
        result = run(*command, env=env, cwd=tmp_path)
        agreed, skipped = re.search(r"agreed (\d+), skipped (\d+)", result.stderr).groups()
        assert int(agreed) >= least and int(skipped) < 100, command


def test_library_exports_only_hooks_and_its_api():
    def exports(library):
        lines = run("nm", "-D", "--defined-only", library).stdout.splitlines()
        return {line.split()[2].split("@")[0] for line in lines if " A " not in line}

    hooked = {"free_sized", "free_aligned_sized", "pidfd_spawn", "pidfd_spawnp"}  # in newer ones
    hooked |= {"__kmpc_critical", "__kmpc_critical_with_hint", "__kmpc_end_critical"}  # LLVM's
    for name in ("libc.so.6", "libstdc++.so.6", "libgomp.so.1", "libjemalloc.so.2",
                 "libmimalloc.so", "libtcmalloc_minimal.so.4"):
        hooked |= exports(run("c++", f"-print-file-name={name}").stdout.strip())
    assert exports(PRELOAD) - hooked == {"heaplock_api_v1", "heaplock_attach", "heaplock_is_late",
                                         "__asan_default_options"}


@both_ways
def test_descriptors_and_a_cleared_environment_are_untouched(tmp_path, bare):
    command = ["env", "-i", "A=1", "/bin/sh", "-c", "/bin/ls /proc/self/fd; /usr/bin/env"]
    assert record_to(tmp_path / "run.hl", *command, bare=bare).stdout == run(*command).stdout
    commands = [process["command"] for process in report(tmp_path / "run.hl")["processes"]]
    assert "/bin/ls /proc/self/fd" in commands


@both_ways
@pytest.mark.parametrize("delay_us", range(20_000, 320_000, 37_000))
def test_kill_at_any_moment_loses_nothing(program, tmp_path, delay_us, bare):
    record_to(tmp_path / "run.hl", program("safety/killed_at_random.c"), tmp_path / "counts",
              delay_us, bare=bare, status=-9 if bare else 137, env={"HEAPLOCK_INTERVAL": "5ms"})
    finished = sum(struct.unpack("qq", (tmp_path / "counts").read_bytes()))
    found = report(tmp_path / "run.hl")
    # Each thread may have been killed between a malloc and its own counting.
    assert found["complete"]
    assert finished <= found["by"].get("site_branch", {"allocs": 0})["allocs"] <= finished + 2


def test_no_follow(record):
    capture = record("sh", "-c", "/bin/true; /bin/true", options=["--no-follow"])
    found = report(capture)
    assert len(found["processes"]) == 1 and found["complete"]


@both_ways
@pytest.mark.parametrize("limit, arguments", [("-f 100", "17"), ("-f 1", "1"),
                                              ("-v 150000", "4 120")])
def test_resource_limits(program, tmp_path, limit, arguments, bare):
    command = f"ulimit {limit}; exec {program('safety/many_stacks.c')} {arguments}"
    result = record_to(tmp_path / "run.hl", "sh", "-c", command, bare=bare)
    assert result.stdout == "done\n"
    assert result.stderr.count("incomplete") == 1
    assert not report(tmp_path / "run.hl")["complete"]


@both_ways
def test_full_disk(program, tmp_path, bare):
    mount = ["unshare", "-rm", "sh", "-c"]
    if run(*mount, f"mount -t tmpfs none {tmp_path}", status=None).returncode:
        pytest.skip("cannot mount a small file system here")
    disk = tmp_path / "disk"
    disk.mkdir()
    start = (f"env LD_PRELOAD={PRELOAD} HEAPLOCK_OUT={disk}/run.hl" if bare
             else f"{HEAPLOCK} record -o {disk}/run.hl")
    result = run(*mount, f"mount -t tmpfs -o size=300k none {disk} && {start} "
                 f"{program('safety/many_stacks.c')} 17 && cp -r {disk}/run.hl {tmp_path}")
    assert result.stdout == "done\n" and result.stderr.count("incomplete") == 1
    assert not report(tmp_path / "run.hl")["complete"]


@both_ways
def test_unwritable_folder(bare):
    result = record_to("/proc/none/run.hl", "sh", "-c", "/bin/echo hi; exit 3", bare=bare, status=3)
    assert result.stdout == "hi\n"
    assert result.stderr.count("\n") == 1 and "/proc/none/run.hl" in result.stderr


def test_max_size(program, record):
    capture = record(program("safety/many_stacks.c"), "19", options=["--max-size", "100KiB"])
    assert "size" in limitations(capture) and not report(capture)["complete"]


@both_ways
def test_capture_is_private_and_follows_no_symlink(tmp_path, bare):
    record_to(tmp_path / "run.hl", "true", bare=bare)
    for path in [tmp_path / "run.hl", *(tmp_path / "run.hl").iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    (tmp_path / "victim").mkdir()
    (tmp_path / "planted.hl").symlink_to("victim")
    record_to(tmp_path / "planted.hl", "true", bare=bare, status=0 if bare else 2,
              options=[] if bare else ["--force"])
    assert not list((tmp_path / "victim").iterdir())


def test_record_replaces_only_a_capture_and_only_by_force(tmp_path):
    capture = tmp_path / "run.hl"
    record_to(capture, "true")
    assert "--force" in record_to(capture, "true", status=2).stderr
    record_to(capture, "true", options=["--force"])
    assert len(report(capture)["processes"]) == 1
    (tmp_path / "thesis").write_text("precious")
    for other in (tmp_path / "thesis", tmp_path):
        record_to(other, "true", options=["--force"], status=2)
    assert (tmp_path / "thesis").read_text() == "precious"


def test_exit_statuses(tmp_path):
    (tmp_path / "text").write_text("")
    for command, status in [(["sh", "-c", "exit 42"], 42), (["sh", "-c", "kill $$"], 143),
                            (["no-such-program"], 127), ([tmp_path / "text"], 126)]:
        heaplock("record", "--", *command, cwd=tmp_path, status=status)
    assert len(list(tmp_path.glob("heaplock.sh.*.hl"))) == len(list(tmp_path.glob("*.hl"))) == 2


def test_signals_are_passed_on(tmp_path):
    script = "trap 'exit 9' USR1; echo ready; while :; do sleep 0.05; done"
    with started(HEAPLOCK, "record", "-o", tmp_path / "run.hl", "sh", "-c", script) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGUSR1)
        assert child.wait() == 9


def test_program_outlives_a_killed_record(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("features/server.c")) as child:
        for _ in range(2):
            print("churn 500", file=child.stdin, flush=True)
            assert child.stdout.readline() == "ok\n"
            os.kill(child.pid, signal.SIGKILL)
        assert report(capture)["by"]["site_churn"]["allocs"] == 1000


def test_static_program(program, record):
    static = program("answers/store.c", "-static")
    found = report(record(static))
    assert not found["complete"] and found["totals"]["allocs"] is None
    assert "statically" in found["limitations"][0]
    assert "store: started but not recorded" in limitations(record("sh", "-c", f"{static}; true"))


def test_setuid_program(program, record):
    if os.getuid():
        pytest.skip("only root can give a file away")
    target = program("answers/store.c", "-DSETUID_COPY")
    os.chown(target, 65534, 65534)
    target.chmod(0o4755)
    assert "setuid" in limitations(record(target))


def test_targets_that_hide_their_allocations(program, record):
    pool = ROOT / "tests" / "programs" / "answers" / "pool_allocator.c"
    linked_in = record(program("answers/size_classes.c", pool))
    assert "allocator linked in" in limitations(linked_in)
    assert report(linked_in)["totals"]["allocs"] is None
    assert "PYTHONMALLOC" in limitations(record("/usr/bin/python3", "-c", "pass"))


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_target(program, record, sanitizer):
    target = program("answers/store.c", f"-fsanitize={sanitizer}")
    if run(target, status=None).returncode:
        pytest.skip("this sanitizer does not run here")
    assert "sanitizer" in limitations(record(target))
