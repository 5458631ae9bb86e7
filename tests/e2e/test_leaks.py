"""Lost blocks against reachable ones, and suppressions."""

import signal

import pytest

from harness import (HEAPLOCK, ask, figures, heaplock, heaplock_json, preloaded, record_to, report,
                     run, skip_unless_it_runs, started, wait_until)

LOST = ("lost_allocs", "lost_bytes", "directly_lost_bytes")
HIDING = {"lost_plainly": (10, 480, 480), "lost_before_free_chunk": (1, 4008, 4008),
          "lost_payload": (5, 5000, 0), "lost_list": (5, 80, 16), "lost_cycle": (2, 32, 16),
          "lost_with_its_holder": (1, 700, 700), "lost_by_thread": (1, 900, 900)}
ALL_LOST = sum(row[1] for row in HIDING.values())


@pytest.fixture(scope="module", autouse=True)
def may_trace():
    skip_unless_it_runs("strace", "true")


def lost_by_site(found):
    return {name: figures(row["self"], *LOST) for name, row in found["by"].items()
            if row["self"]["lost_allocs"]}


def search(capture, *command, bare=False, **options):
    return record_to(capture, *command, bare=bare, env={"HEAPLOCK_LEAK_CHECK": 1}, **options)


@pytest.fixture(scope="module")
def hiding(program, record):
    return record(program("memory/hiding.c"), options=["--leak-check"], status=3)


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("way", ["", "thread"])
@pytest.mark.parametrize("flags", [(), ("-O0", "-no-pie")], ids=str)
def test_lost_is_told_from_kept(program, tmp_path, bare, way, flags):
    capture = tmp_path / "run.hl"
    result = search(capture, program("memory/hiding.c", *flags), way, bare=bare, status=3)
    assert result.stdout == "done\n" and (result.stderr == "" or not bare)
    found = report(capture)
    assert lost_by_site(found) == HIDING and found["limitations"] == []
    assert len([name for name in found["by"] if name.startswith("kept_")]) == 17
    assert found["processes"][0]["memory"]["rss_bytes"]


@pytest.mark.parametrize("library", ["-ljemalloc", "-lmimalloc", "-l:libtcmalloc_minimal.so.4"])
def test_under_other_allocators(program, tmp_path, library):
    search(tmp_path / "run.hl", program("memory/hiding.c", "-Wl,--no-as-needed", library), status=3)
    lost = lost_by_site(report(tmp_path / "run.hl"))
    lost.pop("MallocExtension::Register", None)  # tcmalloc does lose that
    assert set(lost) <= set(HIDING) and lost["lost_payload"] == HIDING["lost_payload"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("arguments, blocks", [((), 32), (("cycle",), 2)], ids=str)
def test_mains_dead_frames_hide_nothing(program, tmp_path, level, arguments, blocks):
    search(tmp_path / "run.hl", program("memory/returning.cpp", level), *arguments)
    assert report(tmp_path / "run.hl")["totals"]["lost_allocs"] == blocks


@pytest.mark.parametrize("way", ["write", "writev", "sendmsg"])
def test_a_write_that_the_exit_outlasts_is_whole(program, tmp_path, way):
    assert search(tmp_path / "run.hl", program("memory/sending.c"), way).stdout == "whole\n"
    assert report(tmp_path / "run.hl")["totals"]["lost_bytes"] == 0


def test_a_running_call_is_not_cut_short(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--leak-check", "-o", capture, program("memory/sending.c"),
                 "getrandom") as target:
        target.stdout.readline()
        for _ in range(5):
            heaplock("ctl", "leak-check", capture)
        assert target.communicate("")[0] == "" and target.returncode == 0


def test_a_budget_does_not_pass_on_a_search_from_before_the_exit(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("features/server.c")) as target:
        ask(target, "keep 1")
        if heaplock("ctl", "leak-check", capture, status=None).returncode:
            pytest.skip("only an ancestor may trace here")
        check(tmp_path, capture, "1GiB", status=0)
        target.communicate("")
    assert "not searched as it exited" in check(tmp_path, capture, "1GiB", status=2).stderr


def test_ab_searches_for_the_metric_that_needs_it(program):
    target = program("memory/returning.cpp")
    found = heaplock_json("ab", "--by", "lost_allocs", "--runs", 2, "--base", str(target),
                          "--new", f"{target} cycle")
    assert (found["base_values"], found["new_values"]) == ([32, 32], [2, 2])


def test_frames_below_a_coroutine_are_live(program, tmp_path):
    search(tmp_path / "run.hl", program("memory/hiding.c"), "coroutine", status=3)
    lost = lost_by_site(report(tmp_path / "run.hl"))
    assert set(lost) <= set(HIDING) and "lost_by_thread" in lost


def test_a_child_may_keep_blocks_in_its_parents(program, tmp_path):
    search(tmp_path / "run.hl", program("memory/hiding.c"), "fork", status=3)
    child = report(tmp_path / "run.hl")["processes"][1]
    found = report(tmp_path / "run.hl", "--pid", child["pid"])
    assert set(lost_by_site(found)) == {"lost_plainly"} and child["lost_allocs"] >= 8
    assert "more may be lost" in found["limitations"][0]


def test_directly_lost_blocks_come_first(hiding):
    text = heaplock("report", "--by", "lost", hiding).stdout
    assert text.index("lost_cycle") < text.index("lost_payload") and "kept_" not in text
    stacks = report(hiding, "--by", "lost", "--stacks")["stacks"]
    assert [row["name"] for row in stacks if row["lost_bytes"]][-1] == "lost_payload"
    assert "Top sites by lost" in heaplock("report", hiding).stdout
    assert report(hiding, "--size", "2KiB..")["totals"]["lost_bytes"] == 4008


def check(tmp_path, capture, most, *options, status):
    (tmp_path / "budget.ini").write_text(f"[tight]\nmax_lost_bytes = {most}\n")
    return heaplock("check", "--budget", tmp_path / "budget.ini", *options, capture, status=status)


def test_a_budget_never_passes_on_what_was_not_searched(program, record, hiding, tmp_path):
    check(tmp_path, hiding, ALL_LOST, status=0)
    check(tmp_path, hiding, ALL_LOST - 1, status=1)
    unsearched = record(program("memory/hiding.c"), status=3)
    assert figures(report(unsearched)["totals"], *LOST) == (None, None, None)
    assert "--leak-check" in check(tmp_path, unsearched, "1GiB", status=2).stderr
    script = f"sh -c 'kill -9 $$'; exec {program('memory/hiding.c')}"
    partly = record("sh", "-c", script, options=["--leak-check"], status=3)
    assert "did not exit by itself" in check(tmp_path, partly, "1GiB", status=2).stderr
    check(tmp_path, partly, 0, status=1)
    assert [row["lost_bytes"] for row in report(partly)["processes"] if row["lost_bytes"] != 0] == [
        None, None, ALL_LOST]


def test_sampling_cannot_find_lost_blocks(tmp_path):
    refusal = record_to(tmp_path / "run.hl", "true", options=["--leak-check", "--sample", "1MiB"],
                        status=2).stderr
    assert "--leak-check has to see every allocation" in refusal


def test_the_runtimes_lose_nothing_and_stay_out_of_the_way(program, record):
    capture = record(program("memory/hello.cpp"), options=["--leak-check"])
    totals = report(capture)["totals"]
    assert totals["lost_bytes"] == 0 and totals["leaked_bytes"] > 70000
    text = heaplock("report", "--by", "leaked", capture).stdout
    assert "by live at exit (1 of 1)" in text and " 10 B " in text and "runtimes keep" in text
    assert "leak" not in heaplock("report", capture).stdout.split("\n", 1)[1]


def test_under_a_tracer_one_thread_needs_no_stopping(program, tmp_path):
    capture = tmp_path / "run.hl"
    run("strace", "-o", "/dev/null", *preloaded(capture), "HEAPLOCK_LEAK_CHECK=1",
        program("memory/own_calls.c"))
    assert report(capture)["totals"]["lost_bytes"] == 0
    run("strace", "-o", "/dev/null", *preloaded(tmp_path / "threads.hl"), "HEAPLOCK_LEAK_CHECK=1",
        program("memory/hiding.c"), "thread", status=3)
    found = report(tmp_path / "threads.hl")
    assert found["totals"]["lost_bytes"] is None and "may not be traced" in found["limitations"][0]


@pytest.mark.parametrize("text, gone", [
    ("# known\nleak:lost_pl*ly\n", 480),
    ("\ufeff  LEAK : 'lost_plainly'  # ours\r\n\r\nleak:^lost_cycle$\rleak:^cycle", 512),
    ("leak:lost_cycle(void)\nleak:lost_?ycle\nleak:lost_by$", 32),
    ("leak:lost_list", 5080),
    ("leak:lost_payload", 5000),
    ("leak:memory/hiding.c", ALL_LOST),
    ("leak:libc.so", ALL_LOST),
    ("", 0)])
def test_suppressions(hiding, tmp_path, text, gone):
    (tmp_path / "known.supp").write_bytes(text.encode())
    plain = report(hiding)["totals"]
    totals = report(hiding, "--suppress", tmp_path / "known.supp")["totals"]
    assert totals["lost_bytes"] == ALL_LOST - gone and totals["bytes"] == plain["bytes"]
    assert totals["leaked_bytes"] <= plain["leaked_bytes"] - gone
    check(tmp_path, hiding, ALL_LOST - gone, "--suppress", tmp_path / "known.supp", status=0)


@pytest.mark.parametrize("content, message", [
    (b"leak:a\n\nlost_list\n", "line 3: 'lost_list' is not a suppression; write leak:PATTERN"),
    (b"leak:a\r\nleak:\r\n", "line 2: leak: needs"),
    (b"{\n  name\n  Memcheck:Leak\n}", "line 1: this is Valgrind's format"),
    (b"race:a", "line 1: 'race' is for another sanitizer"),
    ("leak:a".encode("utf-16"), "this is not UTF-8 text")])
def test_bad_suppressions(hiding, tmp_path, content, message):
    (tmp_path / "bad.supp").write_bytes(content)
    refusal = heaplock("report", "--suppress", tmp_path / "bad.supp", hiding, status=2).stderr
    assert f"bad.supp: {message}" in refusal


def test_a_live_process_is_searched_and_goes_on(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "--leak-check", "-o", capture,
                 program("memory/busy.c")) as target:
        for turn in range(1, 31):
            ask(target, "lose")
            [row] = heaplock_json("ctl", "leak-check", capture)["processes"]
            assert 64 * (10 * turn - 2) <= row["lost_bytes"] <= 64 * 10 * turn
        found = report(capture)
        assert set(lost_by_site(found)) == {"lose"} and found["totals"]["lost_allocs"] >= 298
        assert any("as of the leak check" in text for text in found["limitations"])

        ask(target, "write")
        assert "blocked write" in heaplock("ctl", "leak-check", capture, status=2).stdout
        assert report(capture)["totals"]["lost_allocs"] >= 298
        ask(target, "drain")
        assert target.communicate("")[0] == "" and target.returncode == 0
    heaplock("pack", "-o", tmp_path / "run.hlp", capture)
    assert report(tmp_path / "run.hlp")["totals"]["lost_allocs"] >= 298
    assert "has ended" in heaplock("ctl", "leak-check", capture, status=2).stderr


def test_a_stopped_process_stays_stopped(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(*preloaded(capture), "HEAPLOCK_LEAK_CHECK=1",
                 program("features/server.c")) as target:
        ask(target, "keep 1")
        target.send_signal(signal.SIGSTOP)
        heaplock("ctl", "leak-check", capture)
        assert run("cut", "-d ", "-f3", f"/proc/{target.pid}/stat").stdout == "T\n"
        target.send_signal(signal.SIGCONT)
        ask(target, "keep 1")


def test_a_process_that_was_stopped_in_a_write_is_searched(tmp_path):
    with started(*preloaded(tmp_path / "run.hl"), "HEAPLOCK_LEAK_CHECK=1", "yes") as target:
        assert target.stdout.readline() == "y\n"
        wait_until(lambda: run("cut", "-d ", "-f3", f"/proc/{target.pid}/stat").stdout == "S\n")
        target.send_signal(signal.SIGSTOP)
        heaplock("ctl", "leak-check", tmp_path / "run.hl")
