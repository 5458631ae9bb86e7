"""Waits of every kind, against the bounds that each program measures for itself."""

import json
import os
import shutil
import signal
import sys

import pytest

from harness import (HEAPLOCK, PROGRAMS, ROOT, by_name, figures, heaplock, heaplock_json,
                     is_between, limitations, preloaded, record_to, report, run,
                     skip_unless_it_runs, started)

WAITS = PROGRAMS / "waits"
CLASSES = ("wait_ns", "idle_ns", "other_wait_ns")
SAMPLED = ["--sample", "512KiB"]


@pytest.fixture
def measure(tmp_path):
    """Records a command to `measure.capture`, and gives the numbers that it prints."""

    def numbers(*command, **options):
        return list(map(int, record_to(numbers.capture, *command, **options).stdout.split()))

    numbers.capture = tmp_path / "run.hl"
    return numbers


def check(capture, rule, status, *options):
    budget = capture.parent / "budget.ini"
    budget.write_text(f"[rule]\n{rule}\n")
    return heaplock("check", "--budget", budget, *options, capture, status=status)


def check_pair(capture, bounds, metric, lock_name=None):
    """The one wait of pair.h counts as `metric` alone, and is charged only if it was for a lock."""
    found = {name.split("::")[-1]: row for name, row in report(capture)["by"].items()}
    waiter, holder = found["site_waiter"], found.get("site_holder", {})
    assert is_between(waiter[metric], *bounds)
    assert sum(waiter[key] for key in CLASSES) - waiter[metric] < bounds[0] / 10
    if metric != "wait_ns":
        assert holder.get("caused_wait_ns", 0) < bounds[0] / 10
        return
    assert is_between(holder["caused_wait_ns"], *bounds)
    lock = heaplock_json("locks", capture)["locks"][0]
    assert lock_name in lock["name"] and lock["uncontended_seen"] is False
    assert lock["hold_ns"] is None and "wait_p95_ns" in lock["upper_bounds"]
    assert lock["acquisitions"] == lock["contended"] and is_between(lock["wait_ns"], *bounds)


@pytest.fixture(scope="module")
def kinds(program):
    return program("waits/kinds.cpp", "-std=c++20")


@pytest.mark.parametrize("options", [[], SAMPLED], ids=["exact", "sampled"])
@pytest.mark.parametrize("kind, metric, lock_name", [
    ("semaphore", "wait_ns", "turnstile"), ("spin", "wait_ns", "spinner"),
    ("static", "wait_ns", "once"), ("stdio", "wait_ns", "stderr"),
    ("signal", "idle_ns", None), ("future", "idle_ns", None), ("condition", "idle_ns", None),
    ("latch", "other_wait_ns", None), ("barrier", "other_wait_ns", None),
    ("futex", "other_wait_ns", None)])
def test_one_wait(measure, kinds, kind, metric, lock_name, options):
    bounds = measure(kinds, kind, options=options + ["--libc-locks"] * (kind == "stdio"))
    check_pair(measure.capture, bounds, metric, lock_name)


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
@pytest.mark.parametrize("kind, lock_name", [
    ("critical", "critical"), ("named", "totals"), ("hinted", "hinted_totals"),
    ("lock", "table_lock"), ("nested", "table_lock")])
def test_openmp(measure, program, kind, lock_name, compiler):
    skip_unless_it_runs("sh", "-c", "echo 'int main(){}' | $0 -fopenmp -xc++ - -o /dev/null",
                        compiler)
    if (compiler, kind) == ("clang++", "nested"):
        pytest.skip("LLVM's nested locks have a symbol version of their own")
    bounds = measure(program("waits/openmp.cpp", "-fopenmp", compiler=compiler), kind)
    check_pair(measure.capture, bounds, "wait_ns", lock_name)


@pytest.mark.parametrize("kind, metric, lock_name", [
    ("absl_mutex", "wait_ns", "absl::Mutex@"), ("absl_notification", "idle_ns", None),
    ("glib_mutex", "wait_ns", "glib_mutex"), ("glib_queue", "idle_ns", None)])
def test_libraries(measure, program, kind, metric, lock_name):
    libraries = run("pkg-config", "--libs", "absl_synchronization", "glib-2.0").stdout.split()
    bounds = measure(program("waits/libraries.cpp", "-DNDEBUG", *libraries), kind)
    check_pair(measure.capture, bounds, metric, lock_name)


@pytest.fixture(scope="module", params=[["-g"], ["-Clto=fat"]], ids=["dwarf", "lto"])
def rust_kinds(request, tmp_path_factory):
    skip_unless_it_runs("rustc", "--version")
    path = tmp_path_factory.mktemp("rust") / "kinds"
    run("rustc", "-O", *request.param, WAITS / "kinds.rs", "-o", path)
    return path


@pytest.mark.parametrize("kind, metric, lock_name", [
    ("mutex", "wait_ns", "STORE"), ("rwlock", "wait_ns", "INDEX"), ("once", "wait_ns", "SETUP"),
    ("channel", "idle_ns", None), ("barrier", "other_wait_ns", None)])
def test_rust(measure, rust_kinds, kind, metric, lock_name):
    check_pair(measure.capture, measure(rust_kinds, kind), metric, lock_name)
    check(measure.capture, "max_wait = 30ms", int(metric == "wait_ns"))


def test_python(measure):
    """The main thread joins the others all the while, which is no lock wait."""
    def waits(kind):
        [own_ns] = measure(sys.executable, WAITS / "kinds.py", kind, options=["--force"])
        locks = by_name(heaplock_json("locks", measure.capture)["locks"])
        gil_ns = locks.get("GIL", {}).get("wait_ns", 0)
        totals = report(measure.capture)["totals"]
        return own_ns, gil_ns, totals["wait_ns"] - gil_ns, totals["idle_ns"]

    own_ns, gil_ns, lock_ns, _ = waits("lock")
    assert is_between(own_ns, lock_ns, lock_ns + gil_ns, 0.2)
    own_ns, gil_ns, lock_ns, idle_ns = waits("queue")
    assert lock_ns < own_ns / 10 and idle_ns + gil_ns > 0.8 * own_ns
    own_ns, gil_ns, lock_ns, _ = waits("gil")
    assert gil_ns > 10**8 and lock_ns < gil_ns / 10


@pytest.mark.unsanitized
def test_java_monitor(measure, tmp_path):
    skip_unless_it_runs("javac", "-d", tmp_path, WAITS / "Monitors.java")
    [own_ns] = measure("java", "-cp", tmp_path, "Monitors")
    monitor = by_name(heaplock_json("locks", measure.capture)["locks"])["Java monitor"]
    assert is_between(monitor["wait_ns"], own_ns, own_ns, 0.25)
    assert monitor["caused_wait_ns"] > monitor["wait_ns"] / 2


def test_postgres_waits_for_a_lock_and_not_for_its_client(measure, program):
    [most_ns] = measure(program("waits/latches.c", "-rdynamic"))
    [lock] = heaplock_json("locks", measure.capture)["locks"]
    assert lock["name"] == "Lock@PostgresMain" and is_between(lock["wait_ns"], 30e6, most_ns)
    assert figures(report(measure.capture)["totals"], *CLASSES) == (lock["wait_ns"], 0, 0)


def test_other_waits_are_shown_until_they_are_declared(measure, kinds):
    bounds, capture = measure(kinds, "futex"), measure.capture
    [other] = heaplock_json("locks", capture)["other_waits"]
    assert figures(other, "name", "type", "waits") == ("raw_word", "futex", 1)
    assert is_between(other["p95_ns"], *bounds) and other["wakers"] and other["waiters"]
    assert "Top sites by other wait" in heaplock("report", capture).stdout
    assert "nobody waited" not in heaplock("locks", capture).stdout

    declared = report(capture, "--lock-fn", "site_waiter")
    assert declared["totals"]["other_wait_ns"] == 0
    assert is_between(declared["by"]["site_holder"]["caused_wait_ns"], *bounds)
    timeline = heaplock_json("timeline", capture, "--lock-fn", "site_waiter")
    assert str(declared["totals"]["wait_ns"]) in json.dumps(timeline)
    check(capture, "max_wait = 30ms", 0)
    check(capture, "max_other_wait = 30ms", 1)
    check(capture, "max_wait = 30ms", 1, "--lock-fn", "site_waiter")
    check(capture, "lock_fn = site_waiter\nmax_wait = 30ms", 1)


def test_waits_that_count_as_acquisitions_are_no_regression(program, record):
    """Declared a lock, a barrier has a wait for each meeting."""
    quiet = record(program("waits/latches.c"))
    busy = record(program("hazards/blocking_calls.c"))
    assert report(busy, "--lock-fn", "site_meet")["totals"]["wait_only_acquisitions"] >= 500
    heaplock("diff", "--fail", "--by", "acquisitions", "--lock-fn", "site_meet", quiet, busy)


def test_an_older_capture_has_no_figure_for_what_it_could_not_see():
    found = report(ROOT / "tests/golden/v1-store.hl")
    assert found["totals"]["other_wait_ns"] is None
    assert found["processes"][0]["time"]["other_wait_ns"] is None


def test_no_budget_passes_on_holds_that_were_not_seen(measure, kinds):
    measure(kinds, "semaphore")
    assert "not measured" in check(measure.capture, "lock = turnstile\nmax_hold = 1s", 2).stderr
    assert "≤" in heaplock("locks", measure.capture).stdout
    heaplock("export", "-o", measure.capture.parent / "trace.json", "--format", "perfetto",
             measure.capture)
    assert "turnstile" in (measure.capture.parent / "trace.json").read_text()


@pytest.mark.parametrize("options", [[], SAMPLED], ids=["exact", "sampled"])
@pytest.mark.parametrize("kind", ["retake", "retake_late"])
def test_retaking_a_mutex(measure, kinds, kind, options):
    least_ns, most_ns = measure(kinds, kind, options=options)
    found = report(measure.capture)["by"]
    waiter = found["site_waiter"]
    assert waiter["idle_ns"] >= 60e6 and is_between(waiter["wait_ns"], least_ns, most_ns - 60e6)
    assert is_between(waiter["wait_ns"] + waiter["idle_ns"], least_ns, most_ns)
    assert found["site_holder"]["caused_wait_ns"] == waiter["wait_ns"]


def test_workers_queue_for_the_mutex_after_a_broadcast(measure, program):
    least_ns, most_ns = measure(program("waits/pool.c"))
    worker = report(measure.capture)["by"]["site_work"]
    assert worker["contended"] >= 3 and is_between(worker["wait_ns"], least_ns, most_ns)
    assert is_between(least_ns, 0, worker["caused_wait_ns"])


def test_arena_waits_go_to_their_size_class(measure, program):
    arena = program("waits/arena.c")
    measure(arena, "8", options=["--libc-locks"])
    found = report(measure.capture)
    busiest = max(found["size_classes"], key=lambda row: row["contended"])
    assert busiest["min"] == 2048 and busiest["locks"][0]["name"] == "malloc arena"
    assert found["by"]["site_churn"]["self"]["contended"] >= busiest["contended"] > 20
    measure(arena, "1", options=["--libc-locks", "--force"])
    assert report(measure.capture)["by"]["site_churn"]["contended"] == 0


def test_libc_locks_under_a_ban_on_changing_code(measure, kinds):
    ban = [sys.executable, "-c", "import ctypes, os, sys; PR_SET_MDWE = 65\n"
           "assert ctypes.CDLL(None).prctl(PR_SET_MDWE, 1, 0, 0, 0) == 0\n"
           "os.execvp(sys.argv[1], sys.argv[1:])"]
    skip_unless_it_runs(*ban, "true")
    measure(*ban, kinds, "stdio", options=["--libc-locks"])
    assert "--libc-locks had no effect" in limitations(measure.capture)


def cycles_of(document):
    return [{(*thread["holds"], thread["waits_for"], site["name"]) for thread in cycle["threads"]
             for site in thread["stack"] if site["name"].startswith("site_")}
            for cycle in document["deadlocks"]]


EMBRACE = [{("accounts", "ledger", "site_transfer"), ("ledger", "accounts", "site_audit")}]


@pytest.mark.parametrize("kind, options, cycles", [
    ("mutex", [], EMBRACE), ("mutex", SAMPLED, EMBRACE), ("rwlock", [], EMBRACE),
    ("semaphore", [], EMBRACE), ("retake", [], EMBRACE),
    ("self", [], [{("accounts", "accounts", "site_transfer")}]),
    ("timed", [], []), ("hang", [], [])])
def test_stuck_threads_after_a_kill(program, record, kind, options, cycles):
    capture = record(program("waits/stuck.c"), kind, options=options, stdin="kill\n", status=137)
    for command in ("locks", "report", "evaluate"):
        assert cycles_of(heaplock_json(command, capture)) == cycles
        first_lines = heaplock(command, capture).stdout.split("\n\n")[:2]
        assert ("Deadlock in pid" in "".join(first_lines)) == bool(cycles)
    found = report(capture)
    assert is_between(found["by"]["site_transfer"]["wait_ns"], 50e6, found["duration_ns"])
    culprit = "site_transfer" if kind == "self" else "site_audit"
    assert found["by"][culprit]["caused_wait_ns"] >= found["by"]["site_transfer"]["wait_ns"] * 0.99
    check(capture, "max_wait_max = 40ms", 1)


@pytest.mark.parametrize("bare", [False, True], ids=["record", "bare"])
def test_deadlock_while_it_lasts(program, tmp_path, bare):
    capture = tmp_path / "run.hl"
    prefix = preloaded(capture) if bare else [HEAPLOCK, "record", "-o", capture, "--"]
    with started(*prefix, program("waits/stuck.c"), "mutex") as target:
        assert target.stdout.readline() == "ok\n"
        earlier, later = (heaplock_json("locks", capture) for _ in range(2))
        assert cycles_of(earlier) == cycles_of(later) == EMBRACE
        assert 50e6 < earlier["locks"][0]["wait_ns"] < later["locks"][0]["wait_ns"]
        assert heaplock_json("evaluate", capture)["signals"][0]["id"] == "deadlock"
        heaplock("pack", capture, "-o", tmp_path / "run.hlp")
        os.killpg(target.pid, signal.SIGKILL)
    assert cycles_of(heaplock_json("locks", tmp_path / "run.hlp")) == EMBRACE


def test_a_deadlock_from_before_recording_starts(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--paused", "-o", capture, "--", program("waits/stuck.c"),
                 "mutex") as target:
        assert target.stdout.readline() == "ok\n"
        heaplock("ctl", "start", capture)
        found = report(capture)
    assert cycles_of(found) == EMBRACE
    assert 0 < found["by"]["site_audit"]["wait_ns"] <= found["duration_ns"] - 50e6


def test_an_open_wait_counts_in_the_time_that_it_covers(program, record):
    """The three threads are stuck all through the last 50 ms."""
    capture = record(program("waits/stuck.c"), "mutex", bare=True,
                     env={"HEAPLOCK_INTERVAL": "10ms"})
    intervals = heaplock_json("timeline", capture)["processes"][0]["intervals"]
    assert [row["wait_ns"] for row in intervals[-4:-1]] == [30e6] * 3
    assert report(capture, "--from", "-40ms", "--to", "-15ms")["totals"]["wait_ns"] == 75e6


def test_a_semaphore_that_changes_hands_has_no_holder(program, record):
    assert heaplock_json("locks", record(program("waits/relay.c")))["deadlocks"] == []


def test_a_wait_that_was_left_does_not_stay_open(program, record):
    capture = record(program("hazards/blocking_calls.c"))
    assert "still waiting" not in limitations(capture)
    assert "left by longjmp" in limitations(capture)
    cancelled = report(capture)["by"]["be_cancelled"]
    assert sum(cancelled[key] for key in CLASSES) >= 5e6
    assert heaplock_json("locks", capture, "--focus", "site_meet")["other_waits"][0]["waits"] == 500


def test_thread_time_adds_up(measure, program):
    numbers = measure(program("waits/account.c"))
    lives_ns, cpus_ns = numbers[::2], numbers[1::2]
    [process] = report(measure.capture)["processes"]
    time = process["time"]
    assert sum(time.values()) == 2 * time["thread_ns"]
    assert is_between(time["thread_ns"], sum(lives_ns) + max(lives_ns), 5 * process["duration_ns"])
    assert is_between(time["cpu_ns"], cpus_ns[0], process["cpu_ns"] - 0.9 * cpus_ns[3])
    assert is_between(time["wait_ns"], 0.9 * cpus_ns[3], lives_ns[3])
    assert is_between(time["idle_ns"], lives_ns[2] / 2, lives_ns[2])
    assert time["rest_ns"] >= 300e6 + max(lives_ns) * 0.9
    assert "\nTime " in "".join(heaplock("report", measure.capture).stdout.split("\n\n")[:2])
    assert report(measure.capture, "--focus", "main")["processes"][0]["time"] == time


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go_is_said_to_hide_its_locks(record, tmp_path):
    (tmp_path / "main.go").write_text('package main\nimport "C"\nfunc main() {}\n')
    run("go", "build", "-o", "main", "main.go", cwd=tmp_path, env={"GOCACHE": tmp_path / "cache"})
    capture = record(tmp_path / "main")
    assert "runs Go code" in limitations(capture)
    assert "nobody waited" not in heaplock("locks", capture).stdout
    assert report(capture)["totals"]["wait_ns"] is None
    assert "cannot be judged" in check(capture, "max_wait = 1s", 2).stderr


def test_openmp_that_is_loaded_late_is_noted(record):
    capture = record(sys.executable, "-c", "import ctypes; ctypes.CDLL('libgomp.so.1')")
    assert "OpenMP's locks are not seen" in limitations(capture)


@pytest.mark.parametrize("options, error", [([], 0.05), (["--exact-holds"], 0)])
def test_short_holds_are_estimated_within_the_stated_error(program, measure, options, error):
    *holds, least_wait, most_wait = measure(program("waits/brisk.c"), options=options)
    found = report(measure.capture)
    sites = ("steady", "mixed", "periodic", "slowing", "sleeping", "awaited")
    for name, inner, outer in zip(sites, holds[::2], holds[1::2]):
        site = found["by"][f"site_{name}"]
        assert site["acquisitions"] == 200000
        assert is_between(site["hold_ns"], inner * (1 - error), outer * (1 + error)), name
    assert is_between(found["by"]["site_awaited"]["caused_wait_ns"], least_wait, most_wait)
    check(measure.capture, f"max_hold_ns = {2 * sum(holds[1::2])}", 0)
    check(measure.capture, f"max_hold_ns = {sum(holds[::2]) // 2}", 1)

    totals = found["totals"]
    if error and "errors" not in totals:
        pytest.skip("every hold was timed: the machine is busy, or its kernel ticks too seldom")
    assert totals.get("errors") == ({"hold_ns": pytest.approx(error * totals["hold_ns"])}
                                    if error else None)


def test_locks_are_named_for_their_block_however_large(program, measure):
    offsets = measure(program("features/deep_locks.c"))
    locks = heaplock_json("locks", measure.capture)["locks"]
    assert {lock["name"]: lock["acquisitions"] for lock in locks} == {
        **{f"alloc@site_allocates+{offset:#x}": 1 for offset in offsets}, "use@site_uses": 2}
