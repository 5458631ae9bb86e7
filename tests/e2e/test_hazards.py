"""Programs that break preloaded profilers. cases.json has their output and exact counts.

An expectation with `images` [FIRST, LAST] is shared evenly by those process images, in order of
their start and counting from 0. One with `processes` is shared by that many processes other than
the first.
"""

import json
import os
import shutil

import pytest

from harness import CPU, EMULATOR, PROGRAMS, record_to, report, run

HAZARDS = PROGRAMS / "hazards"
CASES = json.loads((HAZARDS / "cases.json").read_text())

# These fail under qemu-user even when nothing records them.
BEYOND_QEMU_USER = {
    "bare_clone": "a clone that shares memory but is no thread",
    "errno_failures": "a malloc that leaves errno alone",
    "exec_chain": "an exec that can fail",
    "mutex_kinds": "robust futex lists",
    "single_threaded": "a process without a thread of the emulator's",
    "spawn_family": "an Arm /bin/sh",
}

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


@pytest.fixture(scope="module")
def old_compilers(tmp_path_factory):
    """A PATH whose compilers link for glibc 2.34, the oldest that is supported."""
    if CPU != "x86_64":
        pytest.skip("glibc 2.34 is only fetched for x86-64")
    root = tmp_path_factory.mktemp("glibc") / "2.34"
    libraries = root / "x86_64-conda-linux-gnu/sysroot/lib64"
    if not shutil.which("micromamba") or run(
            "micromamba", "create", "-y", "-p", root, "-c", "conda-forge", "sysroot_linux-64=2.34",
            "libgcc", "libstdcxx", status=None).returncode:
        pytest.skip("glibc 2.34 comes from conda-forge, and micromamba could not fetch it")
    folder = tmp_path_factory.mktemp("compilers")
    for name in ("cc", "c++", "gcc", "g++"):
        # An RPATH, unlike a RUNPATH, holds for libraries too. A case's own flags override that.
        (folder / name).write_text(
            f'#!/bin/sh\nexec {shutil.which(name)} -Wl,--disable-new-dtags "$@" '
            f'-Wl,-rpath,{libraries}:{root}/lib '
            f"-Wl,--dynamic-linker={libraries}/ld-linux-x86-64.so.2\n")
        (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@each_case
def test_hazard(case, tmp_path):
    if EMULATOR and case["name"] in BEYOND_QEMU_USER:
        pytest.skip(f"qemu-user lacks {BEYOND_QEMU_USER[case['name']]}")
    check_case(case, tmp_path, os.environ["PATH"], (False, True))


@pytest.mark.unsanitized
@each_case
def test_hazard_on_glibc_2_34(case, tmp_path, old_compilers):
    check_case(case, tmp_path, old_compilers, (False,))
    assert "2.34" in run("readelf", "-l", tmp_path / case["name"]).stdout


def check_processes(capture, images, expected):
    pids = [image["pid"] for image in images]
    allocs = {pid: report(capture, "--pid", pid)["by"].get(expected["function"], {}).get("allocs")
              for pid in pids}
    if "processes" in expected:
        assert not allocs[pids[0]]
        assert [count for count in allocs.values() if count] == [
            expected["allocs"] / expected["processes"]] * expected["processes"]
        return
    sharers = images[expected["images"][0]:expected["images"][1] + 1]
    each = expected["allocs"] / len(sharers)
    assert all(image["allocs"] >= each for image in sharers)
    for pid in pids:
        assert (allocs[pid] or 0) == each * sum(image["pid"] == pid for image in sharers)


def check_case(case, tmp_path, path, ways):
    run("sh", "-c", case["build"], cwd=tmp_path, env={"SRC": HAZARDS, "PATH": path})
    for bare in ways:
        capture = tmp_path / f"{bare}.hl"
        status = case["exit"] if bare or case["exit"] >= 0 else 128 - case["exit"]
        result = record_to(capture, f"./{case['name']}", bare=bare, cwd=tmp_path, status=status)
        assert result.stdout == case["stdout"]
        found = report(capture)
        for expected in case["expect"]:
            row = found["by"].get(expected["function"], {})
            for metric in {"allocs", "bytes", "leaked_bytes", "acquisitions"} & set(expected):
                assert row.get(metric, 0) == expected[metric], (expected["function"], metric)
            if not bare and {"images", "processes"} & set(expected):
                check_processes(capture, found["processes"], expected)
        assert found["complete"] or case["name"] == "signal_lock", found["limitations"]
