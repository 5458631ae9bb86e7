"""CPU and blocked time, as `record --cpu` samples them.

Programs spin on their own CPU clocks, so a busy machine does not change the right answers.
"""

import gzip
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from harness import (CPU, HEAPLOCK, PRELOAD, PROGRAMS, ROOT, by_name, heaplock, heaplock_json,
                     limitations, record_to, report, run, skip_unless_it_runs, started, wait_until)
from test_python import SYSTEM, find_python

MS = 1e6
PART = 300 * MS
OFTEN = ["--cpu-rate", 499]
TIMER = ["--cpu-method", "timer"]
AS_NOBODY = ["setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"]
METRICS = ["cpu_ns", "alloc_cpu_ns", "kernel_cpu_ns", "blocked_ns", "unhooked_futex_ns"]


@pytest.fixture(scope="module")
def perf(record):
    """Whether samples fall in the kernel too."""
    document = report(record("true", options=["--cpu"]))
    if document["totals"]["cpu_ns"] is None:
        pytest.skip(f"perf events are not allowed here: {document['limitations']}")
    return document["samples"]["kernel_stacks"]


@pytest.fixture(scope="module", params=["perf", "timer"])
def method(request):
    if request.param == "perf":
        request.getfixturevalue("perf")
    return ["--cpu-method", request.param]


@pytest.fixture(scope="module")
def shape(program, record):
    return lambda name, *options, flags=(): record(program("cpu/shapes.c", *flags), name,
                                                   options=[*OFTEN, *options])


@pytest.fixture(scope="module")
def burnt(perf, program, record):
    return record(program("cpu/burn.c"), options=["--cpu"])


def assert_burn_shares(capture):
    by = report(capture)["by"]
    hot, cold = by["hot"]["cpu_ns"], by["cold"]["cpu_ns"]
    assert hot + cold == approx(3000 * MS, rel=0.1)
    assert hot / (hot + cold) == approx(0.75, abs=0.1)
    assert by["live"]["cpu_ns"] == approx(hot + cold, rel=0.05)
    assert by["live"]["self"]["cpu_ns"] < 100 * MS and by["nap"]["cpu_ns"] < 50 * MS
    assert by["nap"]["blocked_ns"] == approx(1000 * MS, rel=0.2)
    assert by["hot"]["blocked_ns"] < 100 * MS


def test_shares_and_blocked_time(burnt):
    assert_burn_shares(burnt)
    document = report(burnt)
    assert report(burnt, "--exclude", "hot")["totals"]["cpu_ns"] == approx(
        document["totals"]["cpu_ns"] - document["by"]["hot"]["cpu_ns"])
    assert report(burnt, "--hide", "hot")["by"]["live"]["self"]["cpu_ns"] > 1500 * MS
    calls = by_name(document["samples"]["system_calls"])
    assert calls["clock_nanosleep"]["blocked_ns"] == approx(1000 * MS, rel=0.2)
    # The first thread only joins the others.
    assert calls["futex"]["blocked_ns"] > 1200 * MS and not document["totals"]["unhooked_futex_ns"]
    assert sorted(round(row["cpu_ns"] / (500 * MS)) for row in document["threads"])[-2:] == [3, 3]


def test_the_error_is_a_binomials(burnt):
    """Of 297 samples, each is hot's by a chance of 3 in 4."""
    error = 1.96 * (297 * 0.75 * 0.25) ** 0.5 * 1000 * MS / 99
    assert report(burnt)["by"]["hot"]["errors"]["cpu_ns"] == approx(error, rel=0.35)


def test_an_ordinary_user_gets_the_same(perf, program):
    skip_unless_it_runs(*AS_NOBODY, "true")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for file in (HEAPLOCK, PRELOAD):
            (folder / file.parent.name).mkdir()
            shutil.copy(file, folder / file.parent.name)
        for source, arguments in (("burn", ["--cpu", "./burn"]),
                                  ("shapes", [*OFTEN, "./shapes", "kernel"])):
            shutil.copy(program(f"cpu/{source}.c"), folder)
            run(*AS_NOBODY, folder / "analyzer/heaplock", "record", "-o", f"{source}.hl",
                *arguments, cwd=folder)
        if "refused" in limitations(folder / "burn.hl"):
            pytest.skip("perf events are only for root here")
        assert_burn_shares(folder / "burn.hl")
        document = report(folder / "shapes.hl")
        assert document["totals"]["cpu_ns"] == approx(3 * PART, rel=0.15)
        assert document["totals"]["kernel_cpu_ns"] == approx(2 * PART, rel=0.35)
        assert document["samples"]["kernel_stacks"] != ("as root" in limitations(
            folder / "shapes.hl"))


def test_timers_give_the_same(program, record):
    assert_burn_shares(record(program("cpu/burn.c"), options=TIMER))


def test_unsampled_is_null(program, record):
    capture = record(program("cpu/burn.c"), 10)
    document = report(capture)
    assert [document["totals"][key] for key in METRICS] == [None] * 5
    assert document["samples"] is None and document["processes"][0]["cpu_ns"] > 20 * MS
    assert "use record --cpu" in heaplock("report", capture, "--by", "cpu").stdout


def test_samples_have_no_lock_or_size(burnt):
    assert report(burnt, "--size", "1..100")["totals"]["cpu_ns"] is None
    assert {row["cpu_ns"] for row in report(burnt)["size_classes"]} == {None}


@pytest.mark.unsanitized  # LeakSanitizer would meet the filter too
def test_refused_perf_events_leave_the_rest(program, tmp_path):
    without = [program("safety/without.c"), "perf_event_open", 1, HEAPLOCK, "record"]
    told = run(*without, "--cpu", "-o", tmp_path / "a.hl", program("cpu/burn.c"), 450).stderr
    assert told.count("seccomp") == 1 and "--cpu-method timer" in told
    document = report(tmp_path / "a.hl")
    assert document["totals"]["cpu_ns"] is None and document["totals"]["allocs"] > 0
    assert document["by"]["nap"]["blocked_ns"] == approx(300 * MS, rel=0.3)
    assert document["complete"] and "seccomp" in " ".join(document["limitations"])
    run(*without, *TIMER, "-o", tmp_path / "b.hl", program("cpu/burn.c"), 450)
    assert report(tmp_path / "b.hl")["by"]["live"]["cpu_ns"] == approx(900 * MS, rel=0.15)


def test_the_program_sees_nothing_of_perf(perf, program, tmp_path):
    plain, sampled = (record_to(tmp_path / f"{len(options)}.hl", program("cpu/shapes.c"), "look",
                                options=options).stdout for options in ([], OFTEN))
    assert "SigCgt" in plain and sampled == plain


def test_a_program_that_resets_the_timers_signal_lives(shape):
    capture = shape("reset", *TIMER)
    assert report(capture)["by"]["[not sampled]"]["cpu_ns"] == approx(PART, rel=0.1)
    assert "[not sampled]" in limitations(capture)


def test_the_allocator_and_the_recorder_are_set_apart(shape, method):
    document = report(shape("allocate", *method))
    by, own_ns = document["by"], document["samples"]["own_cpu_ns"]
    assert by["compute"]["alloc_cpu_ns"] == 0
    assert by["clear_blocks"]["self"]["alloc_cpu_ns"] > 0.6 * PART
    assert own_ns > 0.3 * PART and by["churn"]["cpu_ns"] < 0.7 * PART
    assert not [row["name"] for row in by.values() if "libheaplock" in row["module"]]
    assert document["totals"]["cpu_ns"] + own_ns == approx(document["processes"][0]["cpu_ns"],
                                                           rel=0.1)
    cleared = next(row for row in document["samples"]["hot_spots"] if row["name"] != "compute")
    assert cleared["site"] == "clear_blocks"


def test_malloc_has_back_traces_but_passes_no_budget(shape, perf, tmp_path):
    capture = shape("allocate")
    site = heaplock_json("site", "malloc", capture)
    assert site["allocs"] is None and site["callers"][0]["name"] == "churn"
    for rule in ("function = malloc\nmax_allocs = 0", "forbid = malloc"):
        check(capture, tmp_path, rule, status=2)


def test_kernel_time_has_its_caller(shape, method, request):
    if "perf" in method and not request.getfixturevalue("perf"):
        pytest.skip("samples may not fall in the kernel here")
    by = report(shape("kernel", *method))["by"]
    assert by["read_zeros"]["kernel_cpu_ns"] == approx(2 * PART, rel=0.2)
    assert by["[kernel]"]["self"]["cpu_ns"] > 1.6 * PART > 8 * by["compute"]["kernel_cpu_ns"]


def test_a_deep_stack_is_whole_or_marked(shape, method):
    by = report(shape("deep", *method))["by"]
    assert by["main"]["cpu_ns"] > 0.3 * PART
    assert by["main"]["cpu_ns"] + by.get("[unknown]", {"cpu_ns": 0})["cpu_ns"] >= (
        by["compute"]["cpu_ns"])


def test_a_stack_that_ends_early_is_marked(shape, perf):
    capture = shape("cut")
    by = report(capture)["by"]
    assert by["[unknown]"]["cpu_ns"] >= by["compute"]["cpu_ns"] > 0.8 * PART
    assert "ends early" in limitations(capture)


def test_a_stack_goes_on_past_a_signal_handler(shape, perf):
    by = report(shape("handler"))["by"]
    assert by["main"]["cpu_ns"] >= by["handle"]["cpu_ns"] > 0.8 * PART


@pytest.mark.skipif(CPU == "aarch64", reason="the kernel hides a blocked thread's link register")
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-fno-omit-frame-pointer"]])
def test_blocked_stacks_are_whole(shape, flags):
    capture = shape("block", "--cpu-rate", 99, flags=tuple(flags))
    document = report(capture)
    by = document["by"]
    for name in ("poll_over_old_frames", "sleep_under_alloca", "wait_unhooked"):
        assert by[name]["blocked_ns"] == approx(PART, rel=0.35)
        callers = heaplock_json("site", name, capture, "--by", "blocked")["callers"]
        assert [row["name"] for row in callers] == ["block"]
    assert by["main"]["blocked_ns"] == approx(4 * PART, rel=0.2)
    assert document["totals"]["unhooked_futex_ns"] == by["wait_unhooked"]["unhooked_futex_ns"] > 0
    assert by["wait_hooked"]["blocked_ns"] == approx(PART, rel=0.35)
    assert "--by unhooked" in limitations(capture)


def test_phases_segments_ranges_and_pauses(shape, method):
    capture = shape("stages", *method)
    document = report(capture)
    phases = by_name(document["phases"])
    assert phases["first"]["cpu_ns"] == approx(PART, rel=0.15)
    assert phases["second"]["cpu_ns"] == approx(2 * PART, rel=0.15)
    if "no segment" not in limitations(capture):
        assert by_name(document["segments"])["request"]["cpu_ns"] == approx(PART, rel=0.4)
    assert report(capture, "--phase", "first")["totals"]["cpu_ns"] == phases["first"]["cpu_ns"]
    assert report(capture, "--from", "second")["totals"]["cpu_ns"] == phases["second"]["cpu_ns"]
    assert "clear_blocks" not in document["by"] and document["totals"]["blocked_ns"] < PART / 2


def test_brief_processes_lose_no_time(shape, method):
    document = report(shape("brief", *method, "--cpu-rate", 99))
    clocks = sum(process["cpu_ns"] for process in document["processes"])
    assert clocks > PART
    assert clocks * 0.99 <= document["totals"]["cpu_ns"] + document["samples"]["own_cpu_ns"] < (
        1.6 * clocks)


def check(capture, folder, *lines, status):
    (folder / "b.ini").write_text("\n".join(["[r]", *lines]))
    return heaplock("check", "--budget", folder / "b.ini", capture, status=status)


def test_time_without_a_stack_settles_nothing(shape, perf, tmp_path):
    capture = shape("brief_threads", "--cpu-rate", 9, "--delay", "50ms")
    assert report(capture)["totals"]["cpu_ns"] > PART / 2
    check(capture, tmp_path, "max_cpu = 100ms", status=1)
    whole = shape("brief_threads", "--cpu-rate", 99)
    assert "cpu_share_low" not in heaplock("site", "live_briefly", whole, "--json").stdout
    check(whole, tmp_path, "max_alloc_cpu = 200ms", status=2)


@pytest.mark.unsanitized
def test_time_that_lost_its_stack_is_no_gain(perf, program, record):
    shapes = program("cpu/shapes.c")
    answer = heaplock_json("ab", "--base", f"{shapes} deep", "--new", f"{shapes} brief_threads",
                           "--by", "cpu", "--focus", "compute", "--focus", "live_briefly",
                           "--runs", 3)
    assert answer["decision"] == "inconclusive"
    base, new = ([record(shapes, name, options=["--cpu", "--name", i]) for i in range(3)]
                 for name in ("handler", "brief_threads"))
    changes = heaplock_json("diff", "--by", "cpu", "--base", *base, "--new", *new)["changes"]
    assert "improved" not in [row["verdict"] for row in changes]


def test_a_child_that_outlives_sampling_passes_no_budget(shape, perf, tmp_path):
    capture = shape("outlive")
    wait_until(lambda: "still running" not in limitations(capture))
    assert "Sampling ended" in limitations(capture)
    check(capture, tmp_path, "max_blocked = 200ms", status=2)


def test_timers_pass_no_budget_on_the_kernel(shape, tmp_path):
    assert "page faults" in check(shape("look", *TIMER), tmp_path, "max_kernel_cpu = 1h",
                                  status=2).stderr


def test_a_static_child_has_samples_and_nothing_else(perf, program, record):
    capture = record("sh", "-c", f"{program('cpu/burn.c', '-static')} 300; true", options=OFTEN)
    document = report(capture)
    assert document["by"]["live"]["cpu_ns"] == approx(600 * MS, rel=0.15)
    [child] = [row for row in document["processes"] if row["command"] == "burn"]
    assert (child["recorded"], child["allocs"], child["cpu_ns"]) == (False, None, None)
    assert report(capture, "--pid", "burn")["totals"]["allocs"] is None


def test_no_follow_leaves_children_out(perf, program, record):
    capture = record("sh", "-c", f"{program('cpu/burn.c')} 150; true",
                     options=["--cpu", "--no-follow"])
    assert "hot" not in report(capture)["by"]


def test_a_child_in_another_pid_namespace(program, record, method):
    inside = ["unshare", "--pid", "--fork", "--mount-proc"]
    skip_unless_it_runs(*inside, "true")
    document = report(record(*inside, program("cpu/burn.c"), 450, options=method), "--pid", "burn")
    assert document["by"]["live"]["cpu_ns"] == approx(900 * MS, rel=0.15)
    assert document["by"]["nap"]["blocked_ns"] == approx(300 * MS, rel=0.35)
    assert {row["tid"] for row in document["threads"]} - {0} == {1, 2, 3, 4}


def test_a_deleted_binary_keeps_its_stacks(perf, program, record, tmp_path):
    shutil.copy(program("cpu/burn.c"), tmp_path)
    capture = record("bash", "-c", "exec 5<burn; rm burn; exec /dev/fd/5 300", cwd=tmp_path,
                     options=OFTEN)
    assert report(capture)["by"]["live"]["cpu_ns"] == approx(600 * MS, rel=0.15)


@pytest.mark.parametrize("version", ["system", "3.12", "3.13"])
def test_python_functions(perf, record, version):
    python = SYSTEM if version == "system" else find_python(version)
    capture = record(python, PROGRAMS / "scripts/spin.py", options=OFTEN)
    by = report(capture)["by"]
    assert by["nap"]["blocked_ns"] == approx(PART, rel=0.35)
    if "no Python frames" not in limitations(capture):
        assert by["add"]["cpu_ns"] == approx(600 * MS, rel=0.3)
        assert by["Sorter.key"]["cpu_ns"] == approx(200 * MS, rel=0.4)
    lines = heaplock_json("source", "nap", capture)["lines"]
    assert [row["line"] for row in lines if row["blocked_ns"]] == [22]


def test_a_live_capture_has_samples(perf, program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--cpu", "-o", capture, program("cpu/burn.c"), 1000000):
        wait_until(lambda: '"hot"' in heaplock("report", capture, "--json", status=None).stdout)
        assert report(capture)["totals"]["cpu_ns"] > 0


def test_no_stack_is_copied_into_the_capture(burnt):
    assert sum(file.stat().st_size for file in burnt.iterdir()) < 32 << 10


def test_the_first_screen_names_the_hot_line(burnt):
    screen = heaplock("report", burnt, env={"COLUMNS": 80}).stdout.splitlines()[:24]
    assert any(line.split()[-2:] == ["hot", "burn.c:9"] for line in screen), screen


def test_other_views(burnt, tmp_path):
    hot = report(burnt)["by"]["hot"]
    site = heaplock_json("site", "hot", burnt)
    assert site["cpu_share_pct"] == approx(75, abs=12) and site["by"] == "cpu_ns"
    assert "cpu_share_high" in [finding["id"] for finding in site["findings"]]
    back = heaplock_json("tree", "--reverse", "--by", "blocked", burnt)["children"]
    assert "nap" not in by_name(back) and "nap" in json.dumps(back)
    assert sum(row["cpu_ns"] for row in heaplock_json("source", "hot", burnt)["lines"]) == (
        hot["cpu_ns"])
    for form, name in (("pprof", "p"), ("speedscope", "s"), ("folded", "f")):
        heaplock("export", "--format", form, "-o", tmp_path / name, burnt,
                 *["--by", "cpu"] * (form == "folded"))
    assert b"blocked" in gzip.decompress((tmp_path / "p").read_bytes())
    assert "cpu_ns (estimated)" in by_name(json.loads((tmp_path / "s").read_text())["profiles"])
    assert sum(int(line.split()[-1]) for line in (tmp_path / "f").read_text().splitlines()
               if ";live;hot" in line) == hot["cpu_ns"]
    heaplock("pack", burnt, "-o", tmp_path / "run.hlp")
    assert report(tmp_path / "run.hlp")["by"]["hot"] == hot


@pytest.mark.parametrize("limit, status", [(1.5, 0), (1.01, 2), (0.9, 1)])
def test_a_budget_passes_only_beyond_the_error(burnt, tmp_path, limit, status):
    most_ns = int(report(burnt)["by"]["hot"]["cpu_ns"] * limit)
    check(burnt, tmp_path, "function = hot", f"max_cpu = {most_ns}ns", status=status)


def test_a_budget_needs_samples(record, tmp_path):
    assert "--cpu" in check(record("true"), tmp_path, "max_cpu = 1h", status=2).stderr


@pytest.mark.unsanitized
def test_diff_and_ab(perf, program, record):
    burn = program("cpu/burn.c")
    base, new = ([record(burn, ms, options=OFTEN) for _ in range(3)] for ms in (100, 300))
    compared = heaplock_json("diff", "--base", *base, "--new", *new)
    assert ("hot", "cpu_ns", "regressed") in [
        (row["name"], row["metric"], row["verdict"]) for row in compared["changes"]]
    answer = heaplock_json("ab", "--base", f"{burn} 300", "--new", f"{burn} 100", "--by", "cpu",
                           "--focus", "live", "--runs", 3)
    assert answer["decision"] == "GO" and answer["base"] == approx(600 * MS, rel=0.15)


@pytest.mark.unsanitized
def test_the_cpu_signal_names_its_sites(perf, program, record):
    cpu = min(os.sched_getaffinity(0))
    capture = record("taskset", "-c", cpu, program("cpu/burn.c"), 3500, options=["--cpu"])
    signals = {row["id"]: row for row in heaplock_json("evaluate", capture)["signals"]}
    if "cpu_sustained" not in signals:
        pytest.skip("other work took that CPU")
    assert signals["cpu_sustained"]["site_metric"] == "cpu_ns"
    assert [site["name"] for site in signals["cpu_sustained"]["sites"][:2]] == ["hot", "cold"]


def test_the_manuals_example(perf, program, record):
    if "en_US.utf8" not in run("locale", "-a").stdout:
        pytest.skip("the locale en_US.UTF-8 is not installed")
    capture = record(program(ROOT / "examples/sort_names.c"), options=OFTEN,
                     env={"LC_ALL": "en_US.UTF-8"})
    top = report(capture)["samples"]["hot_spots"][0]
    assert top["site"] == "by_name" != top["name"]


@pytest.mark.parametrize("rate", [0, 10001, "often"])
def test_a_bad_rate_is_refused(rate, tmp_path):
    assert "--cpu-rate" in heaplock("record", "--cpu-rate", rate, "true", cwd=tmp_path,
                                    status=2).stderr
