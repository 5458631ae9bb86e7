"""Manual pages, completions, and the capture that is taken when none is named."""

import os
import re
import shutil

import pytest

from harness import HEAPLOCK, ROOT, heaplock, heaplock_json, record_to, run

COMPLETIONS = ROOT / "packaging/completions"
COMMANDS = ("record attach report site source tree locks diff ab check gate timeline evaluate "
            "export ctl serve runs fold pack symbols").split()


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "tests/golden/v2-store.hl", tmp_path / "old.hl")
    shutil.copy(ROOT / "tests/golden/v1-store.hlp", tmp_path / "other one.hlp")
    (tmp_path / "old notes.txt").touch()
    (tmp_path / "out").mkdir()
    return tmp_path


def test_every_option_is_in_its_manual_page(tmp_path):
    heaplock("help", "--manual", tmp_path)
    assert {page.name for page in tmp_path.iterdir()} == {
        "heaplock.1", *(f"heaplock-{command}.1" for command in COMMANDS)}
    run("mandoc", "-T", "lint", "-W", "warning", *tmp_path.iterdir())
    for command in COMMANDS:
        page = run("mandoc", "-O", "width=500", tmp_path / f"heaplock-{command}.1").stdout
        words = " ".join(re.sub(".\b", "", page).split())
        for line in heaplock(command, "--help").stdout.partition("options:")[2].splitlines():
            assert " ".join(line.split()) in words


def in_bash(line, folder):
    script = f""". {COMPLETIONS}/heaplock.bash; compopt() {{ :; }}
        COMP_WORDS=(heaplock "$@") COMP_CWORD=$#; _heaplock {HEAPLOCK}
        printf '%s\\n' "${{COMPREPLY[@]}}" """
    words = line.replace("=", " = ").split(" ")
    return run("bash", "-c", script, "-", *words, cwd=folder).stdout.splitlines()


def in_zsh(line, folder):
    script = f"""compadd() {{ print -r -- $@[-1] }}
        _describe() {{ print -rl -- ${{${{(P)2}}%%:*}} }}
        words=({HEAPLOCK} "$@") CURRENT=$(($# + 1)); fpath=({COMPLETIONS})
        autoload _heaplock; _heaplock"""
    return run("zsh", "-fc", script, "-", *line.split(" "), cwd=folder).stdout.splitlines()


def in_fish(line, folder):
    script = f"source {COMPLETIONS}/heaplock.fish; complete -C 'heaplock {line}'"
    env = {"PATH": f"{HEAPLOCK.parent}:{os.environ['PATH']}", "HOME": folder / "out"}
    answer = run("fish", "--no-config", "-c", script, cwd=folder, env=env).stdout
    return [each.split("\t")[0] for each in answer.splitlines()]


@pytest.mark.parametrize("shell", [in_bash, in_zsh, in_fish])
def test_completions(shell, folder):
    for line, expected in {
        "re": {"record", "report"},
        "help me": {"metrics"},
        "report --th": {"--thread", "--threads"},
        "report --by wait_p9": {"wait_p95_ns", "wait_p99_ns"},
        "report --top 3 --by=wait_p9": {"wait_p95_ns", "wait_p99_ns"},
        "report --json o": {"old.hl", "other one.hlp", "out"},
        "site main ol": {"old.hl"},
        "diff --base old.hl ot": {"other one.hlp"},
        "check --budget b.ini ol": {"old.hl"},
        "export --format p": {"pprof", "perfetto"},
        "record --tripwire-action ": {"record", "log", "abort"},
        "ctl st": {"status", "start", "stop"},
        "ctl mark --name x ol": {"old.hl"},
    }.items():
        assert {word.removeprefix("--by=").rstrip("/") for word in shell(line, folder)} == expected


def test_a_programs_own_options_are_not_completed():
    assert heaplock("help", "--complete", "record", "--force", "ls", "--").stdout == "files\n"
    assert heaplock("help", "--complete", "record", "-o", "x", "--", "l").stdout == "programs\n"


def test_the_newest_capture_is_the_default(folder, program):
    assert "this folder has none" in heaplock("report", cwd=folder / "out", status=2).stderr
    record_to(folder / "-new.hl", program("answers/phases.c"))
    (folder / "newer.txt").touch()
    for command in ("report", "site main", "tree", "locks", "timeline", "evaluate",
                    "export --format folded"):
        result = heaplock(*command.split(), cwd=folder)
        assert "reading -new.hl, the newest" in result.stderr
        assert result.stdout == heaplock(*command.split(), "--", "-new.hl", cwd=folder).stdout
    assert heaplock_json("report", cwd=folder)["complete"]
    assert "needs FUNCTION" in heaplock("site", cwd=folder, status=2).stderr
    assert "needs" in heaplock("fold", "--keep", "1s", cwd=folder, status=2).stderr
