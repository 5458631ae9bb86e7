"""Each figure is right, or says that it is not. tests/unit/test_figures.c has the rarer cases."""

import json
import re
import signal
import time

import pytest

from harness import (HEAPLOCK, PROGRAMS, by_name, figures, heaplock, heaplock_json, record_to,
                     report, run, started)

MIB = 2**20


def check(capture, budget, *options, status):
    path = capture.parent / "budget.ini"
    path.write_text(f"[rule]\n{budget}\n", encoding="utf-8")
    return heaplock("check", "--budget", path, capture, *options, status=status)


def page_data(capture, *options):
    path = capture.parent / "page.html"
    heaplock("export", "--force", "-o", path, capture, *options)
    page = path.read_text(encoding="utf-8")
    return json.JSONDecoder().raw_decode(page, page.index('{"version"'))[0]


def ask(server, line):
    print(line, file=server.stdin, flush=True)
    assert server.stdout.readline() == "ok\n"


@pytest.fixture(scope="module")
def stages(program, record):
    return record(program("answers/stages.c"))


@pytest.mark.parametrize("phase, growth, peak", [
    ("fill", 10**7, 10**7), ("idle", 0, 10**7), ("empty", -10**7, 10**7), ("after", 0, 500)])
def test_growth_and_peak_of_a_phase(stages, phase, growth, peak):
    keys = ("growth_bytes", "peak_bytes", "leaked_bytes")
    selected = report(stages, "--phase", phase)
    assert figures(selected["totals"], *keys) == (growth, peak, 0)
    assert figures(selected["by"]["main"], *keys) == (growth, peak, 0)
    assert figures(by_name(report(stages)["phases"])[phase], *keys) == (growth, peak, 0)
    for split in ("size_classes", "threads", "processes"):
        assert sum(row["growth_bytes"] for row in selected[split]) == growth
    columns = page_data(stages, "--phase", phase)["current"]["events"]["columns"]
    assert sum(columns.get("growth_bytes", [])) == growth
    assert sum(columns.get("leaked_bytes", [])) == 0


def test_budget_and_export_of_a_phases_growth(stages):
    check(stages, "phase = fill\nmax_growth_bytes = 9999999", status=1)
    check(stages, "phase = empty\nmax_growth_bytes = 0", status=0)
    folded = heaplock("export", "--format", "folded", "-o", "-", "--by", "growth", "--phase",
                      "fill", stages)
    assert folded.stdout.endswith("site_fill 10000000\n")


def test_sizes_add_up(stages):
    def allocs(*sizes):
        return report(stages, *(f"--size={size}" for size in sizes))["totals"]["allocs"]

    assert (allocs("500"), allocs("10000"), allocs("500", "10000")) == (1, 1000, 1001)
    assert allocs("..1KiB", "500", "1MiB..") == 1


# The arguments of heap_shape.c.
SHAPES = {
    "steady churn": (0, 0, 8192, 4096, 30),
    "growth": (100000, 200, 0, 0, 0),
    "tiny": (10, 100, 10, 100, 20000),
    "large churn beside small": (100000, 100, 2, 4 * MIB, 500),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("shape", SHAPES)
def test_sampled_errors_hold(program, record, shape):
    """An error that holds 95% of the time fails in 7 runs of 20 once in 30,000 tries."""
    kept, kept_size, slots, slot_size, _ = SHAPES[shape]
    leaked, churned = kept * kept_size, slots * slot_size
    truths = {("all", "peak_bytes"): leaked + churned, ("all", "leaked_bytes"): leaked,
              ("all", "growth_bytes"): leaked, ("fill", "growth_bytes"): leaked + churned,
              ("churn", "peak_bytes"): leaked + churned, ("churn", "growth_bytes"): 0,
              ("drain", "growth_bytes"): -churned}
    misses = dict.fromkeys(truths, 0)
    for _ in range(20):
        found = report(record(program("answers/heap_shape.c"), *SHAPES[shape],
                              options=["--sample", "512KiB"]))
        rows = by_name(found["phases"]) | {"all": found["totals"]}
        for (row, key), truth in truths.items():
            misses[row, key] += abs(rows[row][key] - truth) > rows[row]["errors"][key]
    assert max(misses.values()) < 7, misses


def test_large_blocks_are_hardly_estimates(program, record):
    """Blocks of 64 MiB are always sampled, which leaves only the small ones that may be missed."""
    capture = record(program("answers/heap_shape.c"), 1, 64 * MIB, 1, 64 * MIB, 100,
                     options=["--sample", "512KiB"])
    totals = report(capture)["totals"]
    assert totals["peak_bytes"] == 128 * MIB
    assert 1.5 * MIB <= totals["errors"]["peak_bytes"] < 2 * MIB


def test_record_is_stopped(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("features/server.c")) as server:
        ask(server, "keep 1")
        server.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        heaplock("ctl", "snapshot", capture, "--name", "before")
        ask(server, "keep 20")
        time.sleep(0.5)
        ask(server, "keep 300")
        heaplock("ctl", "snapshot", capture, "--name", "after")
        before, after = (row["time_ns"] for row in heaplock_json("timeline", capture)["commands"])
        middle = f"{(before + after) // 2}ns"
        assert report(capture, "--to", middle)["totals"]["allocs"] is None
        time.sleep(0.3)
        server.send_signal(signal.SIGCONT)
        server.stdin.close()
        assert server.wait() == 0

    for bound in ("--from", "--to"):
        found = report(capture, bound, middle)
        assert figures(found["totals"], "allocs", "peak_bytes", "wait_ns") == (None, None, None)
        for budget in ("max_allocs = 1000", "forbid = site_keep"):
            assert "stopped" in check(capture, budget, bound, middle, status=2).stderr
    assert report(capture, "--from", "before", "--to", "after")["by"]["site_keep"]["allocs"] == 320
    assert report(capture, "--from", "0s", "--to", "1h")["by"]["site_keep"]["allocs"] == 321

    timeline = heaplock_json("timeline", capture)
    for intervals in (timeline["total"]["intervals"], timeline["processes"][0]["intervals"]):
        assert sum(row["allocs"] or 0 for row in intervals) == report(capture)["totals"]["allocs"]
        inside = [row for row in intervals if before <= row["start_ns"] <= after]
        assert inside
        for row in inside:
            assert figures(row, "allocs_per_s", "wait_ns", "heap_bytes") == (None, None, None)
            assert row["allocs"] != 0 and row["acquisitions"] != 0
    assert not [edge for edge in page_data(capture)["current"]["edges_ns"] if before < edge < after]


def test_live_capture_is_not_stalled(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--interval", "10m", "-o", capture,
                 program("features/server.c")) as server:
        ask(server, "keep 5")
        assert report(capture, "--to", "1h")["by"]["site_keep"]["allocs"] == 5
        for row in heaplock_json("timeline", capture)["total"]["intervals"]:
            assert row["allocs_per_s"] is not None


def test_range_without_recorded_time(program, record, stages):
    assert report(stages, "--from", "1h")["totals"]["allocs"] is None
    check(stages, "max_allocs = 0", "--from", "1h", status=2)
    heaplock("check", "--init", stages, "--from", "1h", status=2)
    paused = record(program("answers/stages.c"), options=["--paused"])
    assert report(paused)["totals"]["allocs"] == 0
    assert report(paused, "--to", "1h")["totals"]["allocs"] is None


def test_sums_and_the_peak_are_labelled_apart(program, stages, tmp_path):
    capture, target = tmp_path / "run.hl", program("answers/stages.c")
    summary = record_to(capture, "sh", "-c", f"{target}; {target}; true").stderr
    pid = report(capture)["peak_pid"]
    for text in (summary, heaplock("report", capture).stdout,
                 heaplock("site", "site_fill", capture).stdout):
        assert f"peak 9.54 MiB in one process (stages, pid {pid})" in text
        assert re.search(r"allocations.* over 3 processes", text)
    assert page_data(capture)["info"]["sum_scope"] == " over 3 processes"
    assert "peak 9.54 MiB, live at exit 0 B, temporary " in heaplock("report", stages).stdout


def test_budget_with_one_hidden_heap(program, record):
    hidden = program("answers/size_classes.c", PROGRAMS / "answers/pool_allocator.c")
    capture = record("sh", "-c", f"{hidden}; {program('answers/stages.c')}; true")
    assert "allocator linked in" in check(capture, "max_allocs = 1000000", status=2).stderr
    check(capture, "max_acquisitions = 1000000", status=0)
    check(capture, "process = stages\nmax_allocs = 1001", status=0)


@pytest.mark.parametrize("debug", [[], ["-g"]], ids=["symbols", "dwarf"])
@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_names(record, tmp_path, mangling, debug):
    run("rustc", "-O", *mangling, *debug, PROGRAMS / "answers/names.rs", "-o", tmp_path / "names")
    capture = record(tmp_path / "names")
    allocs = {name: row["allocs"] for name, row in report(capture)["by"].items()}
    assert allocs["<names::Order as core::clone::Clone>::clone"] == 1000
    assert allocs["<names::Order as core::default::Default>::default"] == 1
    assert allocs["<names::Größe as names::part::Pack>::pack"] == 30
    assert allocs["names::größe"] == 7
    assert not [name for name in allocs if "$" in name or name.startswith(("_ZN", "_R"))]
    check(capture, "function = *Order*clone\nmax_allocs = 999", status=1)
    check(capture, "function = *Order*clone\nmax_allocs = 1000", status=0)
    check(capture, "forbid = names::größe", status=1)
