"""Captures as files: old ones, packed ones, damaged ones and sampled ones."""

import json
import random
import shutil
import struct
import zlib

import pytest

from harness import CPU, ROOT, figures, heaplock, heaplock_json, report

GOLDEN = ROOT / "tests" / "golden"


@pytest.fixture(scope="module")
def large(program, record):
    return record(program("safety/many_stacks.c"), "16")


@pytest.mark.parametrize("name", ["v1-store.hl", "v1-store.hlp", "v2-store.hl", "v2-store.hlp",
                                  "v2-store-arm.hlp"])
def test_golden_store(name):
    found = report(GOLDEN / name)
    assert found["complete"] and not found["limitations"]
    assert figures(found["by"]["reduce"], "allocs", "locked_allocs") == (1000, 1000)
    assert heaplock_json("locks", GOLDEN / name)["locks"][0]["name"] == "store_lock"


def test_golden_deadlock():
    """Of waits/stuck.c."""
    [cycle] = heaplock_json("locks", GOLDEN / "v2-deadlock.hlp")["deadlocks"]
    assert {(*thread["holds"], thread["waits_for"]) for thread in cycle["threads"]} == {
        ("accounts", "ledger"), ("ledger", "accounts")}


def test_golden_capture_that_was_never_sealed():
    found = report(GOLDEN / "v1-unsealed.hl", "--segment", "rebuild")
    assert found["complete"] and found["totals"]["allocs"] == 40


def test_golden_capture_with_ticks_that_are_only_in_its_live_file():
    """Of safety/stuck_recorder.c."""
    found = report(GOLDEN / "v2-unsealed.hl")
    assert found["complete"]
    assert figures(found["totals"], "locked_allocs", "acquisitions") == (110, 110)


def test_golden_capture_from_arm_that_was_never_sealed():
    """Of answers/store.c, under plain LD_PRELOAD."""
    found = report(GOLDEN / "v2-unsealed-arm.hl")
    assert found["complete"]
    assert figures(found["totals"], "locked_allocs", "acquisitions") == (1000, 1000)


@pytest.mark.skipif(CPU != "aarch64", reason="only Arm has features in preview")
@pytest.mark.parametrize("command",
                         ["attach 2147483647", "record --cpu true", "ctl leak-check none.hl"])
def test_previews_are_refused_unless_asked_for(command, tmp_path):
    assert "set HEAPLOCK_ARM_PREVIEW=1" in heaplock(
        *command.split(), env={"HEAPLOCK_ARM_PREVIEW": ""}, cwd=tmp_path, status=2).stderr


def test_golden_capture_that_was_folded():
    """`step` allocates and frees 100 bytes 10,000 times, but 1 MiB at the 500th."""
    found = report(GOLDEN / "v2-folded.hl")
    assert found["complete"]
    assert figures(found["by"]["step"], "allocs", "bytes", "peak_bytes") == (
        10000, 9999 * 100 + (1 << 20), 1 << 20)


def test_packed_and_merged(large, tmp_path):
    packed = tmp_path / "run.hlp"
    heaplock("pack", large, "-o", packed)
    assert report(packed) == report(large)
    heaplock("pack", large, "-o", packed, status=2)
    merged = report(packed, large)
    assert merged["by"]["left"]["allocs"] == 2 << 16
    assert merged["totals"]["peak_bytes"] == report(large)["totals"]["peak_bytes"]


@pytest.mark.parametrize("seed", range(12))
def test_damage_is_never_silent(large, tmp_path, seed):
    chance = random.Random(seed)
    capture = shutil.copytree(large, tmp_path / "run.hl")
    [victim] = capture.glob("[0-9]*.hlt")
    if seed % 3 == 2:
        capture = victim = tmp_path / "run.hlp"
        heaplock("pack", large, "-o", victim)
    data = bytearray(victim.read_bytes())
    place = chance.randrange(len(data) // 2)
    if seed % 2:
        del data[place:]
    else:
        data[place] ^= 1 << chance.randrange(8)
    victim.write_bytes(data)
    result = heaplock("report", "--json", capture, status=None)
    if result.returncode == 2:
        assert capture.name in result.stderr
    else:
        found = json.loads(result.stdout)
        assert not found["complete"] and found["limitations"]
        assert (found["totals"]["allocs"] or 0) <= report(large)["totals"]["allocs"]
    for command in ("tree", "locks", "timeline", "evaluate"):
        assert heaplock(command, capture, status=None).returncode in (0, 2)


def test_newer_format_says_to_upgrade(large, tmp_path):
    capture = shutil.copytree(large, tmp_path / "run.hl")
    [trace] = capture.glob("[0-9]*.hlt")
    data = bytearray(trace.read_bytes())
    struct.pack_into("<I", data, 8, 99)
    struct.pack_into("<I", data, 28, zlib.crc32(data[:28]))
    trace.write_bytes(data)
    assert "upgrade" in heaplock("report", capture, status=2).stderr


def test_things_that_are_no_capture(tmp_path):
    (tmp_path / "empty").write_bytes(b"")
    for path in (tmp_path, tmp_path / "empty", tmp_path / "missing"):
        assert str(path) in heaplock("report", path, status=2).stderr


@pytest.mark.parametrize("source, arguments, metrics", [
    ("churn.c", ["2", "800000"], ["allocs", "bytes"]),
    ("locks.c", ["2", "500000", "shared"], ["acquisitions"])])
def test_estimates_match_an_exact_run(program, record, source, arguments, metrics):
    target = program(ROOT / "tests/bench/workloads" / source)
    exact = report(record(target, *arguments))["totals"]
    capture = record(target, *arguments, options=["--sample", "64KiB"])
    sampled = report(capture)
    assert sampled["complete"] and sampled["totals"]["locked_allocs"] is None
    for metric in metrics:
        # Three times the 95% error is six standard deviations.
        error = sampled["totals"]["errors"][metric]
        assert abs(sampled["totals"][metric] - exact[metric]) <= 3 * error < 0.2 * exact[metric]
    assert sampled["by"].get("site_churn", {"leaked_bytes": 0})["leaked_bytes"] == 0
    assert "±" in heaplock("report", capture).stdout
