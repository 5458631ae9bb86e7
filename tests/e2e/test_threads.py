"""Many threads: the recorder keeps out of their way, and blames the right ones."""

import pytest

from harness import (figures, heaplock_json, limitations, record_to, report, run,
                     skip_unless_it_runs)

both_ways = pytest.mark.parametrize("bare", [False, True], ids=["record", "preload"])
SHORT_TICKS = {"HEAPLOCK_INTERVAL": "5ms"}


@pytest.mark.unsanitized
def test_10000_threads(program, record):
    crowd = program("answers/crowd.c")
    if run(crowd, 10_000, status=None).returncode:
        pytest.skip("this system does not allow 10,000 threads")
    found = report(record(crowd, 10_000))
    assert found["complete"]
    assert figures(found["by"]["site_work"], "allocs", "acquisitions", "locked_allocs") == (
        100_000, 100_000, 100_000)


@both_ways
def test_ticks_pass_without_the_recorders_lock(program, record, bare):
    capture = record(program("safety/stuck_recorder.c", "-rdynamic"), bare=bare, env=SHORT_TICKS,
                     status=-9 if bare else 137)
    found = report(capture)
    assert found["complete"] and found["by"]["site_steady"]["locked_allocs"] == 110
    assert found["processes"][0]["recorder_delay"]["waited_ns"] == 0


def test_wait_for_the_recorder_is_reported(program, record):
    capture = record(program("safety/stuck_recorder.c", "-rdynamic"), "resume", env=SHORT_TICKS)
    found = report(capture)
    assert found["complete"] and found["by"]["site_new"]["allocs"] == 1
    assert found["processes"][0]["recorder_delay"]["waited_ns"] > 0
    assert "delayed" in limitations(capture)


@pytest.mark.parametrize("options", [[], ["--sample", "512KiB"]], ids=["exact", "sampled"])
@pytest.mark.parametrize("source, holder", [("many_holders.c", "site_slow"),
                                            ("readers.c", "site_long")])
def test_blame_follows_the_programs_own_measure(program, tmp_path, source, holder, options):
    capture = tmp_path / "run.hl"
    held_pct = int(record_to(capture, program(f"answers/{source}"), options=options).stdout)
    [lock] = heaplock_json("locks", capture)["locks"]
    caused = {row["name"]: row["caused_wait_ns"] for row in lock["holders"]}
    assert sum(caused.values()) + lock["uncharged_wait_ns"] == lock["wait_ns"]
    assert sum(caused.values()) == sum(pair["wait_ns"] for pair in lock["pairs"])
    # It also gets a part of the gaps between holds, and of the moments that it shares.
    assert 100 * caused[holder] / lock["wait_ns"] >= held_pct - 2
    assert len(caused) > 1


@pytest.mark.parametrize("arguments", [[], ["race"]], ids=["idle", "race"])
def test_threaded_peak_is_within_its_bound(program, tmp_path, arguments):
    capture = tmp_path / "run.hl"
    output = record_to(capture, program("answers/staggered_peak.c"), *arguments, env=SHORT_TICKS)
    least, most = map(int, output.stdout.split())
    bound = max(most / 100, 103 * 65536)
    assert least - bound <= report(capture)["totals"]["peak_bytes"] <= most + bound


def test_waits_are_charged_though_no_unlock_follows(program, record):
    found = report(record(program("answers/queue_to_sleep.c"), status=137))
    totals = found["totals"]
    assert totals["caused_wait_ns"] == totals["wait_ns"]
    assert found["by"]["site_long"]["caused_wait_ns"] > 1e9  # as one waiter alone would give it


def test_real_time_threads_do_not_starve_each_other(program, record):
    skip_unless_it_runs("chrt", "--fifo", 2, "true")
    found = report(record(program("safety/real_time.c"), timeout=60))["by"]
    assert (found["site_high"]["allocs"], found["site_low"]["allocs"]) == (2000, 2000)
