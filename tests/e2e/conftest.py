"""Fixtures for the end-to-end tests. HEAPLOCK_BUILD names the build folder (default: build)."""

import os

import pytest

from browser import browser
from harness import HEAPLOCK, PROGRAMS, compile_program, record_to


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "unsanitized: not repeated with the analyzer built under ASan and UBSan")
    if not HEAPLOCK.exists():
        raise pytest.UsageError(f"{HEAPLOCK} is missing: build it, or set HEAPLOCK_BUILD")
    # The caller's own profiling settings must not reach the programs under test.
    for name in [name for name in os.environ if name.startswith("HEAPLOCK_")]:
        if name != "HEAPLOCK_BUILD":  # parallel workers still have to read it
            del os.environ[name]
    os.environ["HEAPLOCK_ARM_PREVIEW"] = "1"
    os.environ.pop("COLUMNS", None)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("answers/regress.c", "-DEXTRA=5", compiler="clang") gives the executable's path.

    The source is a path under tests/programs, or an absolute one. Each variant is built once.
    """
    built = {}

    def build(source, *flags, compiler=None):
        key = (str(source), flags, compiler)
        if key not in built:
            path = PROGRAMS / source
            output = tmp_path_factory.mktemp("program") / path.stem
            built[key] = compile_program(path, output, *flags, compiler=compiler)
        return built[key]

    return build


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """record(executable, "arg", options=["--paused"]) gives a new capture's path.

    Takes the keywords of harness.record_to: options, bare, env, status, cwd, stdin.
    """

    def profile(*command, **options):
        capture = tmp_path_factory.mktemp("capture") / "run.hl"
        record_to(capture, *command, **options)
        return capture

    return profile


@pytest.fixture(scope="module")
def page():
    with browser("chromium") as opened:
        yield opened
