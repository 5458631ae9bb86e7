"""The names of JavaScript, Java, Go and Fortran functions."""

from pathlib import Path

import pytest

from harness import PROGRAMS, heaplock, heaplock_json, limitations, report, run, skip_unless_it_runs

NODE_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
JAVA_FLAGS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
              "-XX:+PreserveFramePointer"]


def remove_perf_map(capture):
    Path(f"/tmp/perf-{report(capture)['processes'][0]['pid']}.map").unlink()


def test_javascript_is_named_from_the_capture(record, tmp_path):
    run("cp", PROGRAMS / "scripts/buffers.js", tmp_path)
    capture = record("node", *NODE_FLAGS, "buffers.js", cwd=tmp_path)
    remove_perf_map(capture)
    assert report(capture)["by"]["keepBuffer"]["self"]["bytes"] >= 500 * 100000
    screen = heaplock("report", capture, env={"COLUMNS": 80}).stdout.splitlines()[:24]
    assert any(line.split()[-2:] == ["keepBuffer", "buffers.js:3"] for line in screen)
    assert NODE_FLAGS[0] not in limitations(capture)


def test_a_modules_url_becomes_its_path(record, tmp_path):
    script = tmp_path / "a é.mjs"
    run("cp", PROGRAMS / "scripts/buffers.js", script)
    capture = record("node", *NODE_FLAGS, script, cwd=tmp_path)
    remove_perf_map(capture)
    assert heaplock_json("source", "keepBuffer", capture)["files"] == [
        {"file": str(script), "problem": None}]


def test_node_without_a_map_gets_its_flags(record):
    assert " ".join(NODE_FLAGS) in limitations(record("node", PROGRAMS / "scripts/buffers.js"))


@pytest.mark.unsanitized
def test_java_is_named_or_gets_its_flags(record, tmp_path):
    skip_unless_it_runs("javac", "-d", tmp_path, PROGRAMS / "scripts/Buffers.java")
    assert " ".join(JAVA_FLAGS) in limitations(record("java", "Buffers", cwd=tmp_path))
    # Only compiled methods are in the map.
    capture = record("java", *JAVA_FLAGS, "-Xcomp", "-XX:CompileOnly=Buffers::keepBuffer",
                     "Buffers", cwd=tmp_path)
    remove_perf_map(capture)
    assert report(capture)["by"]["Buffers.keepBuffer"]["self"]["bytes"] >= 0.9 * 5000 * 10000
    assert JAVA_FLAGS[1] not in limitations(capture)


@pytest.mark.unsanitized
def test_cgo_calls_lead_to_their_go_callers(record, tmp_path):
    run("go", "build", "-o", tmp_path / "app", PROGRAMS / "answers/cgo.go")
    found = report(record(tmp_path / "app"))["by"]
    assert [found[name]["bytes"] for name in ("grab", "main.viaC")] == [100 * 1000] * 2
    assert found["main.direct"]["self"]["bytes"] == found["main.main.func1"]["bytes"] == 50 * 5000


def test_a_fortran_procedure_goes_by_either_name(record, tmp_path):
    run("gfortran", "-g", PROGRAMS / "answers/grid.f90", "-o", "app", cwd=tmp_path)
    capture = record(tmp_path / "app")
    assert report(capture)["by"]["grid::refine"]["bytes"] == 100 * 4000
    for name in ("refine", "grid::refine", "__grid_MOD_refine"):
        assert report(capture, "--focus", name)["totals"]["bytes"] == 100 * 4000
