"""The dashboard's figures are the command line's."""

import random

import pytest
from pytest import approx

from harness import HEAPLOCK, by_name, heaplock_json, report, started, wait_until

INTERVAL_NS = 20_000_000
FUNCTIONS = ["churn", "replace", "update", "descend", "work"]
METRICS = ["allocs", "bytes", "growth_bytes", "alloc_share_pct", "temporary_allocs", "wait_ns",
           "wait_p95_ns", "wait_max_ns", "hold_ns", "caused_wait_ns", "locked_allocs"]


@pytest.fixture(scope="module")
def family(program, record):
    return record(program("answers/family.c"), options=["--interval", "20ms"])


def random_selection(rng, whole, end_ns):
    """The same one as the page's state, and as options."""
    state, options = {}, []
    if rng.random() < 0.6:
        state["from"], state["to"] = sorted(
            step * INTERVAL_NS for step in rng.sample(range(end_ns // INTERVAL_NS), 2))
        options += ["--from", f"{state['from']}ns", "--to", f"{state['to']}ns"]
    if rng.random() < 0.6:
        thread = rng.choice([thread for thread in whole["threads"] if thread["tid"]])
        state["process"] = thread["pid"]
        options += ["--pid", thread["pid"]]
        if rng.random() < 0.5:
            state["thread"] = thread["tid"]
            options += ["--thread", thread["tid"]]
    for key, names in (("focus", FUNCTIONS), ("exclude", FUNCTIONS[:4]), ("hide", FUNCTIONS[:4]),
                       ("segment", ["request", "store"])):
        if rng.random() < 0.25:
            state[key] = rng.choice(names)
            options += [f"--{key}", state[key]]
    return state, options


def nonzero(values):
    return approx({name: value for name, value in values.items() if value})


def compare(page, capture, state, options, metric):
    found = report(capture, *options, "--top", 1000)
    story = f"{state} {metric}"
    page.go(**state)
    if any("stopped or starved" in text for text in found["limitations"]) or \
            "widened" in page.text(".filters"):
        return False  # a busy machine kept `record` from ending a tick there
    for key, value in page.headlines().items():
        lacks_peak = key == "peak_bytes" and {"from", "thread", "segment", "process"} & set(state)
        assert value == found["totals"][key] or (value is None and lacks_peak), f"{story} {key}"

    page.go(**state, view="stacks", metric=metric, function="churn")
    rows = [row for row in found["functions"] if row["name"] in FUNCTIONS]
    for column, expected in (("total", {row["name"]: row[metric] for row in rows}),
                             ("self", {row["name"]: row["self"][metric] for row in rows})):
        shown = {name: value for name, value in page.values("Hot spots", column).items()
                 if value and name in FUNCTIONS}
        assert shown == nonzero(expected), f"{story} {column}"
    if found["by"].get("churn", {}).get("allocs"):
        page.go(**state, view="stacks", metric="allocs", function="churn")
        callers = heaplock_json("site", "churn", "--by", "allocs", capture, *options)["callers"]
        assert page.values("callers", "allocs") == {row["name"]: row["value"] for row in callers}

    page.go(**state, view="locks")
    lock = by_name(heaplock_json("locks", capture, *options)["locks"]).get("table_lock", {})
    for key in ("wait_ns", "acquisitions", "wait_p95_ns", "hold_ns", "locked_allocs"):
        if lock.get("acquisitions"):
            assert page.values("Locks", key)["table_lock"] == lock[key], f"{story} {key}"
    return True


def compare_at_random(page, capture, fixed, seed, count):
    rng, whole, compared = random.Random(seed), report(capture), 0
    for _ in range(count):
        state, options = random_selection(rng, whole, min(whole["duration_ns"], 700_000_000))
        compared += compare(page, capture, state | fixed, options, rng.choice(METRICS))
    assert compared


def test_random_selections(page, family):
    page.export(family)
    compare_at_random(page, family, {}, seed=19, count=40)


@pytest.mark.unsanitized
def test_random_selections_of_a_live_capture(page, program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--interval", "20ms", "-o", capture,
                 program("answers/family.c"), "stay") as target:
        assert target.stdout.readline() == "ok\n"
        with started(HEAPLOCK, "serve", tmp_path) as server:
            page.open(server.stdout.readline().strip())
            page.wait(".headline")
            compare_at_random(page, capture, {"capture": "run.hl"}, seed=20, count=12)


@pytest.mark.unsanitized
def test_a_range_survives_widening_slices(page, program, tmp_path):
    """After 1.5 s, the page's slices of this run are 10 ms wide."""
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--interval", "1ms", "-o", capture,
                 program("answers/family.c"), "stay") as target:
        assert target.stdout.readline() == "ok\n"
        wait_until(lambda: report(capture)["duration_ns"] > 1.6e9)
        ranges = [(start, start + 13_000_000) for start in range(201_000_000, 400_000_000, 10**7)]
        allocs = ({"from": start, "to": end, "allocs": report(
            capture, "--from", f"{start}ns", "--to", f"{end}ns")["totals"]["allocs"]}
            for start, end in ranges)
        chosen = next(each for each in allocs if each["allocs"])
        with started(HEAPLOCK, "serve", tmp_path) as server:
            page.open(f"{server.stdout.readline().strip()}#from={chosen['from']}&to={chosen['to']}")
            page.wait(".headline")
            assert page.headlines()["allocs"] == chosen["allocs"]


def test_a_range_between_edges_is_widened_and_says_so(page, family):
    page.export(family, **{"from": 101_000_000, "to": 199_000_000})
    assert "widened" in page.text(".filters") and page.headlines()["allocs"] > 0


def compared_totals(page):
    return [float(value) for value in
            page.each("[data-key=total]", "it.dataset.values")[0].split(",")]


@pytest.mark.parametrize("options", [[], ["--from", "200ms"]], ids=["whole", "from"])
def test_live_heap_is_the_timelines(page, family, options):
    """Children end with blocks live, which then are not."""
    intervals = heaplock_json("timeline", family)["total"]["intervals"]
    heaps = {row["end_ns"]: row["heap_bytes"] for row in intervals
             if row["end_ns"] >= 200e6 and row["heap_bytes"] is not None}
    page.export(family, *options)
    for first, second in zip(heaps, list(heaps)[3:]):
        page.go(view="comparison", first=first, second=second)
        assert compared_totals(page) == [heaps[first], heaps[second]]


def test_charts_follow_a_process(page, family):
    page.export(family)
    for process in report(family)["processes"]:
        intervals = heaplock_json("timeline", "--pid", process["pid"], family)["total"]["intervals"]
        page.go(process=process["pid"])
        shown, unit = page.text(".chart[data-key=heap_bytes] strong").split()
        assert unit == "KiB" and float(shown) == approx(
            max(row["heap_bytes"] or 0 for row in intervals) / 1024, rel=0.006)


def test_thread_time_is_the_reports(page, family):
    times = [process["time"] for process in report(family)["processes"]]
    page.export(family)
    whole = sum(time["thread_ns"] for time in times)
    for key in ("wait_ns", "rest_ns"):
        shown = page.text(f".chart[data-key=thread_ns] .legend [data-key={key}]").split()[-1]
        assert float(shown[:-1]) == approx(100 * sum(time[key] for time in times) / whole, abs=0.06)


def test_verdicts_are_diffs(page, program, record):
    base, new = (record(program("answers/printer.c", *flags)) for flags in ([], ["-DNO_DOUBLING"]))
    page.export(new, "--baseline", base, view="comparison", metric="allocs")
    assert page.values("Changes", "change")["grow_buffer"] == 1024 - 11
    assert page.cells("Changes", "verdict")[0] == "regressed"
    assert "regressed, most of all in grow_buffer" in page.text("[data-key=verdict]")
    page.go(view="comparison", metric="hold_ns")
    assert "inconclusive: one run" in page.text("[data-key=total]")
    assert not page.texts("span.more, span.less")
    page.go(view="comparison", metric="hold_ns", focus="publish")
    assert "may be noise" in page.text(".notices") and not page.texts("span.more, span.less")

    sampled = record(program("answers/printer.c"), options=["--sample", "64KiB"])
    page.export(sampled, "--baseline", base, view="comparison")
    assert "MiB → ~" in page.text("[data-key=total]")


def test_a_process_is_compared_with_its_like(page, program, record, family):
    base = record(program("answers/family.c"))
    page.export(family, "--baseline", base, view="comparison", metric="acquisitions",
                focus="update", process=report(family)["processes"][-1]["pid"])
    assert compared_totals(page) == [240, 240]


def test_sampling_noise_has_no_colour(page, program, record):
    """A handful of samples cannot tell this heap from none."""
    capture = record(program("answers/family.c"), options=["--sample", "256KiB"])
    page.export(capture, view="comparison")
    assert "may be noise" in page.text(".notices") and not page.texts("span.more, span.less")


def test_time_that_was_not_recorded_has_no_figures(page, program, record):
    page.export(record(program("answers/family.c"), options=["--delay", "300ms"]),
                **{"from": 0, "to": 200_000_000})
    assert set(page.headlines().values()) == {None}
    for view, selector in (("threads", ".story"), ("comparison", "[data-key=total]")):
        page.view(view)
        assert "Nothing that is selected" in page.text(selector) or "— → —" in page.text(selector)


def test_growth_has_one_sign(page, program, record):
    """In the second phase, `trim` frees 300,000 of its bytes and keeps 1,000 more."""
    capture = record(program("answers/shrinking.c"))
    page.export(capture, metric="growth_bytes")
    page.click("button.phase:text-is('second')")
    page.view("stacks")
    assert page.values("Hot spots", "total")["trim"] == 1000 - 300000
    bars = dict(page.each("td.self", "[it.parentNode.firstChild.title, it.style.cssText]"))
    assert bars["trim"] == "--share: 100%;" and bars["gather"].startswith("--share: 10.0")
    page.focus(".flame")
    for _ in range(20):
        page.press("ArrowDown")
    assert "trim" in page.text(".tooltip") and "growth: −292 KiB" in page.text(".tooltip")


@pytest.mark.unsanitized
def test_a_pruned_page_has_exact_callers(page, program, record):
    capture = record(program("answers/maze.c"))
    page.export(capture, view="stacks", metric="allocs", function="leaf")
    assert "pruned" in page.text(".notices")
    assert page.values("callers", "allocs") == {"left": 2**16, "right": 2**16}
    assert "≥" not in page.text('table[aria-label="callers"]')
    page.go(view="stacks", metric="allocs", function="leaf", focus="main")
    assert "≥" in page.text('table[aria-label="callers"]')
    for selector, mark in (("focus", "≥"), ("exclude", "≤")):
        page.go(**{selector: "leaf"})
        assert page.text(".headline[data-key=allocs] strong").startswith(mark)
    page.view("info")
    assert "Pruned" in page.text("main")


@pytest.mark.unsanitized
def test_threads_that_are_pooled_have_no_figures(page, program, record):
    capture = record(program("answers/maze.c"), "threads")
    whole = report(capture, "--top", 1000)
    page.export(capture)
    assert page.headlines()["allocs"] == whole["totals"]["allocs"]
    workers = sorted((row for row in whole["threads"] if row["allocs"] >= 4096),
                     key=lambda row: row["allocs"])
    for thread, allocs in ((workers[0], None), (workers[-1], workers[-1]["allocs"])):
        page.go(process=thread["pid"], thread=thread["tid"])
        assert page.headlines()["allocs"] == allocs
        assert ("--thread" in page.text(".filters")) == (allocs is None)
