"""The layers of the source, and how often a command reads a capture."""

import re
from collections import Counter

import pytest

from harness import BUILD, HEAPLOCK, ROOT, run, skip_unless_it_runs

LAYERS = {
    "preload": ["hooks", "record", "unwind", "stream", "sys", "arch"],
    "analyzer": ["cli", "serve", "run", "dashboard", "render", "export", "analysis", "model",
                 "symbols", "trace", "base"],
}
OBJECTS = {"preload": "libheaplock.so.p", "analyzer": "libanalyzer.a.p"}


@pytest.mark.parametrize("half", LAYERS)
def test_no_folder_includes_a_higher_one(half):
    layers = LAYERS[half]
    for path in (ROOT / half).glob("*/**/*.[ch]"):
        allowed = layers[layers.index(path.relative_to(ROOT / half).parts[0]):] + ["heaplock"]
        assert set(re.findall(r'#include "(\w+)/', path.read_text())) <= set(allowed), path


@pytest.mark.parametrize("half", LAYERS)
def test_no_folder_calls_a_higher_one(half):
    layers, defined, used = LAYERS[half], {}, []
    for path in (BUILD / half / OBJECTS[half]).glob("*.c.o"):
        layer = path.name.split("_")[0]
        for kind, name in re.findall(r" ([A-Z]) (\w+)$", run("nm", path).stdout, re.M):
            if layer in layers and kind == "U":
                used.append((name, layers.index(layer)))
            elif layer in layers:
                defined[name] = layers.index(layer)
    assert used and [name for name, layer in used if defined.get(name, layer) < layer] == []


@pytest.fixture(scope="module")
def growing(program, record):
    return record(program("answers/heap_shape.c"), 1, 64 << 20, 1, 64 << 20, 100)


@pytest.mark.unsanitized  # LeakSanitizer cannot run under a tracer
@pytest.mark.parametrize("command", [
    "report --from 1us", "site strfry", "timeline --from 0s --to 1h", "timeline --phase x",
    "evaluate --two-point", "export --format html", "export --format perfetto",
    "check --budget budget.ini", "pack -o run.hlp"])
def test_a_capture_is_read_twice_at_most(growing, tmp_path, command):
    skip_unless_it_runs("strace", "true")
    (tmp_path / "budget.ini").write_text("".join(
        f"[{name}]\nfunction = {name}\nmax_allocs = 1M\nforbid = strfry\n"
        for name in ("main", "qsort", "getopt", "_start")))
    run("strace", "-e", "trace=openat", "-o", "calls", HEAPLOCK, *command.split(), growing,
        cwd=tmp_path)
    opened = Counter(re.findall(r'"([\w.]+\.hlt)"', (tmp_path / "calls").read_text()))
    assert len(opened) >= 2 and max(opened.values()) <= 2, opened
