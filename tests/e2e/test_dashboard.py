"""Using an exported dashboard. test_page_figures.py compares its figures with the commands'."""

import pytest

from browser import KINDS, browser
from harness import HEAPLOCK, PROGRAMS, heaplock, report, started

pytestmark = pytest.mark.unsanitized  # test_page_figures.py and test_serve.py cover the C side


@pytest.fixture(scope="module")
def mixed(program, record):
    store, blame, api = (program(name) for name in
                         ("answers/store.c", "answers/blame.c", "features/api.c"))
    return record("sh", "-c", f"{store}; {blame}; {api} segments # </script><img src=x>")


@pytest.fixture(scope="module")
def family(program, record):
    return record(program("answers/family.c"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_view(program, record, mixed, kind):
    with browser(kind) as page:
        page.export(mixed, "--baseline", record(program("answers/store.c")))
        totals, seen = report(mixed)["totals"], page.headlines()
        assert seen == {key: totals[key] for key in seen}
        page.drag(".overlay", 0.3, 0.8)
        state = page.state()
        ranged = report(mixed, "--from", f"{state['from']}ns", "--to", f"{state['to']}ns")["totals"]
        assert page.headlines()["wait_ns"] == ranged["wait_ns"]
        page.click(".chip")

        page.press("2")
        page.press("/")
        page.fill(":focus", "store_upd")
        page.click("td.name")
        assert page.cells("callers") == ["tag_stream", "frame_pipeline", "workflow"]
        page.button("Focus")
        page.click("[type=checkbox]")
        page.focus(".flame")
        page.press("ArrowDown")
        page.press("Enter")
        page.open(page.evaluate("location.href"))
        assert page.each("[data-key='Reset zoom']", "it.disabled") == [False]
        page.fill("[type=search]", "")
        page.view("overview")
        assert page.headlines()["allocs"] == 1000
        page.click(".chip")

        page.view("locks")
        page.click("td[title=ledger_lock]")
        assert "slow_holder blame.c:" in page.cells("Waiters against holders", "holder")[0]
        page.view("threads")
        assert "slow_holder" in page.text(".story")
        page.view("processes")
        pids = {row["pid"] for row in report(mixed)["processes"]}
        assert len(page.cells("Processes")) == len(pids)
        page.view("comparison")
        page.choose("[aria-label=Metric]", "acquisitions")
        assert "victim" in page.cells("Changes")
        page.choose("[aria-label=Compare]", "points")
        page.view("info")
        assert "</script><img src=x>" in page.text("main") and not page.texts("img")
        page.button("Switch theme")
        assert page.evaluate("document.documentElement.dataset.theme") == "dark"


def test_sites_under_a_filter_are_the_analyzers(page, program, record):
    """Below an --alloc-fn, even the user's own code is no site."""
    page.export(record(program("answers/store.c")), "--alloc-fn", "store_update",
                **{"from": 0, "to": 10**15})
    assert page.cells("Top sites by bytes")[:4] == [
        "render", "tag_stream", "frame_pipeline", "workflow"]


def test_a_lock_that_is_seen_only_in_waits(page, program, record):
    page.export(record(program("waits/kinds.cpp", "-std=c++20"), "semaphore"), view="locks")
    name, p95, held = (page.cells("Locks", key)[0] for key in ("name", "wait_p95_ns", "hold_ns"))
    assert (name, p95[0], held) == ("turnstile", "≤", "—")


def test_the_accounts_lead_to_their_stacks(page, program, record, tmp_path):
    page.export(record(program("memory/parts.c"), cwd=tmp_path))
    assert page.each(".chart", "it.dataset.key")[:2] == ["rss_bytes", "thread_ns"]
    assert [entry.split()[0] for entry in page.texts("[data-key=rss_bytes] .legend > *")][:4] == [
        "allocator", "mappings", "files", "other"]
    assert "mappings 44.0 MiB" in page.text("[data-key=memory]")
    sites = ["site_private", "site_shared", "site_file"]
    assert page.cells("Top sites by mapped in RAM") == sites
    page.click(".legend [data-key=rss_mmap_bytes]")
    assert page.cells("Hot spots")[:3] == sites
    page.view("overview")
    page.click(".legend [data-key=idle_ns]")
    assert page.state()["metric"] == "idle_ns"


def test_lost_blocks_are_everywhere(page, program, record):
    page.export(record(program("answers/printer.c", "-DLEAKS"), options=["--leak-check"]))
    assert page.headlines()["lost_bytes"] == 300 * 64
    assert page.cells("Top sites by lost") == ["parse_number"]
    page.view("processes")
    assert page.cells("Processes", "lost_bytes") == ["18.8 KiB"]


def test_a_deadlock_comes_first(page, program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("waits/stuck.c"), "mutex") as target:
        assert target.stdout.readline() == "ok\n"
        page.export(capture)
        assert page.texts("main h2")[0].startswith("Deadlock")
        assert "holds accounts" in page.text(".deadlocks")
        target.stdin.close()
        target.wait()
    page.export(capture, view="threads")
    assert len(page.texts(".wait")) == 3 and "It was held by" in page.text(".story")


def test_a_long_wait_is_linked_to_its_holder(page, mixed):
    page.export(mixed, view="threads")
    page.click(".wait[title*=ledger_lock] >> nth=-1")  # the longest, which is on top
    waiter, _, site, holder, holder_site = page.texts(".story button")
    assert (site, holder_site) == ("victim", "slow_holder") and waiter != holder
    assert page.texts("tr:has(.hold) .thread") == [holder] and page.texts(".hold i") == [""]
    page.click(f".story :text-is('{holder}')")
    assert holder in page.text(".filters")


def test_a_waiter_and_its_holder_open_on_their_metrics(page, mixed):
    page.export(mixed)
    for name, metric in (("victim", "wait_ns"), ("slow_holder", "caused_wait_ns")):
        page.go(view="locks", lock="ledger_lock")
        page.click(f"button[title={name}]")
        assert page.state()["metric"] == metric and page.cells("callers")


def test_processes_are_told_apart_and_picked(page, family):
    page.export(family, view="processes")
    assert page.cells("Processes") == ["family", "└ family child alpha", "└ family child beta"]
    assert page.cells("Processes", "ended") == ["exit 0", "exit 0", "exit 3"]
    page.click("td.name:has-text('beta')")
    page.view("locks")
    assert page.values("Locks", "acquisitions")["table_lock"] == 3 * 20
    page.view("threads")
    assert len(page.texts("td.thread")) == 4
    page.view("processes")
    page.click("td.name")
    page.click("[type=checkbox]")
    page.view("locks")
    assert page.values("Locks", "acquisitions")["table_lock"] == 3 * (40 + 20 + 20)


def test_long_commands_keep_the_words_that_differ(page, record):
    common = " ".join(f"-I/usr/include/folder{number}" for number in range(6))
    script = "; ".join(f"/bin/true {common} /src/{name}.c {common} /tmp/{number}.s"
                       for number, name in enumerate(["parse", "print"]))
    page.export(record("sh", "-c", f"{script}; :"), view="processes")
    assert page.cells("Processes")[1:] == ["└ true … parse.c … 0.s", "└ true … print.c … 1.s"]


def test_a_segment_selects_only_itself(page, family):
    page.export(family)
    page.click(".lane:has-text('Segment store') button")
    assert page.headlines()["allocs"] == 3 * (40 + 20 + 20) * 20


def test_what_ignores_the_range_says_so(page, family):
    page.export(family)
    assert "whatever is selected" not in page.text("main")
    page.drag(".overlay", 0.3, 0.8)
    assert "Signals are for the whole run" in page.text("main")
    page.view("info")
    assert "for the whole run" in page.text(".notices")


def test_the_commands_filter_and_an_unknown_function_are_shown(page, family):
    page.export(family, "--focus", "update", view="locks", exclude="elsewhere")
    assert "--focus update" in page.text(".filters")
    assert "no function elsewhere" in page.text(".filters")


def test_a_drag_replaces_the_picked_points(page, family):
    page.export(family, view="comparison", second=0)
    page.view("overview")
    page.drag(".overlay", 0.3, 0.8)
    page.view("comparison")
    state = page.state()
    assert page.each("select[aria-label$=point]", "it.value") == [state["from"], state["to"]]


def test_long_names_differ_and_are_found_as_drawn(page, program, record):
    page.export(record(program("answers/long_names.cpp")), view="stacks")
    labels = page.cells("Hot spots")
    assert len(set(labels)) == len(labels)
    assert any(place.startswith("long_names.cpp:") for place in page.cells("Hot spots", "place"))
    drawn = {text for text in page.evaluate("drawn") if "…" in text}
    assert drawn
    for text in drawn:
        page.fill("[type=search]", text)
        assert page.cells("Hot spots"), text


def test_keys_and_links_in_a_deep_graph(page, record):
    deep = "def f(n):\n    return f(n - 1) if n else bytearray(9**7)\nkept = f(70)"
    page.export(record("/usr/bin/python3", "-c", deep), view="stacks")
    page.focus(".flame")
    steps = page.evaluate("history.length")
    page.press("Escape")
    assert page.evaluate("history.length") == steps
    for key in ["ArrowDown"] * 60 + ["Enter"]:
        page.press(key)
    page.open(page.evaluate("location.href"))
    [(top, height)] = page.each(".flame", "[it.scrollTop, it.clientHeight]")
    assert top <= 60 * 20 < top + height - 20
    page.focus(".flame")
    for key in ("ArrowUp", "ArrowUp", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.press(key)
    assert page.state()["zoom"].count(".") == 60


def test_arrow_keys_follow_a_zoom_to_a_small_frame(page, program, record):
    page.export(record(program("answers/printer.c")), view="stacks", reverse=1)
    page.focus(".flame")
    for key in ("ArrowDown", "ArrowRight", "Enter", "ArrowUp", "ArrowDown"):
        page.press(key)
    assert "load_rows" in page.text(".tooltip")


def test_labels_do_not_overprint(page, program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("features/server.c")) as target:
        print("keep 1", file=target.stdin, flush=True)
        target.stdout.readline()
        for number in range(12):
            heaplock("ctl", "snapshot", "--name", f"a rather long name for it, {number}", capture)
    page.export(capture)
    boxes = sorted(page.each(".card:first-of-type .moment span:not([style*=hidden])",
                             "[it.getBoundingClientRect().left, it.getBoundingClientRect().right]"))
    assert boxes and all(left[1] <= right[0] for left, right in zip(boxes, boxes[1:]))


def test_a_short_range_has_two_ends(page, program, record):
    page.export(record(program("answers/shrinking.c")))
    page.click("button.phase:text-is('second')")
    start, end = page.text(".chip").removesuffix(" ✕").split(" to ")
    assert start != end


def test_source_is_embedded_only_on_request(page, program, record):
    capture = record(program("answers/printer.c"))
    source = PROGRAMS / "answers/printer.c"
    line = source.read_text().splitlines().index("        cache[i] = malloc(1000000);") + 1
    for options in ([], ["--source"]):
        page.export(capture, *options, view="stacks", function="fill_cache")
        assert page.texts("tr:has(.source):has(.bytes:not(:empty)) .line") == [str(line)]
        assert ("malloc(1000000)" in page.text(".details")) == bool(options)
        assert ("cache[i]" in capture.with_name("page.html").read_text()) == bool(options)
