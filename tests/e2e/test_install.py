import shutil

import pytest

from harness import ROOT, run


@pytest.mark.unsanitized
def test_installed_copy_works_without_its_source(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "a prefix"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", "build-*", "node_modules",
                                                                ".git"))
    if (ROOT / "build-deps").exists():
        shutil.copytree(ROOT / "build-deps", source / "build-deps")
    run("meson", "setup", "build", "--prefix", prefix, "-Ddashboard=disabled", cwd=source)
    run("meson", "install", "-C", "build", cwd=source)
    shutil.rmtree(source)
    [description] = prefix.rglob("heaplock.pc")
    assert "include" in run("pkg-config", "--cflags", description.stem,
                            env={"PKG_CONFIG_PATH": description.parent}).stdout
    run("cc", "-O2", "-I", prefix / "include", ROOT / "tests/programs/answers/phases.c", "-o",
        tmp_path / "phases")
    heaplock = prefix / "bin" / "heaplock"
    result = run(heaplock, "record", "-o", "run.hl", "./phases", cwd=tmp_path)
    assert result.stdout == "7 allocs, 700 bytes\n"
    assert "dygraphs" in run(heaplock, "export", "-o", "a.html", "run.hl", cwd=tmp_path,
                             status=2).stderr


@pytest.mark.unsanitized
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
