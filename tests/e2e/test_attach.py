"""`attach`. ATTACH_ROUNDS sets how often each server is attached to."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from pytest import approx

from harness import (CPU, HEAPLOCK, PRELOAD, PROGRAMS, ROOT, ask, by_name, figures, heaplock,
                     heaplock_json, limitations, preloaded, report, run, skip_unless_it_runs,
                     started, wait_until)
from test_cpu import AS_NOBODY
from test_hazards import old_compilers  # noqa: F401
from test_memory import ALLOCATORS
from test_python import SYSTEM

ROUNDS = int(os.environ.get("ATTACH_ROUNDS", 8))
PATIENT = ["--timeout", "2m"]
SERVED = ("allocs", "bytes", "growth_bytes", "leaked_bytes", "acquisitions", "locked_allocs")
ONE_SERVING = (1000, 100000, 50000, 50000, 1, 1000)
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
YAMA_SCOPE = int(YAMA.read_text()) if YAMA.exists() else 0

pytestmark = pytest.mark.skipif(YAMA_SCOPE > (2 if os.geteuid() == 0 else 1),
                                reason="Yama forbids attaching here")
needs_any_process = pytest.mark.skipif(YAMA_SCOPE and os.geteuid() != 0,
                                       reason="Yama forbids attaching to this program")


@contextmanager
def serving(*command, **options):
    with started(*command, **options) as server:
        ask(server)
        yield server
        server.stdin.close()
        assert server.wait() == 0


@contextmanager
def busy(program, how, **options):
    # On Arm, GCC 12's code for -march=native crashes by itself under emulation.
    widest = "-march=armv8.2-a+sve" if CPU == "aarch64" else "-march=native"
    with started(program("attach/busy.c", widest, "-frounding-math", "-lm"), how,
                 **options) as target:
        assert target.stdout.readline() == "ok\n"
        yield target
        ask(target)
        assert target.wait() == 0


@contextmanager
def attached(pid, capture, *options, ending=signal.SIGINT, command=(HEAPLOCK,)):
    with started(*command, "attach", "--force", "-o", capture, *PATIENT, *options, pid,
                 stderr=subprocess.PIPE) as profiler:
        first = profiler.stderr.readline()
        while "CPU time is not sampled" in first:
            first = profiler.stderr.readline()
        assert first.startswith("heaplock: recording"), first
        yield profiler
        profiler.send_signal(ending)
        rest = profiler.stderr.read()
        assert profiler.wait() == (-ending if ending == signal.SIGKILL else 0), rest
        assert "keeps the recorder" not in rest, rest


def visit(pid, capture, *options):
    told = heaplock("attach", "--force", "-o", capture, "--duration", "30ms", *PATIENT, *options,
                    pid).stderr
    assert "keeps the recorder" not in told, told


def refusal(pid, folder, *options, command=(HEAPLOCK,)):
    told = run(*command, "attach", "-o", folder / "no.hl", "--duration", "1ms", *options, pid,
               status=2).stderr
    assert not (folder / "no.hl").exists()
    return told


def served(capture):
    """jemalloc takes locks of its own under `serve`."""
    own = report(capture, "--lock", "store_lock")["by"]["serve"]["acquisitions"]
    return figures(report(capture)["by"]["serve"] | {"acquisitions": own}, *SERVED)


def proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


def outward_state(pid):
    return (re.findall(r"^(?:Sig[BIC]|Threads|Tracer).*", proc(pid, "status"), re.M),
            os.listdir(f"/proc/{pid}/fd"))


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "run.hl"


@pytest.fixture(scope="module")
def service(program):
    return program("attach/service.c")


@pytest.fixture(scope="module")
def public():
    """A folder with heaplock in it, for another user."""
    skip_unless_it_runs(*AS_NOBODY, "true")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for file in (HEAPLOCK, PRELOAD):
            (folder / file.parent.name).mkdir()
            shutil.copy(file, folder / file.parent.name)
        yield folder


@pytest.mark.parametrize("flags", [
    [], ["-fno-plt", "-Wl,-z,relro,-z,now"], ["-no-pie", "-fno-pie", "-Wl,--hash-style=sysv"],
    *(["-Wl,--no-as-needed", library] for library in ALLOCATORS.values())], ids=" ".join)
def test_counts_are_those_of_record(program, record, capture, flags):
    service = program("attach/service.c", *flags)
    assert served(record(service, stdin="serve\n")) == ONE_SERVING
    with serving(service, "stir") as server:
        for ending in (signal.SIGINT, signal.SIGTERM):
            ask(server, "serve")
            with attached(server.pid, capture, ending=ending):
                ask(server, "serve")
            ask(server, "serve")
            assert served(capture) == ONE_SERVING
            document = report(capture)
            assert document["complete"] and document["processes"][0]["ended"] == "detached"
            assert "not hooked" not in limitations(capture)


@pytest.mark.unsanitized
def test_on_glibc_2_34(old_compilers, tmp_path, capture):  # noqa: F811
    run("cc", "-O2", "-g", PROGRAMS / "attach/service.c", "-I", ROOT / "include", "-o",
        tmp_path / "service", env={"PATH": old_compilers})
    with serving(tmp_path / "service", "stir") as server:
        for _ in range(2):
            with attached(server.pid, capture):
                ask(server, "serve")
    assert served(capture) == ONE_SERVING


def test_what_came_before_is_in_no_figure(service, capture):
    with serving(service) as server:
        for line in ("fill", "burn", "map", "hold"):
            ask(server, line)
        with attached(server.pid, capture):
            for line in ("drain", "start_waiter", "let_go", "join_waiter", "serve", "map"):
                ask(server, line)
    document = report(capture)
    by, process = document["by"], document["processes"][0]
    assert 50000 <= document["totals"]["growth_bytes"] <= document["totals"]["peak_bytes"] < 60000
    assert by["map"]["mapped_live_bytes"] == document["totals"]["mapped_bytes"] == 1 << 20
    assert by["let_go"]["caused_wait_ns"] == approx(by["queue_up"]["wait_ns"], rel=0.5)
    assert not by["let_go"]["hold_ns"] and "hold" not in by and "fill" not in by
    assert process["cpu_ns"] < 200e6
    assert process["time"]["thread_ns"] > 0.9 * document["duration_ns"]
    assert re.search(r"attached to at 20\d\d-.* counts from then", limitations(capture))
    screen = heaplock("report", capture).stdout
    assert re.search(r"Top sites by (\w+).*\n.*\n.* (\w+) ", screen).groups() == ("growth", "serve")


def test_a_wait_that_outlasts_it_counts_up_to_the_detach(service, capture):
    with serving(service) as server:
        with attached(server.pid, capture):
            ask(server, "hold")
            ask(server, "start_waiter")
        assert report(capture)["by"]["queue_up"]["wait_ns"] > 20e6
        with attached(server.pid, capture):
            ask(server, "let_go")
            ask(server, "join_waiter")
        assert report(capture)["totals"]["wait_ns"] == 0 and report(capture)["complete"]


def test_a_library_that_is_loaded_later(service, program, capture):
    plugin = program("attach/plugin.c", "-shared", "-fPIC")
    with serving("env", f"PLUGIN={plugin}", service) as server, attached(server.pid, capture):
        ask(server, "load_plugin")
    assert figures(report(capture)["by"]["grab"], "allocs", "leaked_allocs") == (20, 10)


def test_ctl_and_live_reading(service, capture):
    with serving(service) as server, attached(server.pid, capture, "--paused"):
        ask(server, "serve")
        heaplock("ctl", "start", capture)
        heaplock("ctl", "mark", "--name", "load", capture)
        ask(server, "serve")
        assert report(capture)["processes"][0]["ended"] == "running"
        assert served(capture) == ONE_SERVING
        assert "another `heaplock attach`" in refusal(server.pid, capture.parent)
    assert by_name(report(capture)["phases"])["load"]["allocs"] == 1000


def test_sampling_leaves_nothing_for_the_next(service, capture):
    with serving(service) as server:
        with attached(server.pid, capture, "--sample", "1KiB"):
            for _ in range(50):
                ask(server, "serve")
        assert report(capture)["by"]["serve"]["bytes"] == approx(5e6, rel=0.1)
        with attached(server.pid, capture, "--sample", "1GiB"):
            ask(server, "serve")
        with attached(server.pid, capture):
            ask(server, "serve")
    assert served(capture) == ONE_SERVING


def test_cpu_of_threads_that_were_there(service, capture):
    with serving(service, "stir") as server:
        ask(server, "burn")
        with attached(server.pid, capture, "--cpu-rate", 499):
            ask(server, "burn")
    document = report(capture)
    if document["totals"]["cpu_ns"] is None:
        pytest.skip("perf events are not allowed here")
    assert document["by"]["burn"]["cpu_ns"] == approx(300e6, rel=0.2)
    assert document["by"]["stir"]["cpu_ns"] > 100e6
    assert document["totals"]["cpu_ns"] + document["samples"]["own_cpu_ns"] == approx(
        document["processes"][0]["cpu_ns"], rel=0.15)


@pytest.mark.unsanitized
def test_lost_blocks(service, capture):
    with serving(service) as server:
        ask(server, "lose")
        with attached(server.pid, capture, "--leak-check"):
            ask(server, "lose")
            ask(server, "serve")
    by = report(capture)["by"]
    assert 95 <= by["lose"]["lost_allocs"] <= 100 and by["serve"]["lost_allocs"] == 0


@pytest.mark.parametrize("line, ended, status", [("leave", "exit", 7), ("replace", "exec", None),
                                                 (None, "killed", None)])
def test_it_ends_with_the_process(service, capture, line, ended, status):
    with started(service) as server, attached(server.pid, capture) as profiler:
        ask(server, "serve")
        print(line, file=server.stdin, flush=True) if line else server.kill()
        assert profiler.wait() == 0
    assert figures(report(capture)["processes"][0], "ended", "exit_status") == (ended, status)
    assert served(capture) == ONE_SERVING and not list(capture.glob("*.live"))


def test_children_run_unrecorded_and_can_be_attached_to(service, capture):
    with serving(service, stderr=subprocess.PIPE) as server:
        with attached(server.pid, capture):
            ask(server, "fork_and_serve")
            ask(server, "hand_over")
        assert "serve" not in report(capture)["by"] and report(capture)["complete"]
        with attached(int(server.stderr.readline()), capture):
            ask(server, "serve")
    assert served(capture) == ONE_SERVING


def test_detaching_gives_all_back(service, capture):
    with serving(service, "stir") as server:
        ask(server, "fail_to_load")
        before, sizes = outward_state(server.pid), []
        for _ in range(4):
            visit(server.pid, capture)
            assert outward_state(server.pid) == before
            assert str(capture) not in proc(server.pid, "maps")
            sizes.append(re.search(r"VmSize:.*", proc(server.pid, "status"))[0])
        assert sizes[1] == sizes[3]
        ask(server, "ask_why")


@pytest.mark.parametrize("how", ["in_poll", "in_epoll", "in_sleep", "in_signal_wait",
                                 "catching_all", "computing", "reading_zeros", "allocating",
                                 "receiving"])
def test_the_held_thread_notices_nothing(program, capture, how):
    if CPU == "aarch64" and how in ("reading_zeros", "receiving"):
        pytest.skip("on Arm, a transfer that is under way cannot be finished")
    with busy(program, how) as target:
        for _ in range(5):
            visit(target.pid, capture)


@pytest.mark.unsanitized
@pytest.mark.parametrize("how", ["in_poll", "in_sleep", "catching_all", "computing", "allocating"])
def test_the_target_outlives_a_profiler_killed_at_any_moment(program, capture, how):
    with busy(program, how) as target:
        before = outward_state(target.pid)
        for step in range(60):
            with started(HEAPLOCK, "attach", "--force", "-o", capture, "--duration", "2ms",
                         target.pid, stderr=subprocess.DEVNULL):
                time.sleep(step / 3000)
        visit(target.pid, capture)
        assert outward_state(target.pid) == before


def test_recording_stops_when_the_profiler_is_killed(service, capture, tmp_path):
    with serving(service, "stir") as server:
        with attached(server.pid, capture, ending=signal.SIGKILL):
            ask(server, "serve")
        ask(server, "serve")
        assert served(capture) == ONE_SERVING
        assert report(capture)["processes"][0]["ended"] == "detached"
        visit(server.pid, tmp_path / "next.hl")
        assert str(capture) not in proc(server.pid, "maps")


@pytest.mark.parametrize("how", ["in_write", "in_handler", "in_callback"])
def test_without_a_safe_point_it_is_left_untouched(program, tmp_path, how):
    with busy(program, how, stderr=subprocess.PIPE) as target:
        wait_until(lambda: "running" not in proc(target.pid, "syscall"))
        before = proc(target.pid, "maps"), proc(target.pid, "schedstat")
        assert "no thread came to a safe point within 200 ms" in refusal(
            target.pid, tmp_path, "--timeout", "200ms")
        assert (proc(target.pid, "maps"), proc(target.pid, "schedstat")) == before
        if how == "in_write":
            target.stderr.read(1 << 20)
            target.stdin = open(os.devnull, "w")


def test_a_process_in_a_container(service, tmp_path, capture):
    """Its root has only the program, its libraries and /proc."""
    inside = ["unshare", "--mount", "--pid", "--net", "--fork"]
    skip_unless_it_runs(*inside, *AS_NOBODY, "true")
    root = tmp_path / "root"
    for library in re.findall(r"(/\S+) \(", run("ldd", service).stdout):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    (root / "proc").mkdir()
    shutil.copy(service, root / "service")
    with serving(*inside, f"--mount-proc={root}/proc", "chroot", "--userspec=65534:65534", root,
                 "/service", "stir") as server:
        pid = int(proc(server.pid, f"task/{server.pid}/children"))
        before = outward_state(pid)
        for _ in range(2):
            with attached(pid, capture, "--cpu"):
                ask(server, "serve")
                ask(server, "burn")
                assert not [file for file in [capture, *capture.iterdir()]
                            if file.stat().st_mode & 0o77 or file.stat().st_uid]
        assert outward_state(pid) == before
    shutil.rmtree(root)
    document = report(capture)
    assert served(capture) == ONE_SERVING and document["processes"][0]["pid"] == 1
    assert not [row for row in document["functions"] if "libheaplock" in row["module"]]


@pytest.mark.unsanitized
def test_users(service, public, capture):
    nobody = [*AS_NOBODY, public / "analyzer/heaplock"]
    shutil.copy(service, public)
    with serving(service) as server:
        assert "another user, root" in refusal(server.pid, public, command=nobody)
    with serving(*AS_NOBODY, public / "service") as server:
        with attached(server.pid, public / "own.hl", command=nobody):
            ask(server, "serve")
        ask(server, "hide")
        assert "not dumpable" in refusal(server.pid, public, command=nobody)
    with serving(*AS_NOBODY, public / "service") as server:
        ask(server, "hide")
        with attached(server.pid, capture):
            ask(server, "serve")
    assert served(public / "own.hl") == served(capture) == ONE_SERVING


def test_refusals(service, program, tmp_path, capture):
    assert "no such process" in refusal(2**22 + 1, tmp_path)
    assert "not a process id" in refusal("redis", tmp_path)
    assert "heaplock attach PID" in heaplock("record", "-p", 1, status=2).stderr
    with serving(program("attach/service.c", "-static")) as server:
        assert "statically" in refusal(server.pid, tmp_path)
    with serving(*preloaded(capture), service) as server:
        assert f"records into {capture}; use" in refusal(server.pid, tmp_path)
    with serving(service) as server:
        server.send_signal(signal.SIGSTOP)
        wait_until(lambda: "T (stopped)" in proc(server.pid, "status"))
        assert "kill -CONT" in refusal(server.pid, tmp_path)
        server.send_signal(signal.SIGCONT)
    with serving("strace", "-D", "-o", os.devnull, service) as server:
        assert "already there, strace" in refusal(server.pid, tmp_path)


def test_musl_is_refused(program, tmp_path):
    skip_unless_it_runs("musl-gcc", "--version")
    with serving(program("attach/echo.c", compiler="musl-gcc")) as server:
        assert "musl" in refusal(server.pid, tmp_path)


@pytest.mark.parametrize("how", ["killed_for_mmap", "killed_for_restarts"])
def test_a_filter_that_would_kill_is_refused(program, tmp_path, how):
    with busy(program, how) as target:
        assert "seccomp filter" in refusal(target.pid, tmp_path)


def test_a_harmless_filter(program, capture, tmp_path):
    with busy(program, "killed_for_mount") as target:
        if "Seccomp:\t0" in proc("self", "status") and run("unshare", "-m", "true",
                                                           status=None).returncode == 0:
            visit(target.pid, capture)
        visit(target.pid, capture, "--ignore-seccomp")
    with busy(program, "without_mprotect") as target:
        assert "cannot load the recorder" in refusal(target.pid, tmp_path, "--ignore-seccomp")


@contextmanager
def troubled(program, *how):
    with started(program("attach/troubled.c"), *how) as target:
        assert target.stdout.readline() == "ok\n"
        yield target


def test_python_unloaded_after_a_killed_profiler(program, capture):
    library = run(SYSTEM, "-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))")
    with troubled(program, "reloading", library.stdout.strip()) as target:
        with attached(target.pid, capture, ending=signal.SIGKILL):
            ask(target)
        ask(target)
        visit(target.pid, capture)
        ask(target)


def test_a_thread_that_jumped_out_of_a_hook(program, capture):
    with troubled(program, "jumping") as target:
        for _ in range(6):
            with attached(target.pid, capture):
                ask(target)
            assert report(capture)["by"]["lock_until_alarm"]["acquisitions"] > 0


def test_refusals_of_troubled_processes(program, tmp_path):
    with troubled(program, "without_descriptors") as target:
        assert "prlimit" in refusal(target.pid, tmp_path)
    with troubled(program, "deadlocked") as target:
        print(file=target.stdin, flush=True)
        wait_until(lambda: "futex" in proc(target.pid, "wchan"))
        assert "deadlock" in refusal(target.pid, tmp_path, "--timeout", "50ms")


def test_exit_handlers_are_part_of_the_run(program, capture):
    with troubled(program, "lingering") as target, attached(target.pid, capture) as profiler:
        target.stdin.close()
        profiler.wait()
    found = report(capture)
    assert found["by"]["linger"]["allocs"] == 10 and found["duration_ns"] >= 300e6


def test_seeing_no_allocation_is_remarked_on(program, capture):
    with troubled(program, "idle") as target:
        visit(target.pid, capture)
    assert "No allocation" in limitations(capture)


@needs_any_process
def test_python_lines(capture):
    with serving(SYSTEM, PROGRAMS / "attach/workers.py") as server:
        for _ in range(2):
            with attached(server.pid, capture):
                ask(server)
    assert report(capture)["by"]["serve"]["growth_bytes"] >= 1e6
    assert [row["line"] for row in heaplock_json("source", "serve", capture)["lines"]] == [23]


def go_rounds(pid, capture, check):
    for number in range(ROUNDS):
        with attached(pid, capture, *[[], ["--sample", "64KiB"], ["--cpu"]][number % 3]):
            check()
        check()
        assert report(capture)["complete"]


@pytest.mark.unsanitized
@needs_any_process
@pytest.mark.parametrize("language", ["c++", "python", "java"])
def test_rounds(program, capture, tmp_path, language):
    if language == "java":
        skip_unless_it_runs("javac", "-d", tmp_path, PROGRAMS / "attach/Workers.java")
    command = ([program("attach/workers.cpp", "-std=c++17")] if language == "c++" else
               [SYSTEM, PROGRAMS / "attach/workers.py"] if language == "python" else
               ["java", "-Xmx64m", "-cp", tmp_path, "Workers"])
    with serving(*command, cwd=tmp_path) as server:
        go_rounds(server.pid, capture, lambda: ask(server))


@pytest.mark.unsanitized
@needs_any_process
def test_rounds_on_redis(capture, tmp_path):
    address = tmp_path / "socket"
    with started("redis-server", "--port", 0, "--unixsocket", address, "--save", "", "--logfile",
                 "log", cwd=tmp_path) as server, socket.socket(socket.AF_UNIX) as client:
        wait_until(lambda: client.connect_ex(str(address)) == 0)
        replies = client.makefile("rb")

        def check():
            client.sendall(b"SET a b\r\n")
            assert replies.readline() == b"+OK\r\n"

        with started("sh", "-c", f"exec redis-benchmark -s {address} -t set,get -r 9999 -l -q "
                     ">/dev/null") as load:
            go_rounds(server.pid, capture, check)
            assert load.poll() is None and server.poll() is None
    assert report(capture)["processes"][0]["command"].startswith("redis-server")
