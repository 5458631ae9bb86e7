"""Names as people type and read them, and reports that fit their terminal."""

import re

import pytest

from harness import heaplock, heaplock_json, report, run

WRITER = "ReplicatedTableWriter"


@pytest.fixture(scope="module")
def capture(program, record):
    return record(program("answers/long_names.cpp", "-std=c++17", "-fno-ipa-icf"))


def text(*arguments, columns):
    return heaplock(*arguments, env={"COLUMNS": columns}).stdout


def test_a_unique_short_name_needs_no_scope(capture, tmp_path):
    assert heaplock_json("site", "tokenize", capture)["bytes"] == 20
    assert report(capture, "--focus", "Yaml::parse")["totals"]["bytes"] == 30
    assert heaplock_json("site", "append_batch", capture)["allocs"] == 200
    (tmp_path / "budget.ini").write_text("[a]\nfunction = tokenize\nmax_bytes = 19\n")
    heaplock("check", "--budget", tmp_path / "budget.ini", capture, status=1)


def test_an_ambiguous_one_lists_the_candidates(capture):
    message = heaplock("site", "parse", capture, status=2).stderr
    assert "engine::Json::parse" in message and "engine::Yaml::parse" in message


def test_an_idle_candidate_counts_too(record, tmp_path):
    (tmp_path / "idle.cpp").write_text(
        "namespace hot { char *drain() { return new char[9]; } }\n"
        "namespace log { char *drain() { return new char[5]; } }\n"
        "int main() { delete[] log::drain(); }\n")
    run("c++", "idle.cpp", "-o", "idle", cwd=tmp_path)
    message = heaplock("site", "drain", record(tmp_path / "idle"), status=2).stderr
    assert "'hot::drain' or 'log::drain'" in message


@pytest.mark.parametrize("columns", ["", 60, 80, 120])
def test_no_two_rows_look_alike(capture, columns):
    rows = [line for line in text("report", capture, "--by", "bytes", columns=columns).splitlines()
            if "97.7 KiB" in line]
    assert len(rows) == 2 and rows[0] != rows[1]
    assert columns == 60 or sorted("Customer" in row for row in rows) == [False, True]


def test_lock_pairs_are_shortened_too(capture):
    assert f"{WRITER}<…Customer…>::append_batch waited for" in text("locks", capture, columns="") \
        or f"{WRITER}<…Supplier…>::append_batch waited for" in text("locks", capture, columns="")
    assert "basic_string" not in text("locks", capture, columns="")


@pytest.mark.parametrize("command", [
    "report", "report --inclusive", "report --stacks --threads --processes --size-classes",
    "report --by wait", "locks", "tree", "timeline", "evaluate", "symbols", "site append_batch",
    "source append_batch", "diff {}"])
@pytest.mark.parametrize("columns", [40, 80])
def test_every_line_fits(capture, command, columns):
    lines = text(*command.format(capture).split(), capture, columns=columns).splitlines()
    assert lines and [line for line in lines if len(line) > columns] == []


def test_the_size_classes_are_folded(capture):
    first = text("report", capture, columns=80)
    assert re.search(r"^Sizes  512\.\.1023 9\d", first, re.M) and "Size classes" not in first


def test_a_stripped_wrapper_is_seen_through(program, record, tmp_path):
    built = program("answers/wrapped.c")
    starts = {name: int(start, 16) for start, name in
              re.findall(r"^(\w+) [tT] (\w+)", run("nm", built).stdout, re.M)}
    run("strip", built, "-o", tmp_path / "multicall")
    (tmp_path / "tool").symlink_to("multicall")
    sites = {row["name"]: row["self"]["bytes"]
             for row in report(record(tmp_path / "tool"))["functions"] if row["self"]["bytes"]}
    assert sites == {f"tool+{starts[name]:#x}": size for name, size in
                     [("read_names", 200 * 300), ("read_table", 10 * 5000), ("new_node", 110 * 64)]}
