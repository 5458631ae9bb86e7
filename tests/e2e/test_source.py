"""Source lines with their figures."""

import os
import time

import pytest

from harness import heaplock, heaplock_json, record_to, run

TEXT = """#include <stdlib.h>
void *volatile kept;
void descend(int depth)
{
\tkept = malloc(10); /* \x1b[31m */
\tif (depth)
\t\tdescend(depth - 1);
}
void idle(void) {}



int main(void)
{
\tdescend(3);
\tkept = malloc(500);
\treturn 0;
}"""


def make(folder, flags="-g"):
    (folder / "deep.c").write_bytes(TEXT.replace("\n", "\r\n").encode())
    os.utime(folder / "deep.c", (time.time() - 60,) * 2)
    run("gcc", flags, "-O0", "deep.c", "-o", "app", cwd=folder)
    record_to(folder / "run.hl", folder / "app")
    return folder / "run.hl"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return make(tmp_path_factory.mktemp("source"))


def lines(*arguments):
    return [(row["line"], row["allocs"], row["bytes"])
            for row in heaplock_json("source", *arguments)["lines"]]


def test_a_recursive_line_counts_an_event_once(capture):
    assert lines("descend", capture) == [(5, 4, 40), (7, 3, 30)]
    assert lines("main", capture, "--size", "100..") == [(16, 1, 500)]
    assert lines("idle", capture) == []


@pytest.mark.parametrize("name", ["deep.c", "./deep.c", "de*.c", "{}/deep.c"])
def test_a_file_by_the_end_of_its_path(capture, name):
    assert lines(name.format(capture.parent), capture) == [
        (5, 4, 40), (7, 3, 30), (15, 4, 40), (16, 1, 500)]


def test_the_text_is_near_the_figures_and_stays_text(capture):
    text = heaplock("source", "deep.c", capture).stdout
    [row] = [row for row in text.split("\n") if "malloc(500)" in row]
    assert row.split()[:3] == ["500", "B", "1"] and row.endswith("16      kept = malloc(500);")
    assert "\x1b" not in text and "#include" not in text and "changed" not in text
    assert text.endswith("18  }\n")


def test_a_changed_or_missing_file_is_said(tmp_path):
    capture = make(tmp_path)
    os.utime(tmp_path / "app", (0, 0))
    assert "changed since it was built" in heaplock("source", "main", capture).stdout
    (tmp_path / "deep.c").write_text("short\n")
    text = heaplock("source", "main", capture).stdout
    assert "changed since it was recorded" in text and "500 B" in text
    (tmp_path / "deep.c").unlink()
    os.mkfifo(tmp_path / "deep.c")
    assert "cannot be read" in heaplock_json("source", "main", capture)["files"][0]["problem"]


def test_what_has_no_lines_is_refused(capture, tmp_path):
    assert "descend" in heaplock("source", "decend", capture, status=2).stderr
    assert "such a file" in heaplock("source", "eep.c", capture, status=2).stderr
    assert "build it with -g" in heaplock("source", "main", make(tmp_path, "-g0"), status=2).stderr
