"""Names from copies of binaries, debug files and debuginfod, and notes where there are none."""

import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness import (heaplock, heaplock_json, record_to, report, run, skip_unless_it_runs,
                     wait_until)

SOURCE = Path(__file__).parent.parent / "programs/answers/inlined.c"
ALL = {"inner": 10, "outer": 10, "exported": 5}
NOT_INLINED = {"outer": 10, "exported": 5}


def make(folder, flags="", then="true"):
    run("sh", "-ec", f"gcc -g -O1 {flags} -c {SOURCE} -o app.o; gcc {flags} app.o -o app; {then}",
        cwd=folder)
    record_to(folder / "run.hl", folder / "app", bare=True)


def read(folder, debug_dirs=""):
    found = heaplock_json("report", folder / "run.hl", env={"HEAPLOCK_DEBUG_DIRS": debug_dirs})
    return ({row["name"]: row["allocs"] for row in found["functions"] if row["name"] in ALL},
            " ".join(found["limitations"]))


@pytest.mark.parametrize("flags, place", [("", "app"), ("", "deep/down/renamed"), ("", "{}/app"),
                                          ("-Wl,--build-id=none", "bin/app")])
def test_a_copy_stands_in_for_a_missing_binary(tmp_path, flags, place):
    make(tmp_path, flags)
    copy = tmp_path / "copies" / place.format(tmp_path).lstrip("/")
    copy.parent.mkdir(parents=True)
    (tmp_path / "app").rename(copy)
    names, notes = read(tmp_path)
    assert names == {} and "is missing" in notes and "HEAPLOCK_DEBUG_DIRS" in notes
    assert read(tmp_path, f"/nowhere::{tmp_path}/copies") == (ALL, "")


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none,-z,noseparate-code",)], ids=str)
def test_a_relative_path_outlasts_a_change_of_folder(program, tmp_path, flags):
    run("cp", program("safety/grab.c", "-shared", "-fPIC", *flags), tmp_path / "plugin.so")
    record_to(tmp_path / "run.hl", program("safety/host.c"), "./plugin.so", "chdir", cwd=tmp_path)
    assert report(tmp_path / "run.hl")["by"]["site_grab"]["allocs"] == 100


@pytest.mark.parametrize("bare", [False, True], ids=["record", "bare"])
@pytest.mark.parametrize("fate", ["unlink", "replace", "memory"])
def test_a_library_that_is_gone_keeps_its_exports(program, tmp_path, fate, bare):
    run("cp", program("safety/grab.c", "-shared", "-fPIC"), tmp_path / "plugin.so")
    run("cp", program("safety/grab.c", "-shared", "-fPIC", "-Dsite_grab=impostor", "-O0"),
        tmp_path / "other")
    record_to(tmp_path / "run.hl", program("safety/host.c"), tmp_path / "plugin.so", fate,
              cwd=tmp_path, bare=bare)
    found = report(tmp_path / "run.hl")["by"]
    assert found["site_grab"]["allocs"] == 100 and "impostor" not in found


def test_a_program_that_is_deleted_afterwards_keeps_its_lines(tmp_path):
    make(tmp_path)
    record_to(tmp_path / "gone.hl", "sh", "-c", "./app && rm app", cwd=tmp_path)
    assert "inlined.c:8" in heaplock("report", tmp_path / "gone.hl").stdout


def test_a_program_in_a_mount_namespace_of_its_own(tmp_path):
    skip_unless_it_runs("unshare", "--mount", "true")
    make(tmp_path, then="mkdir mounted")
    record_to(tmp_path / "inside.hl", "unshare", "--mount", "sh", "-ec",
              "mount -t tmpfs none mounted; mv app mounted; mounted/app; umount mounted",
              cwd=tmp_path)
    assert report(tmp_path / "inside.hl")["by"]["inner"]["allocs"] == 10


def test_a_program_in_a_chroot(tmp_path):
    skip_unless_it_runs("unshare", "--mount", "true")
    make(tmp_path, then="mkdir root")
    record_to(tmp_path / "inside.hl", "unshare", "--mount", "sh", "-ec",
              "mount --rbind / root; mount -t tmpfs none root/mnt; mv app root/mnt; "
              "chroot root /mnt/app", cwd=tmp_path)
    assert report(tmp_path / "inside.hl")["by"]["inner"]["allocs"] == 10


def test_another_build_is_not_taken_for_a_copy(tmp_path):
    make(tmp_path, then=f"mkdir copies; gcc -g -O0 {SOURCE} -o copies/app")
    (tmp_path / "app").unlink()
    assert read(tmp_path, f"{tmp_path}/copies")[0] == {}


def test_an_unstripped_copy_names_a_stripped_binary(tmp_path):
    make(tmp_path, then="mkdir copies; cp app copies; strip app")
    assert read(tmp_path)[0] == {}
    assert read(tmp_path, f"{tmp_path}/copies") == (ALL, "")


@pytest.mark.parametrize("damage, names", [("true", NOT_INLINED),
                                           ("truncate -s -40 mini.xz", {"exported": 5})])
def test_mini_debug_info_adds_to_the_exports(tmp_path, damage, names):
    make(tmp_path, "-rdynamic",
         "objcopy --only-keep-debug app mini; objcopy -S --keep-symbol=outer mini; xz mini; "
         f"{damage}; objcopy -S --add-section .gnu_debugdata=mini.xz app")
    assert read(tmp_path)[0] == names


@pytest.mark.parametrize("flags, then, cause", [
    ("", "objcopy --compress-debug-sections=zstd app", "zstd"),
    ("-gsplit-dwarf", "rm app.dwo", "app.dwo, which is missing"),
    ("-gsplit-dwarf -gdwarf-4", "dwp -e app; rm app.dwo", ".dwp file"),
    ("", "cp app twin; dwz -m shared.debug app twin; rm shared.debug",
     "shared.debug, which is missing"),
    ("", "cp app twin; dwz -5 -m shared.debug app twin", "dwz -5")])
def test_debug_information_is_read_or_explained(tmp_path, flags, then, cause):
    make(tmp_path, flags, then)
    names, notes = read(tmp_path)
    assert names.items() >= NOT_INLINED.items()
    assert cause in notes or (names, notes) == (ALL, "")  # a newer libdw reads more


def test_a_dwo_file_that_comes_back_is_read(tmp_path):
    make(tmp_path, "-gsplit-dwarf", "mv app.dwo away")
    heaplock("pack", "-o", tmp_path / "run.hlp", tmp_path / "run.hl")
    (tmp_path / "away").rename(tmp_path / "app.dwo")
    found = heaplock_json("report", tmp_path / "run.hlp")
    assert "inner" in [row["name"] for row in found["functions"]] and found["limitations"] == []


def test_a_stripped_system_program_gets_a_cure(record):
    found = report(record("/usr/bin/git", "--version"))
    if "main" in found["by"]:
        pytest.skip("git has symbols here")
    [note] = found["limitations"]
    assert "git is stripped" in note and "dbgsym" in note and "symbols --debuginfod" in note


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def has_scanned(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        metrics = direct.open(f"{url}/metrics").read().decode()
    except OSError:
        return False
    return all(line in metrics for line in ('thread_work_total{role="traverse"} 1',
                                            'thread_work_pending{role="scan"} 0',
                                            'thread_busy{role="scan"} 0'))


def client(tmp_path, url):
    return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}


def test_names_come_from_debuginfod_only_when_asked(tmp_path):
    make(tmp_path, then="mkdir served; cp app twin; dwz -m shared app twin; cp app served; "
                        "mv shared served; strip app")
    port, capture = free_port(), tmp_path / "run.hl"
    env = client(tmp_path, f"http://127.0.0.1:{port}")

    def row(*options):
        rows = heaplock_json("symbols", *options, capture, env=env)["modules"]
        return next(row for row in rows if row["path"] == str(tmp_path / "app"))

    with subprocess.Popen(["debuginfod", "-F", "-d", ":memory:", "-p", str(port), "served"],
                          cwd=tmp_path, env={"PATH": "/usr/bin"},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: has_scanned(env["DEBUGINFOD_URLS"]))
            before = row()
            assert before["named_by"] == "exports" and before["unnamed"] == before["addresses"] > 0
            assert before["build_id"] in run("readelf", "-n", tmp_path / "app").stdout
            assert not (tmp_path / "cache").exists()
            assert [row("--debuginfod")[key] for key in ("named_by", "unnamed")] == ["DWARF", 0]
        finally:
            server.kill()
    run("rm", "-r", "cache", "served", "app", cwd=tmp_path)
    assert read(tmp_path) == (ALL, "")
    assert "inlined.c:8" in heaplock("report", capture).stdout


def test_debuginfod_says_why_it_cannot_help(tmp_path):
    make(tmp_path, then="strip app")

    def refusal(name, url):
        return heaplock("symbols", "--debuginfod", tmp_path / name, env=client(tmp_path, url),
                        status=2).stderr

    assert "set DEBUGINFOD_URLS" in refusal("run.hl", "")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot fetch the debug file" in refusal("run.hl", url)
    heaplock("pack", "-o", tmp_path / "run.hlp", tmp_path / "run.hl")
    assert "is packed" in refusal("run.hlp", url)
