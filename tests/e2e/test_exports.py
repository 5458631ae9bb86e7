"""Each export is read back by the tool that it is for."""

import json
import re

import jsonschema
import pytest

from harness import ROOT, heaplock, report, run

TESTS = ROOT / "tests"


@pytest.fixture(scope="module")
def store(program, record):
    return record(program("answers/store.c"))


def exported(tmp_path, name, *arguments):
    heaplock("export", "--format", name, "-o", tmp_path / name, *arguments)
    return tmp_path / name


def pprof(path, *options):
    return run("go", "tool", "pprof", "-symbolize=none", *options, path,
               env={"GOCACHE": path.parent / "cache", "GOFLAGS": ""}).stdout


def cumulative(top, function):
    return int(re.search(rf"(-?\d+)\w* +[\d.-]+% +{function}\b", top)[1])


def test_pprof(store, tmp_path):
    path = exported(tmp_path, "pprof", store)
    assert cumulative(pprof(path, "-top", "-sample_index=alloc_objects"), "tag_stream") == 700
    raw = pprof(path, "-raw")
    assert "contentions/count" in raw and "delay/nanoseconds" in raw
    assert "host:[" in raw and "process:[store]" in raw


def test_differences(program, record, tmp_path):
    base, new = (record(program("answers/regress.c", *flags)) for flags in ([], ["-DEXTRA=500"]))
    path = exported(tmp_path, "pprof", "--baseline", base, new)
    assert cumulative(pprof(path, "-top", "-sample_index=alloc_objects"), "parse") == 500
    lines = exported(tmp_path, "folded", "--by", "allocs", "--baseline", base, new).read_text()
    changes = {stack: int(after) - int(before)
               for stack, before, after in (line.rsplit(" ", 2) for line in lines.splitlines())}
    assert [(";parse" in stack, n) for stack, n in changes.items() if n] == [(True, 500)]


def test_folded(store, tmp_path):
    lines = exported(tmp_path, "folded", "--by", "allocs", store).read_text().splitlines()
    assert any(line.endswith("tag_stream;store_update;reduce 700") for line in lines)
    assert sum(int(line.split()[-1]) for line in lines) == report(store)["totals"]["allocs"]


def test_speedscope(store, tmp_path):
    document = json.loads(exported(tmp_path, "speedscope", "--by", "allocs", store).read_text())
    schema = TESTS / "node_modules/speedscope/dist/release/file-format-schema.json"
    jsonschema.validate(document, json.loads(schema.read_text()))
    assert 700 in document["profiles"][0]["weights"]


def test_perfetto(program, record, tmp_path):
    command = f"{program('answers/blame.c')}; {program('features/api.c')} segments"
    path = exported(tmp_path, "perfetto", record("sh", "-c", command))
    parsed = json.loads(run("node", TESTS / "e2e" / "parse_trace.js", path).stdout)
    waits = [entry for entry in parsed if "ledger_lock" in entry["name"]]
    assert len(waits) >= 30 and all("slow_holder" in json.dumps(wait["args"]) for wait in waits)
    assert [entry["parent"] for entry in parsed if entry["name"] == "parse"] == ["request"] * 10
    assert any(event["ph"] == "C" for event in json.loads(path.read_text())["traceEvents"])


def test_output_is_whole_or_absent(store, tmp_path):
    output = tmp_path / "out.folded"
    heaplock("export", "-o", output, tmp_path / "missing", status=2)
    assert not list(tmp_path.iterdir())
    output.write_text("mine")
    heaplock("export", "-o", output, store, status=2)
    assert output.read_text() == "mine"
    heaplock("export", "-o", output, store, "--force")
    assert "reduce" in output.read_text()
