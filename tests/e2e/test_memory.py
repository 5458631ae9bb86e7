"""Mappings, the parts of RSS, and the signals that name them."""

import re

import pytest

from harness import (HEAPLOCK, PROGRAMS, ask, figures, heaplock, heaplock_json, preloaded,
                     record_to, report, run, started, wait_until)

PAGE, MIB = 4096, 1 << 20
PARTS = ("heap_bytes", "mmap_bytes", "file_bytes", "other_bytes")
ALLOCATORS = {"jemalloc": "-ljemalloc", "mimalloc": "-lmimalloc",
              "tcmalloc": "-l:libtcmalloc_minimal.so.4"}


def in_mib(row, *keys):
    return [row[key] / MIB for key in keys]


@pytest.mark.parametrize("options", [[], ["--sample", "512KiB"]], ids=str)
def test_mappings_by_stack(program, tmp_path, options):
    capture = tmp_path / "run.hl"
    model = record_to(capture, program("memory/mappings.c"), options=options).stdout.splitlines()
    expected = {"cut": (100, 55), "fixed": (10, 10), "moved": (50, 50), "odd": (1, 1),
                "break": (8, 5), "by_number": (7, 4), "child": (3, 3), "racing": (16000, 160)}
    expected |= {f"random{i}": tuple(map(int, line.split())) for i, line in enumerate(model)}
    found = report(capture)
    for name, pages in expected.items():
        row = found["by"][f"site_{name}"]
        assert figures(row, "mapped_bytes", "mapped_live_bytes", "bytes") == (
            pages[0] * PAGE, pages[1] * PAGE, 0), name
    assert found["complete"] and found["processes"][1]["mapped_live_bytes"] == 3 * PAGE


def test_mappings_are_ordinary_metrics(program, record, tmp_path):
    capture = record(program("memory/mappings.c"))
    folded = heaplock("export", "--format", "folded", "--by", "mapped_live", capture).stdout
    assert f"site_moved {50 * PAGE}\n" in folded
    assert "still mapped 220 KiB" in heaplock("site", "site_cut", capture).stdout
    for most, status in ((100 * PAGE, 0), (100 * PAGE - 1, 1)):
        (tmp_path / "b.ini").write_text(f"[cut]\nfunction = site_cut\nmax_mapped_bytes = {most}\n")
        heaplock("check", "--budget", tmp_path / "b.ini", capture, status=status)
    assert report(capture, "--from", "0s")["totals"]["mapped_live_bytes"] is None


def test_an_older_recorder_saw_none_of_this():
    found = report(next((PROGRAMS.parent / "golden").glob("*.hlp")))
    assert figures(found["totals"], "mapped_bytes", "mapped_resident_bytes", "lost_bytes") == (
        None, None, None)
    assert set(found["processes"][0]["memory"].values()) == {None}


@pytest.mark.parametrize("options", [[], ["--sample", "64KiB"], ["--paused"]], ids=str)
def test_rss_in_parts(program, record, tmp_path, options):
    target = program("memory/parts.c")
    found = report(record(target, options=options, cwd=tmp_path))
    memory = found["processes"][0]["memory"]
    assert sum(figures(memory, *PARTS)) == memory["rss_bytes"] <= memory["peak_rss_bytes"]
    assert in_mib(memory, "heap_bytes", "mmap_bytes", "stack_bytes", "global_bytes") == (
        pytest.approx([60, 44, 3, 5], abs=0.6))
    assert 6 * MIB < memory["file_bytes"] < 9 * MIB and memory["other_bytes"] < 9 * MIB
    assert memory["reserved_bytes"] == 1036 * MIB
    bare = run("python3", "-c", "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], "
               "sys.argv[1:], {}), 0)[2].ru_maxrss)", target, cwd=tmp_path).stdout
    assert memory["peak_rss_bytes"] == pytest.approx(int(bare.split()[1]) * 1024, abs=1.5 * MIB)
    if "--paused" in options:
        assert memory["live_heap_bytes"] is None
        return
    assert memory["live_heap_bytes"] / MIB == pytest.approx(50, abs=6 if options else 1)
    assert [found["by"][f"site_{name}"]["mapped_resident_bytes"] / MIB
            for name in ("private", "shared", "file")] == pytest.approx([32, 12, 6], abs=0.1)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocators_mappings_are_the_heap(program, record, tmp_path, allocator):
    target = program("memory/parts.c", "-Wl,--no-as-needed", ALLOCATORS[allocator])
    found = report(record(target, cwd=tmp_path))
    memory = found["processes"][0]["memory"]
    assert found["totals"]["mapped_bytes"] == (1024 + 12 + 6) * MIB
    assert memory["mmap_bytes"] / MIB == pytest.approx(44, abs=0.6)
    assert memory["heap_bytes"] > 58 * MIB and memory["other_bytes"] < 11 * MIB


def test_alignment_padding_is_not_taken_from_live_blocks(program, record):
    memory = report(record(program("memory/corners.c"), "aligned"))["processes"][0]["memory"]
    assert memory["live_heap_bytes"] / MIB == pytest.approx(40, abs=0.1)


def test_an_inaccessible_mapping_can_be_resident(program, record):
    found = report(record(program("memory/corners.c"), "closed"))
    assert found["by"]["site_closed"]["mapped_resident_bytes"] == 40 * MIB


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_a_sandboxed_program_survives_its_exit(program, record, way, bare):
    assert report(record(program("memory/corners.c"), way, bare=bare))["complete"]


def test_a_tree_counts_shared_pages_once(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(HEAPLOCK, "record", "-o", capture, program("memory/parts.c"), 3,
                 cwd=tmp_path) as target:
        target.stdout.readline()
        wait_until(lambda: (report(capture)["combined_peak_rss_bytes"] or 0) > 146 * MIB)
        found = report(capture)
        text = heaplock("report", capture).stdout
    own = found["processes"][0]["memory"]["rss_bytes"]
    assert (found["combined_peak_rss_bytes"] - own) / MIB == pytest.approx(30, abs=2)
    assert in_mib(found["processes"][1]["memory"], "heap_bytes", "mmap_bytes") == (
        pytest.approx([60, 44], abs=1))
    assert "all processes together peaked at 1" in text


def test_without_record_the_parts_wait_for_ctl(program, tmp_path):
    capture = tmp_path / "run.hl"
    with started(*preloaded(capture), program("memory/parts.c"), cwd=tmp_path) as target:
        target.stdout.readline()
        assert report(capture)["processes"][0]["memory"]["heap_bytes"] is None
        for _ in range(2):
            heaplock("ctl", "snapshot", capture)
        target.communicate("")
    found = report(capture)
    assert in_mib(found["processes"][0]["memory"], "heap_bytes", "mmap_bytes") == (
        pytest.approx([60, 44], abs=0.6))
    assert found["by"]["site_shared"]["mapped_resident_bytes"] == 12 * MIB


def test_an_exec_has_its_own_peak(program, record, tmp_path):
    script = "import os; big = b'x' * (100 << 20); os.execv('/bin/true', ['true'])"
    before, after = report(record("/usr/bin/python3", "-c", script, bare=True))["processes"]
    assert before["memory"]["peak_rss_bytes"] > 100 * MIB > 4 * MIB > (
        after["memory"]["peak_rss_bytes"])


def test_a_hoard_that_nothing_waits_for(program, tmp_path):
    """No event follows the touching, so only a look from outside can see it."""
    capture = tmp_path / "run.hl"
    script = "import sys; big = b'x' * (80 << 20); print('ok', flush=True); sys.stdin.read()"
    with started(HEAPLOCK, "record", "-o", capture, "/usr/bin/python3", "-c", script) as target:
        ask(target)
        wait_until(lambda: any(
            (interval["rss_heap_bytes"] or 0) > 80 * MIB
            for interval in heaplock_json("timeline", capture)["processes"][0]["intervals"]))


@pytest.fixture(scope="module")
def grown(program, tmp_path_factory):
    folder, target = tmp_path_factory.mktemp("grown"), program("memory/growing.c")
    ways = ("mapping", "heap", "churn")
    run("sh", "-c", "".join(f"{HEAPLOCK} record -o {way}.hl {target} {way} & " for way in ways)
        + "wait", cwd=folder)
    return {way: folder / f"{way}.hl" for way in ways}


def signal_of(capture, name):
    return next(signal for signal in heaplock_json("evaluate", capture)["signals"]
                if signal["id"] == name)


@pytest.mark.parametrize("way, part, site", [("mapping", "mmap", "make_pool"),
                                             ("heap", "heap", "hoard")])
def test_rss_growth_names_the_part_and_its_site(grown, way, part, site):
    signal = signal_of(grown[way], "rss_growth")
    assert signal["part"] == part and [row["name"] for row in signal["sites"]] == [site]
    assert 85 < signal["sites"][0]["share_pct"] <= 100
    assert signal["evidence"][f"{part}_growth_bytes"] == pytest.approx(
        signal["evidence"]["growth_bytes"], rel=0.15)


def test_churn_is_what_is_freed(grown):
    signal = signal_of(grown["churn"], "alloc_churn")
    assert [row["name"] for row in signal["sites"]] == ["scratch"]
    assert "did not grow" not in signal["summary"] and signal["evidence"]["growth_bytes"] > 90 * MIB


def test_timeline_has_the_parts(grown):
    keys = [f"rss_{part}" for part in PARTS]
    intervals = [interval for interval in heaplock_json("timeline", grown["mapping"])["total"][
        "intervals"] if interval["rss_mmap_bytes"] is not None]
    assert len(intervals) > 30 and intervals[-1]["rss_mmap_bytes"] > 130 * MIB
    for interval in intervals:
        assert sum(figures(interval, *keys)) == pytest.approx(
            interval["rss_bytes"], rel=0.11, abs=4 * MIB)
    header = heaplock("timeline", "--format", "csv", grown["mapping"]).stdout.split("\n")[0]
    assert header.split(",")[-6:] == ["threads", "phase", *keys]
    between = heaplock("timeline", "--from", "2s", "--to", "6s", grown["mapping"]).stdout
    assert "RSS in mappings: " in between and "make_pool" in between


def test_no_share_is_absurd(tmp_path, program, record):
    """One site's growth is all but cancelled by another's frees."""
    (tmp_path / "swap.c").write_text("""
        #include <heaplock/heaplock.h>
        #include <stdlib.h>
        void *volatile block;
        __attribute__((noipa)) void before(void) { block = malloc(1000000); }
        __attribute__((noipa)) void after(void) { free(block); block = malloc(1001000); }
        int main(void) { before(); heaplock_mark("swap"); after(); }""")
    capture = record(program(tmp_path / "swap.c"))
    for command in ("report --stacks --by growth", "tree --by growth", "site main --by growth",
                    "timeline --to 1h"):
        text = heaplock(*command.split(), "--from", "swap", capture).stdout
        assert "after" in text
        assert all(0 <= float(share) <= 100 for share in re.findall(r"(-?[\d.]+)% +\D*after", text))
        assert not re.search(r"-[\d.]+%|\d{4,}\.\d%", text), text


@pytest.mark.parametrize("allocator, expected", [
    ("jemalloc", (5, 3210, 8)), ("mimalloc", (26, 3532, 8)), ("tcmalloc", (5, 3328, 8))])
@pytest.mark.parametrize("first", [[], ["-lc"]], ids=["as_malloc", "beside_glibc"])
def test_allocators_own_calls(program, tmp_path, allocator, expected, first):
    flags = ["-Dfree=mi_free"] if first and allocator == "mimalloc" else []
    target = program("memory/own_calls.c", *flags, "-Wl,--no-as-needed", *first,
                     ALLOCATORS[allocator])
    assert record_to(tmp_path / "run.hl", target).stdout == f"{allocator}\n"
    found = report(tmp_path / "run.hl")
    assert figures(found["by"][f"site_{allocator}"], "allocs", "bytes", "leaked_bytes") == expected
    assert found["totals"]["mapped_bytes"] == 0 and found["limitations"] == []


def test_a_weak_reference_finds_no_allocator_that_is_not_there(program, tmp_path):
    target = program("memory/own_calls.c", "-Wl,-z,relro,-z,now")
    assert record_to(tmp_path / "run.hl", target).stdout == "none\n"
