"""Runs the built heaplock on real programs. The fixtures that use this are in conftest.py."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("HEAPLOCK_BUILD", ROOT / "build")).resolve()
HEAPLOCK = BUILD / "analyzer" / "heaplock"
PRELOAD = BUILD / "preload" / "libheaplock.so"

# Set by tests/arm/run.sh, when the build is for aarch64 and this machine is not.
EMULATOR = os.environ.get("QEMU_EXECVE")
SYSTEM_ROOT = Path(os.environ.get("QEMU_LD_PREFIX", "/"))
CPU = "aarch64" if EMULATOR else os.uname().machine

# Only there to end a hang: far more than any command needs on a loaded machine.
TIME_LIMIT_S = 300
SANITIZER_REPORTS = ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", "runtime error:")

Result = subprocess.CompletedProcess


def words_of(command: Any, cwd: Path | None = None) -> list[str]:
    """Puts the emulator before a program that needs it."""
    words = [str(word) for word in command]
    with suppress(OSError), open((cwd or Path()) / words[0], "rb") as program:
        if EMULATOR and program.read(20)[18:] == b"\xb7\0":  # ELF's number for aarch64
            return [EMULATOR, *words]
    return words


def run(*command: Any, status: int | None = 0, env: dict[str, Any] | None = None,
        cwd: Path | None = None, stdin: str | None = None,
        timeout: float = TIME_LIMIT_S) -> Result:
    """Runs a command and asserts its exit status, unless `status` is None.

    `env` adds to the environment. Output is text, with invalid UTF-8 kept as surrogates.
    """
    words = words_of(command, cwd)
    added = {name: str(value) for name, value in (env or {}).items()}
    with subprocess.Popen(
        words, cwd=cwd, env=os.environ | added, start_new_session=True,
        encoding="utf-8", errors="surrogateescape",
        stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    ) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            raise
    story = f"{' '.join(words)} exited {child.returncode}\n{stdout[-4000:]}\n{stderr[-4000:]}"
    assert not any(report in stderr for report in SANITIZER_REPORTS), story
    assert status is None or child.returncode == status, story
    return Result(words, child.returncode, stdout, stderr)


def heaplock(*arguments: Any, **options: Any) -> Result:
    """Runs the analyzer. Takes the options of `run`."""
    return run(HEAPLOCK, *arguments, **options)


def heaplock_json(*arguments: Any, **options: Any) -> Any:
    """Runs a reading command with --json, and parses what it prints."""
    return json.loads(heaplock(*arguments, "--json", **options).stdout)


def by_name(rows: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {row["name"]: row for row in rows}


def compile_program(source: Path, output: Path, *flags: Any, compiler: str | None = None) -> Path:
    """Builds optimised, with debug information and the public header. Later flags win."""
    compiler = compiler or ("cc" if source.suffix == ".c" else "c++")
    run(compiler, "-O2", "-g", "-pthread", "-I", ROOT / "include", source, *flags, "-o", output)
    return output


def record_to(capture: Path, *command: Any, options: Any = (), bare: bool = False,
              env: dict[str, Any] | None = None, **run_options: Any) -> Result:
    """Profiles a command with `heaplock record OPTIONS`, or if `bare` with LD_PRELOAD alone."""
    if bare:
        assert not options, "bare LD_PRELOAD takes HEAPLOCK_* variables, not options"
        preloaded = {"LD_PRELOAD": PRELOAD, "HEAPLOCK_OUT": capture} | (env or {})
        return run(*command, env=preloaded, **run_options)
    return heaplock("record", "-o", capture, *options, "--", *command, env=env, **run_options)


def report(capture: Path, *options: Any) -> Any:
    """The JSON report, with its functions also by name under "by"."""
    document = heaplock_json("report", capture, *options)
    return document | {"by": by_name(document["functions"])}


def figures(row: dict[str, Any], *keys: str) -> tuple[Any, ...]:
    return tuple(row[key] for key in keys)


def is_between(value: float, least: float, most: float, slack: float = 0.002) -> bool:
    """For bounds that a program measured. The slack allows for the two clocks' rates."""
    return least * (1 - slack) <= value <= most * (1 + slack)


def limitations(capture: Path) -> str:
    return " ".join(report(capture)["limitations"])


def preloaded(capture: Path) -> list[Any]:
    """What goes before a command to record it without `record`."""
    return ["env", f"LD_PRELOAD={PRELOAD}", f"HEAPLOCK_OUT={capture}", *filter(None, [EMULATOR])]


def ask(server: subprocess.Popen[str], line: str = "") -> None:
    """Gives a started program a line, and waits until it has acted on it."""
    print(line, file=server.stdin, flush=True)
    assert server.stdout.readline() == "ok\n"


def skip_unless_it_runs(*command: Any) -> None:
    """For tests that need root or a feature of the kernel."""
    result = run("sh", "-c", '"$@"', "sh", *command, status=None)
    if result.returncode:
        pytest.skip(f"`{' '.join(map(str, command))}` fails here: {result.stderr.strip()}")


def wait_until(condition: Any) -> Any:
    """Polls until the function gives something true, and returns that."""
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextmanager
def started(*command: Any, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Runs a command with pipes for the length of the block, then kills all that it started."""
    with subprocess.Popen(words_of(command), text=True, start_new_session=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
