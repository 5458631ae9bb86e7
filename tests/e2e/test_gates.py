"""diff, ab, check and the C API."""

import json
import signal
from xml.etree import ElementTree

import pytest

from harness import ROOT, by_name, figures, heaplock, heaplock_json, record_to, report, run


@pytest.fixture(scope="module")
def builds(program):
    return {name: program("answers/regress.c", *flags) for name, flags in
            {"base": [], "shifted": ["-DSHIFT"], "extra": ["-DEXTRA=500"]}.items()}


@pytest.fixture(scope="module")
def runs(builds, record):
    return {name: record(target) for name, target in builds.items()}


@pytest.fixture(scope="module")
def phases(program, record):
    return record(program("answers/phases.c"))


@pytest.fixture
def check(tmp_path):
    def run_check(text, capture, *options, status):
        (tmp_path / "budget.ini").write_bytes(text.encode())
        return heaplock("check", "--budget", tmp_path / "budget.ini", capture, *options,
                        status=status)
    return run_check


def test_rebuild_changes_nothing(runs):
    assert heaplock_json("diff", "--fail", runs["base"], runs["shifted"])["verdict"] == "unchanged"


def test_regression_names_its_cause(runs):
    diff = heaplock_json("diff", "--fail", runs["base"], runs["extra"], status=1)
    changed = [row for row in diff["changes"] if row["verdict"] == "regressed"]
    assert diff["verdict"] == "regressed" and changed[0]["name"] == "parse"
    [allocs] = [row for row in changed if figures(row, "name", "metric") == ("parse", "allocs")]
    assert allocs["new"] - allocs["base"] == 500
    assert "load" not in {row["name"] for row in changed}
    assert heaplock_json("diff", runs["extra"], runs["base"])["verdict"] == "improved"


@pytest.mark.parametrize("options, verdict", [
    (["--threshold", "49%"], "regressed"), (["--threshold", "51"], "unchanged"),
    (["--floor", "allocs=500"], "regressed"), (["--floor", "allocs=501"], "unchanged")])
def test_threshold_and_floor(runs, options, verdict):
    """parse goes from 1,000 allocations to 1,500."""
    diff = heaplock_json("diff", "--by", "allocs", *options, runs["base"], runs["extra"])
    assert diff["verdict"] == verdict


def test_rates(runs, check):
    def rate(capture):
        found = report(capture)
        return found["totals"]["allocs"] * 1e9 / found["duration_ns"]

    diff = heaplock_json("diff", "--per-second", "--by", "allocs", runs["base"], runs["extra"])
    [total] = diff["totals"]
    assert figures(total, "base", "new") == pytest.approx((rate(runs["base"]), rate(runs["extra"])))
    for factor, status in ((1.001, 0), (0.999, 1)):
        check(f"[a]\nmax_allocs_per_second = {rate(runs['base']) * factor:.0f}", runs["base"],
              status=status)


def test_process_by_pid_or_name(builds, program, record, check):
    capture = record("sh", "-c", f"{builds['base']}; {program('answers/store.c')}; :")
    [pid] = [row["pid"] for row in report(capture)["processes"] if row["command"].endswith("store")]
    for process in (pid, "store"):
        found = report(capture, "--pid", process)["by"]
        assert found["reduce"]["allocs"] == 1000 and "parse" not in found
    check("[a]\nprocess = regress\nmax_allocs = 6001", capture, status=0)
    check("[a]\nprocess = regress\nmax_allocs = 6000", capture, status=1)


def test_markdown(runs):
    for command in (["diff", runs["base"]], ["report", "--baseline", runs["base"]],
                    ["site", "parse", "--baseline", runs["base"]]):
        text = heaplock(*command, runs["extra"], "--format", "markdown").stdout
        assert "| ---" in text and "`parse`" in text and "+500" in text


def test_longer_hold_needs_several_runs(program, record):
    target = program(ROOT / "examples/slow_commit.c")
    base, new = zip(*[(record(target, "4"), record(target, "8")) for _ in range(5)])
    # How sure it can be depends on the machine. tests/unit/test_diff.c has exact verdicts.
    diff = heaplock_json("diff", "--by", "hold_ns", "--base", *base, "--new", *new)
    assert diff["verdict"] in ("regressed", "inconclusive")
    assert heaplock_json("diff", base[0], new[0])["verdict"] != "regressed"


def test_ab(builds):
    def decision(base, new, *options):
        return heaplock_json("ab", "--base", base, "--new", new, "--runs", "3",
                             *options)["decision"]

    assert decision(builds["extra"], builds["base"], "--by", "allocs") == "GO"
    assert decision(builds["base"], builds["shifted"]) == "NO-GO"
    assert decision("sleep 0.01", "sleep 0.5", "--by", "wall") != "GO"
    assert "status 1" in heaplock("ab", "--base", "true", "--new", "false", status=2).stderr


def test_phases(program, phases, tmp_path):
    assert run(program("answers/phases.c")).stdout == "not profiled\n"
    target = program("answers/phases.c", "-no-pie", "-fno-pie")
    assert record_to(tmp_path / "run.hl", target).stdout == "7 allocs, 700 bytes\n"
    for option, name, allocs in [("--phase", "warmup", 300), ("--phase", "steady", 7)]:
        assert report(phases, option, name)["by"]["handle"]["allocs"] == allocs
    assert report(phases, "--segment", "rebuild")["totals"]["allocs"] == 40
    assert report(phases, "--from", "warmup", "--to", "steady")["by"]["handle"]["allocs"] == 300


def test_header_is_valid_cpp():
    run("c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c++",
        ROOT / "include/heaplock/heaplock.h")


def test_segments_nest(program, record, check):
    capture = record(program("features/api.c"), "segments")
    segments = by_name(report(capture)["segments"])
    assert figures(segments["request"], "runs", "allocs", "bytes") == (10, 30, 1200)
    assert report(capture, "--segment", "request/parse")["totals"]["allocs"] == 20
    check("[a]\nsegment = request\nmax_allocs_per_op = 3", capture, status=0)
    check("[a]\nsegment = request\nmax_bytes_per_op = 119", capture, status=1)
    assert "\x1b" not in heaplock("report", capture).stdout


def test_pause_invents_no_leaks(program, record):
    found = report(record(program("features/api.c"), "pause"))
    assert figures(found["by"]["pause_and_resume"], "allocs", "leaked_bytes") == (2, 200)
    assert found["complete"] and "paused" in found["limitations"][0]


def test_metric_names_are_bounded(program, record):
    timeline = heaplock_json("timeline", record(program("features/api.c"), "metrics"))
    assert len({name for row in timeline["processes"][0]["intervals"]
                for name in row["metrics"]}) == 64
    assert "36 calls" in " ".join(timeline["limitations"])


def test_helper_fails_unless_profiled(program, tmp_path):
    target = program("features/api.c")
    assert run(target, "helper").stdout == "0 0\n"
    assert record_to(tmp_path / "run.hl", target, "helper").stdout == "1 0\n"


@pytest.mark.parametrize("mode", [1, 2, 3], ids=["record", "log", "abort"])
def test_tripwire(program, tmp_path, mode):
    result = record_to(tmp_path / "run.hl", program("features/api.c"), "tripwire", mode,
                       status=128 + signal.SIGABRT if mode == 3 else 0)
    assert ("site_allocate" in result.stderr) == (mode > 1)
    [hit] = report(tmp_path / "run.hl")["tripwires"]
    assert figures(hit, "name", "allocs", "bytes") == ("site_allocate", 1, 55)


def test_tripwire_for_a_phase(program, record):
    capture = record(program("answers/phases.c"), options=["--tripwire", "steady"])
    assert sum(hit["allocs"] for hit in report(capture)["tripwires"]) == 7


def test_sampling_never_hides_a_tripwire(program, tmp_path):
    target, capture = program("answers/phases.c"), tmp_path / "run.hl"
    sampled = {"HEAPLOCK_SAMPLE": "512KiB"}
    assert "HEAPLOCK_SAMPLE" in record_to(capture, target, options=["--tripwire", "steady"],
                                          env=sampled, status=2).stderr
    result = record_to(capture, target, bare=True, env=sampled | {"HEAPLOCK_TRIPWIRE": "steady"})
    assert "HEAPLOCK_SAMPLE is ignored" in result.stderr
    assert sum(hit["allocs"] for hit in report(capture)["tripwires"]) == 7


@pytest.mark.parametrize("variable, text", [
    ("HEAPLOCK_INTERVAL", "10us"), ("HEAPLOCK_DELAY", "5"), ("HEAPLOCK_MAX_SIZE", "1,5GB"),
    ("HEAPLOCK_TRIPWIRE_ACTION", "warn")])
def test_both_halves_refuse_the_same_settings(tmp_path, variable, text):
    for bare in (False, True):
        assert variable in record_to(tmp_path / "run.hl", "true", bare=bare, env={variable: text},
                                     status=0 if bare else 2).stderr


def test_budgets_are_exact(check, phases, tmp_path):
    rule = "[warm]\nfunction = hand*\nphase = steady\nmax_allocs = "
    check(rule + "7", phases, status=0)
    assert "handle" in check(rule + "6", phases, status=1).stdout
    verdict = json.loads(check(rule + "0", phases, "--json", "--junit", tmp_path / "junit.xml",
                               status=1).stdout)
    assert not verdict["passed"] and verdict["rules"][0]["limits"][0]["value"] == 7
    assert "handle" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


def test_idle_function_passes_and_forbidden_callee_fails(check, runs):
    check("[a]\nfunction = checksum\nmax_allocs = 0", runs["base"], status=0)
    check("[a]\nfunction = main\nforbid = parse", runs["base"], status=1)
    check("[a]\nfunction = load\nforbid = parse", runs["base"], status=0)
    check("[a]\nfunction = parse\nforbid = main", runs["base"], status=0)


@pytest.mark.parametrize("text", [
    "\ufeff[a]\r\nfunction = handle\r\nphase=steady\r\nmax_bytes = 699\r\n",
    "[A rule] # why\n  FUNCTION = \"handle\" ; quoted\n\tPhase: steady\n  Max_Bytes = 0.5 KIB # n",
    "[a]\nmax_allocs = 1_00\nmax_wait_p95 = 100 µs\nmax_alloc_share = 100%\nmax_wait_ns = 5",
    "[" + "long title " * 30 + "]\nfunction = " + "*" * 300 + "handle\nmax_allocs = 306",
])
def test_budgets_as_people_type_them(check, phases, text):
    assert check(text, phases, status=1).stdout.count("FAIL ") == 1


@pytest.mark.parametrize("text, words", [
    ("[a]\nfunction = handel\nmax_allocs = 0", ["line 2", "'handle'"]),
    ("[a]\nphase = stedy\nmax_allocs = 0", ["line 2", "'steady'"]),
    ("[a]\n\nmax_alocs = 0", ["line 3", "max_allocs"]),
    ("[a]\nmax_wait_p95 = 100", ["line 2", "unit"]),
    ("[a]\nmax_allocs = 1,500", ["line 2", "1,500"]),
    ("[a]\nmax_allocs = 1\nmax_allocs = 2", ["line 3", "line 2"]),
    ("[a]\nmax_allocs_per_op = 1", ["line 2", "segment"]),
    ("[a]\nfunction = handle", ["line 1", "limits nothing"]),
    ("[a]\nmax_allocs 5", ["line 2", "key = value"]),
    ("max_allocs = 5", ["line 1", "[title]"]),
    ("# nothing", ["no rules"]),
])
def test_budget_mistakes(check, phases, text, words):
    message = check(text, phases, status=2).stderr
    assert all(word in message for word in ["budget.ini", *words]), message


def test_first_budget(runs, tmp_path):
    budget = tmp_path / "budget.ini"
    heaplock("check", "--init", "--budget", budget, runs["base"])
    heaplock("check", "--budget", budget, runs["shifted"])
    heaplock("check", "--budget", budget, runs["extra"], status=1)
    heaplock("check", "--init", "--budget", budget, runs["base"], status=2)


def test_inexact_captures_never_pass(check, program, record):
    generous = "[a]\nmax_allocs = 1_000_000"
    check(generous, record(program("answers/store.c", "-static")), status=1)
    for options in (["--sample", "512KiB"], ["--paused"]):
        check(generous, record(program("answers/store.c"), options=options), status=2)


def test_example_budget(program, record):
    for flags, status in (([], 1), (["-DFIXED"], 0)):
        capture = record(program(ROOT / "examples/audio_loop.c", *flags))
        heaplock("check", "--budget", ROOT / "examples/audio_loop.ini", capture, status=status)
