"""The packages, and what installs their build's needs."""

import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, run


pytestmark = pytest.mark.unsanitized


@pytest.fixture
def source(tmp_path):
    """A copy, which a test deletes once it has built from it."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, symlinks=True,
                    ignore=shutil.ignore_patterns("build", "build-*", "node_modules", ".git"))
    return copy


def check_installed(prefix, folder):
    heaplock = prefix / "bin/heaplock"
    [description] = prefix.rglob("heaplock.pc")
    assert "1.0" in run("pkg-config", "--modversion", description.stem,
                        env={"PKG_CONFIG_PATH": description.parent}).stdout
    run("cc", "-O2", "-I", prefix / "include", ROOT / "tests/programs/answers/phases.c", "-o",
        folder / "phases")
    assert run(heaplock, "record", "./phases", cwd=folder).stdout == "7 allocs, 700 bytes\n"
    assert "<html" in run(heaplock, "export", "--format", "html", cwd=folder).stdout
    demo = run(prefix / "share/doc/heaplock/examples/demo.sh", env={"TMPDIR": folder}).stdout
    assert "80,000 acquisitions" in demo and "format_line" in demo
    for part in ("man/man1/heaplock-record.1*", "bash-completion/completions/heaplock",
                 "zsh/*/_heaplock", "fish/*/heaplock.fish", "doc/heaplock/docs/limits.md"):
        assert list(prefix.glob(f"share/{part}")), part


def test_the_deb_is_clean_and_works_without_its_source(source, tmp_path):
    [deb] = run(source / "packaging/build.sh", "deb", cwd=tmp_path).stdout.splitlines()
    shutil.rmtree(source)
    assert not run("lintian", "--allow-root", "--fail-on", "warning", deb).stdout
    run("dpkg-deb", "-x", deb, tmp_path / "root")
    check_installed(tmp_path / "root/usr", tmp_path)


def test_the_tarball_from_a_git_url_needs_only_glibc(source, tmp_path):
    for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words, cwd=source)
    [tarball] = run(ROOT / "packaging/build.sh", "tarball", source.as_uri(),
                    cwd=tmp_path).stdout.splitlines()
    shutil.rmtree(source)
    prefix = tmp_path / "a prefix"
    prefix.mkdir()
    run("tar", "-xf", tarball, "--strip-components", 1, "-C", prefix)
    for binary in (prefix / "bin/heaplock", *prefix.rglob("*.so*")):
        paths = re.findall(r"=> (.*) \(", run("ldd", binary).stdout)
        assert {Path(path).name for path in paths if not path.startswith(str(prefix))} <= {
            "libc.so.6", "libm.so.6"}
    check_installed(prefix, tmp_path)


def test_bootstrap_keeps_llvms_libunwind(tmp_path):
    """Runs with stand-ins for the package tools, as on a machine that has only libc++-dev."""
    package = tmp_path / "package"
    (package / "DEBIAN").mkdir(parents=True)
    (package / "DEBIAN/control").write_text(
        "Package: libunwind-dev\nVersion: 1\nArchitecture: all\n"
        "Maintainer: none\nDescription: none\n")
    (package / "usr/include").mkdir(parents=True)
    (package / "usr/include/libunwind-x86_64.h").write_text("")
    tools = {"dpkg-query": 'case $3 in *Provides*) echo installed libunwind-14-dev libunwind-dev;; '
                           "*) exit 1;; esac",
             "apt-get": f'echo "$@" >>{tmp_path}/log; [ $1 != download ] || '
                        f"dpkg-deb --build {package} .",
             "apt-cache": "true", "sudo": '"$@"'}
    for name, script in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    run(shutil.copy(ROOT / "bootstrap.sh", tmp_path), env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    [install] = [line.split() for line in (tmp_path / "log").read_text().splitlines()
                 if line.startswith("install")]
    assert "--no-remove" in install and "libunwind8" in install and "libunwind-dev" not in install
    assert (tmp_path / "build-deps/include/libunwind-x86_64.h").exists()
