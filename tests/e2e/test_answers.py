"""Programs whose right profile is stated in their first comment."""

import re

import pytest

from harness import (PROGRAMS, ROOT, by_name, figures, heaplock, heaplock_json, is_between,
                     record_to, report, run)


@pytest.fixture(scope="module")
def store(program, record):
    return record(program("answers/store.c"))


@pytest.fixture(scope="module")
def lock_kinds(program, record):
    return record(program("features/lock_kinds.c"))


@pytest.mark.parametrize("compiler, flags", [("cc", []), ("cc", ["-flto"]), ("cc", ["-no-pie"]),
                                             ("cc", ["-O0"]),
                                             ("clang", ["-fno-optimize-sibling-calls"])])
def test_store(program, record, compiler, flags):
    capture = record(program("answers/store.c", *flags, compiler=compiler))
    site = heaplock_json("site", "store_update", capture)
    assert figures(site, "allocs", "locked_allocs", "acquisitions") == (1000, 1000, 1000)
    assert site["alloc_share_pct"] == pytest.approx(22.0, abs=0.1)
    assert [figures(caller, "name", "share_pct") for caller in site["callers"]] == [
        ("tag_stream", 70), ("frame_pipeline", 25), ("workflow", 5)]
    assert [finding["id"] for finding in site["findings"]] == [
        "alloc_share_high", "wait_p95_low", "dominant_caller"]
    assert report(capture)["by"]["reduce"]["self"]["allocs"] == 1000
    [lock] = heaplock_json("locks", capture)["locks"]
    assert figures(lock, "name", "locked_allocs") == ("store_lock", 1000)


def test_blame(program, tmp_path):
    capture = tmp_path / "run.hl"
    output = record_to(capture, program("answers/blame.c")).stdout
    least_ns, least_p95_ns, most_ns, most_p95_ns = map(int, output.split())
    found = report(capture)
    victim = found["by"]["victim"]
    assert is_between(victim["wait_ns"], least_ns, most_ns)
    assert is_between(victim["wait_p95_ns"], least_p95_ns, most_p95_ns, slack=0.02)  # a bucket
    assert found["by"]["slow_holder"]["caused_wait_ns"] == victim["wait_ns"]
    assert found["by"]["bystander"]["caused_wait_ns"] == 0
    assert figures(found["totals"], "acquisitions", "wait_p95_ns") == (1080, 0)
    [lock] = heaplock_json("locks", capture)["locks"]
    assert (lock["name"], lock["waiters"][0]["name"], lock["holders"][0]["name"]) == (
        "ledger_lock", "victim", "slow_holder")
    assert "victim waited for slow_holder" in heaplock("locks", capture).stdout


def test_times_are_within_the_programs_own_bounds(program, tmp_path):
    capture = tmp_path / "run.hl"
    bounds = dict(line.split(maxsplit=1) for line in
                  record_to(capture, program("answers/timings.c")).stdout.splitlines())
    found = report(capture)["by"]
    for metric, function in (("hold_ns", "site_holds"), ("idle_ns", "site_idles")):
        assert is_between(found[function][metric], *map(int, bounds[metric].split()))
    assert found["site_idles"]["acquisitions"] == 0 and found["site_holds"]["idle_ns"] == 0


def test_temporaries_and_reallocs(program, record):
    found = report(record(program("answers/lifetimes.c")))["by"]
    assert {name: figures(found[f"site_{name}"], "allocs", "temporary_allocs", "reallocs")
            for name in ("temporary", "overlapping", "growing")} == {
        "temporary": (100, 100, 0), "overlapping": (200, 100, 0), "growing": (10, 10, 9)}


def test_peak(program, record):
    capture = record(program("answers/regress.c"))
    found = report(capture)
    assert found["by"]["spike"]["peak_bytes"] == 8 << 20
    assert found["totals"]["peak_bytes"] == sum(f["self"]["peak_bytes"] for f in found["functions"])
    assert "spike" in heaplock("report", "--by", "peak", capture).stdout.split("Top stacks")[1]


@pytest.mark.parametrize("interval", ["1ms", "2ms", "5ms", "10ms", "100ms"])
def test_peak_with_threads(program, record, interval):
    found = report(record(program("features/threaded_peak.c"), options=["--interval", interval]))
    assert found["by"]["site_hold"]["peak_bytes"] == pytest.approx(80_000_000, rel=0.01)


def test_size_classes(program, record):
    pool = program("answers/pool_allocator.c", "-shared", "-fPIC")
    capture = record(program("answers/size_classes.c", pool))
    classes = {row["min"]: row for row in report(capture)["size_classes"]}
    assert figures(classes[32], "max", "allocs", "acquisitions", "contended") == (63, 2500, 2500, 0)
    assert figures(classes[128], "allocs", "acquisitions") == (5000, 0)
    assert classes[32]["locks"][0]["name"] == "backend_lock"
    assert report(capture, "--size", "128..255")["totals"]["allocs"] == 5000


def test_lock_names(lock_kinds):
    locks = by_name(heaplock_json("locks", lock_kinds)["locks"])
    assert {name: lock["acquisitions"] for name, lock in locks.items()} == {
        "global_account+0x8": 2, "stripes[]": 64, "init@site_initialises": 15,
        "alloc@site_allocates+0x8": 5, "outer_lock": 1, "table_lock": 3}
    for name in ("outer_lock", "global_account+0x8"):
        assert locks[name]["locked_allocs"] == 1
    for pattern in ("outer_lock", "*"):
        assert report(lock_kinds, "--lock", pattern)["totals"]["allocs"] == 1


def test_wait_is_shared_among_holders(lock_kinds):
    [lock] = heaplock_json("locks", "--lock", "table_lock", lock_kinds)["locks"]
    assert (lock["read"]["acquisitions"], lock["write"]["acquisitions"]) == (2, 1)
    assert figures(lock, "failed_tries", "timeouts", "contended") == (1, 1, 1)
    caused = {row["name"]: row["caused_wait_ns"] for row in lock["holders"]}
    assert sum(caused.values()) + lock["uncharged_wait_ns"] == lock["wait_ns"]
    # They share the time that both hold it, and the rest is site_first's alone.
    assert 0 < caused["site_second"] < caused["site_first"]
    assert report(lock_kinds, "--thread", "first-reader")["totals"]["acquisitions"] == 1


def test_filters_apply_to_totals(store):
    assert report(store, "--focus", "tag_*")["totals"]["allocs"] == 700
    assert report(store, "--focus", "store_update", "--exclude", "tag_stream")["totals"][
        "allocs"] == 300
    assert report(store, "--hide", "reduce")["by"]["store_update"]["self"]["allocs"] == 1000
    assert report(store, "--alloc-fn", "store_update")["by"]["workflow"]["self"]["allocs"] == 50
    assert "tag_stream" in heaplock("report", store, "--focus", "tag_streem").stderr


def test_unknown_names_get_suggestions(store):
    assert "store_update" in heaplock("site", "store_updat", store, status=2).stderr
    assert "caller" in heaplock("site", "malloc", store, status=2).stderr


def test_tree(store):
    [root] = heaplock_json("tree", store, "--root", "store_update", "--by", "allocs")["children"]
    assert figures(root["children"][0], "name", "inlined", "allocs") == ("reduce", True, 1000)
    assert root["children"][0]["file"].endswith("store.c")
    [root] = heaplock_json("tree", store, "--reverse", "--root", "store_update", "--by", "allocs",
                           "--cutoff", "10")["children"]
    assert [figures(row, "name", "allocs") for row in root["children"]] == [
        ("tag_stream", 700), ("frame_pipeline", 250)]


def test_tree_of_a_function_on_no_stack_is_empty(store):
    assert heaplock_json("tree", store, "--root", "strfry")["children"] == []


def test_recursion_is_folded(program, record):
    capture = record(program(ROOT / "tests/bench/workloads/locks.c"), "1", "10", "private")
    [trunk] = heaplock_json("tree", capture, "--root", "trunk", "--by", "acquisitions")["children"]
    assert trunk["recursive"] and [row["name"] for row in trunk["children"]] == ["site_lock"]


def test_sites_name_the_users_code_with_hints(program, record):
    capture = record(program(ROOT / "examples/vector_growth.cpp"))
    site = report(capture)["by"]["squares_up_to"]
    assert site["self"]["allocs"] == 2000 * 11 and site["hints"][0]["id"] == "container_growth"
    assert "operator new" not in heaplock("report", capture).stdout


def test_leaks(program, record):
    capture = record(program(ROOT / "examples/session_leak.c"))
    assert report(capture)["by"]["session_open"]["leaked_bytes"] == 100 * 4096


def test_symbols_outlive_the_binary_and_never_come_from_another(tmp_path):
    target = tmp_path / "target"
    run("cc", "-O2", "-g", PROGRAMS / "answers/store.c", "-o", target)
    record_to(tmp_path / "stored.hl", target)
    record_to(tmp_path / "bare.hl", target, bare=True)
    run("cc", "-O2", "-g", PROGRAMS / "answers/regress.c", "-o", target)
    assert report(tmp_path / "stored.hl")["by"]["reduce"]["allocs"] == 1000
    bare = report(tmp_path / "bare.hl")
    assert "main" not in bare["by"] and any(name.startswith("target+0x") for name in bare["by"])
    assert str(target) in " ".join(bare["limitations"])


def test_separate_debug_file(tmp_path, record):
    run("cc", "-O2", "-g", PROGRAMS / "answers/store.c", "-o", "target", cwd=tmp_path)
    run("objcopy", "--only-keep-debug", "target", "target.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=target.debug", "target", cwd=tmp_path)
    assert report(record(tmp_path / "target"))["by"]["reduce"]["allocs"] == 1000


def test_every_command_has_help():
    commands = re.findall(r"^  (\w+)  ", heaplock("--help").stdout, re.M)
    assert len(commands) >= 15
    for command in commands:
        assert f"heaplock {command}" in heaplock(command, "--help").stdout
