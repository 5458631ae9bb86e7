"""Python's functions and lines among the native frames."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import (PROGRAMS, heaplock, heaplock_json, limitations, record_to, report, run,
                     skip_unless_it_runs)

SCRIPTS = PROGRAMS / "scripts"
SYSTEM = "/usr/bin/python3"


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for path in (*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")):
        if path and run(path, "-c", "", status=None).returncode == 0:
            return path
    pytest.skip(f"Python {version} is not installed")


@pytest.fixture(params=["system", "3.11", "3.12", "3.13"])
def python(request):
    return SYSTEM if request.param == "system" else find_python(request.param)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    capture = tmp_path_factory.mktemp("service") / "run.hl"
    return capture, int(record_to(capture, SYSTEM, SCRIPTS / "service.py").stdout)


def test_stacks_are_the_interpreters_own(python, tmp_path):
    printed = record_to(tmp_path / "run.hl", python, SCRIPTS / "lines.py").stdout
    expected = dict(pair for line in printed.splitlines() for pair in json.loads(line))
    found = {}
    for row in heaplock_json("report", tmp_path / "run.hl", "--stacks", "--top", 1000)["stacks"]:
        # A file in brackets follows a name that two files have.
        found[row["bytes"]] = [
            [frame["name"].split(" (")[0], frame["file"], frame["line"]]
            for frame in row["stack"] if (frame["file"] or "").endswith((".py", ">"))]
    assert len(expected) == 40 and {size: found.get(size) for size in expected} == expected


def test_the_first_screen_names_the_line(service):
    capture, _ = service
    found = report(capture)["by"]
    assert 400 * 20000 <= found["remember"]["self"]["bytes"] < 410 * 20000
    assert found["_PyEval_EvalFrameDefault"]["bytes"] >= 400 * 20000
    screen = heaplock("report", capture, env={"COLUMNS": 80}).stdout.splitlines()[:24]
    assert any(line.split()[-2:] == ["remember", "service.py:12"] for line in screen)
    assert heaplock_json("site", "remember", capture)["callers"][0]["name"] == "work"


def test_a_wait_has_its_line(service):
    capture, waited_ns = service
    [line] = [row for row in heaplock_json("source", "work", capture)["lines"] if row["line"] == 19]
    assert 0.5 * waited_ns <= line["wait_ns"] <= 1.05 * waited_ns


def test_a_file_selects_its_functions(service, tmp_path):
    capture, _ = service
    assert report(capture, "--file", "service.py")["totals"]["bytes"] >= 400 * 20000
    assert report(capture, "--exclude-file", "service.py")["totals"]["bytes"] < 400 * 20000
    (tmp_path / "budget.ini").write_text("[script]\nfile = service.py\nmax_bytes = 7MB\n")
    heaplock("check", "--budget", tmp_path / "budget.ini", capture, status=1)


def test_the_library_has_no_better_right_to_a_short_name(record):
    capture = record(SYSTEM, SCRIPTS / "namesakes.py", env={"PYTHONMALLOC": "malloc"})
    message = heaplock("site", "parse", capture, status=2).stderr
    assert "'Json.parse' or 'parse (_parser.py)'" in message
    assert 0 < heaplock_json("site", "parse (_parser.py)", capture)["bytes"] < 5000000
    assert heaplock_json("site", "Json.parse (namesakes.py)", capture)["bytes"] >= 5000000


def test_native_leaves_them_out(record):
    found = report(record(SYSTEM, SCRIPTS / "service.py", options=["--native"]))["by"]
    assert "remember" not in found and found["_PyEval_EvalFrameDefault"]["bytes"] >= 400 * 20000


def test_an_unknown_version_gets_native_frames_and_a_note(record):
    capture = record(find_python("3.10"), SCRIPTS / "service.py")
    assert "remember" not in report(capture)["by"] and "to 3.13" in limitations(capture)


@pytest.mark.unsanitized
def test_an_exit_among_daemon_threads_is_clean(python, tmp_path):
    for attempt in range(10):
        result = record_to(tmp_path / f"{attempt}.hl", python, SCRIPTS / "daemons.py", bare=True)
        assert result.stderr == ""


@pytest.mark.unsanitized
def test_cpythons_own_tests_pass(record, tmp_path):
    skip_unless_it_runs(SYSTEM, "-c", "import test.test_threading")
    record(SYSTEM, "-m", "test", "-j2", "test_threading", "test_subprocess", cwd=tmp_path)
