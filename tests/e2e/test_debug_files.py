"""Names from copies of binaries and from what distributions ship, and notes where there are none."""

from pathlib import Path

import pytest

from harness import heaplock, heaplock_json, record_to, report, run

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
