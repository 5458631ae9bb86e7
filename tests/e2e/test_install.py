import shutil

import pytest

from harness import ROOT, run


@pytest.mark.unsanitized
def test_installed_copy_works_without_its_source(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "a prefix"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", "build-*", "node_modules",
                                                                ".git"))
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
