"""Other glibcs and kernels, the program's own libraries, and what is layered over the hooks."""

import ctypes.util
import re
from collections import defaultdict

import pytest

from harness import (HEAPLOCK, PRELOAD, PROGRAMS, compile_program, figures, heaplock, limitations,
                     record_to, report, run, skip_unless_it_runs)

MADV_DONTFORK, MADV_WIPEONFORK, MADV_POPULATE_WRITE = 10, 18, 23
ENOSYS = 38


def library(program, source, *flags):
    return program(source, "-shared", "-fPIC", "-fno-builtin", *flags)


def test_recorder_needs_only_glibc_2_34():
    headers = run("objdump", "-p", PRELOAD).stdout
    assert set(re.findall(r"NEEDED +(\S+)", headers)) <= {
        "libc.so.6", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}
    if tuple(map(int, run("getconf", "GNU_LIBC_VERSION").stdout.split()[1].split("."))) > (2, 36):
        pytest.skip("a build runs on glibc 2.34 only if made on 2.36 or older")
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 34


def test_every_version_that_differs_has_a_hook_of_its_own():
    def versions(path):
        found = defaultdict(dict)
        for line in run("nm", "-D", "--defined-only", path).stdout.splitlines():
            address, _, symbol = line.split()
            name, _, version = symbol.partition("@")
            found[name][version] = address
        return found

    libc = versions(run("cc", "-print-file-name=libc.so.6").stdout.strip())
    differing = {name: set(hooks) for name, hooks in versions(PRELOAD).items()
                 if len(set(libc[name].values())) > 1}
    assert "posix_spawn" in differing
    assert differing == {name: set(libc[name]) for name in differing}


@pytest.mark.parametrize("how, output", [
    ("old_spawn", "error 0, status 7\n"), ("spawn", "error 8, status -1\n"),
    ("robust", "status 0\n"), ("quick_exit", "handler\n"), ("daemon", "daemon 0\n")])
def test_versions_and_clean_endings(program, tmp_path, how, output):
    (tmp_path / "plain").write_text("exit 7\n")
    (tmp_path / "plain").chmod(0o755)
    script = f"{program('safety/endings.c')} {how} | cat"
    assert record_to(tmp_path / "run.hl", "sh", "-c", script, cwd=tmp_path).stdout == output
    processes = report(tmp_path / "run.hl", "--pid", "endings")["processes"]
    assert "killed" not in [process["ended"] for process in processes]
    assert figures(processes[0], "ended", "exit_status") == ("exit", 3 * (how == "quick_exit"))


@pytest.mark.parametrize("follow", [[], ["--no-follow"]], ids=["follow", "no-follow"])
@pytest.mark.parametrize("how", ["owner_dies", "unmapped", "raw_fork"])
def test_programs_robust_mutexes(program, tmp_path, how, follow):
    result = record_to(tmp_path / "run.hl", program("safety/robust.c"), how, options=follow)
    assert result.stdout == "done\n"


def test_robust_mutexes_where_their_list_cannot_be_asked_for(program, tmp_path):
    result = record_to(tmp_path / "run.hl", program("safety/without.c"), "get_robust_list", ENOSYS,
                       program("safety/robust.c"), "owner_dies")
    assert result.stdout == "done\n" and report(tmp_path / "run.hl")["complete"]


def test_layer_that_maps_blocks_behind_a_guard_page(record, tmp_path):
    (tmp_path / "guard.c").write_text("""
        #include <sys/mman.h>
        void __libc_free(void *block);
        static char *own;
        int posix_memalign(void **block, size_t alignment, size_t bytes) {
            *block = own = (char *)mmap(0, bytes + 4096, 0, MAP_PRIVATE | MAP_ANON, -1, 0) + 4096;
            return mprotect(own, bytes, PROT_READ | PROT_WRITE);
        }
        void free(void *block) { if (block != own) __libc_free(block); }""")
    (tmp_path / "user.c").write_text("""
        #include <stdlib.h>
        int main(void) { void *block; posix_memalign(&block, 4096, 1 << 21); free(block); }""")
    guard = compile_program(tmp_path / "guard.c", tmp_path / "guard.so", "-shared", "-fPIC")
    user = compile_program(tmp_path / "user.c", tmp_path / "user", "-O0", guard)
    assert figures(report(record(user))["by"]["main"], "bytes", "leaked_bytes") == (1 << 21, 0)


def test_calls_of_newer_glibcs_exist_only_if_they_do_unprofiled(program, tmp_path):
    target = program("safety/newer_calls.c")
    assert record_to(tmp_path / "plain.hl", target).stdout == run(target).stdout
    (tmp_path / "newer.c").write_text("""
        #include <dlfcn.h>
        void __libc_free(void *block);
        void free_sized(void *block) { __libc_free(block); }
        int pidfd_spawn(int *child, char *path, void *a, void *b, char **words, char **variables) {
            __typeof__(pidfd_spawn) *spawn = dlsym(RTLD_NEXT, "posix_spawn");
            int pid, error = spawn(&pid, path, a, b, words, variables);
            *child = -1;
            return error;
        }""")
    newer = compile_program(tmp_path / "newer.c", tmp_path / "newer.so", "-shared", "-fPIC",
                            "-D_GNU_SOURCE")
    target = program("safety/newer_calls.c", "-Wl,--no-as-needed", newer)
    assert record_to(tmp_path / "run.hl", target).stdout == "pidfd_spawn 1, free_sized 1\n"
    found = report(tmp_path / "run.hl")
    assert figures(found["by"]["site_sized"], "allocs", "leaked_bytes") == (10, 0)
    assert "true" in [process["command"] for process in found["processes"]]


@pytest.mark.parametrize("lack", [
    ("madvise", MADV_WIPEONFORK), ("madvise", MADV_DONTFORK), ("madvise", MADV_POPULATE_WRITE),
    ("mremap", ENOSYS), ("set_robust_list", ENOSYS)], ids=str)
@pytest.mark.parametrize("step", ["raw_fork", "daemon"])
def test_kernel_that_lacks_a_feature(program, tmp_path, lack, step):
    script = (f"x=$(echo hi); echo $x; {program('safety/many_stacks.c')} 15; "
              f"{program('safety/threads_and_signals.c')} {step}")
    result = run(program("safety/without.c"), *lack, HEAPLOCK, "record", "-o", tmp_path / "run.hl",
                 "sh", "-c", script)
    assert result.stdout == "hi\ndone\ndone\n"
    found = report(tmp_path / "run.hl")
    assert found["complete"]
    assert (found["by"]["site_counted"]["allocs"], found["by"]["left"]["allocs"]) == (100, 1 << 15)


def test_kernel_that_cannot_show_a_fork_is_refused(program, tmp_path):
    without = program("safety/without.c")
    result = run(without, "madvise", MADV_WIPEONFORK, without, "madvise", MADV_DONTFORK, HEAPLOCK,
                 "record", "-o", tmp_path / "run.hl", "sh", "-c", "x=$(echo hi); echo $x")
    assert result.stdout == "hi\n" and "kernel" in result.stderr
    assert not report(tmp_path / "run.hl")["complete"]


def test_full_disk_on_a_kernel_that_cannot_reserve(program, tmp_path):
    mount = ["unshare", "-rm", "sh", "-ec", f'mount -t tmpfs -o size=300k none {tmp_path}; "$@"',
             "-"]
    skip_unless_it_runs(*mount, "true")
    result = run(*mount, program("safety/without.c"), "madvise", MADV_POPULATE_WRITE, HEAPLOCK,
                 "record", "-o", tmp_path / "run.hl", program("safety/many_stacks.c"), 17)
    assert result.stdout == "done\n" and "disk was full" in result.stderr


@pytest.mark.parametrize("name", ["libgcc_s.so.1", "liblzma.so.5", "libunwind.so.8",
                                  "libunwind-x86_64.so.8", "libz.so.1"])
def test_programs_own_library_still_loads(program, tmp_path, name):
    compile_program(PROGRAMS / "safety/grab.c", tmp_path / name, "-shared", "-fPIC",
                    f"-Wl,-soname,{name}")
    plugin = tmp_path / "plugin.so"
    run("cc", "-shared", "-static-libgcc", "-Wl,--no-as-needed,-rpath,$ORIGIN", tmp_path / name,
        "-o", plugin)
    record_to(tmp_path / "run.hl", program("safety/host.c"), plugin, "dlopen")
    found = report(tmp_path / "run.hl")
    assert found["complete"] and found["by"]["site_grab"]["allocs"] == 100


def test_recorder_calls_none_of_the_programs_wrappers(program, record):
    found = report(record(program("safety/traced_calls.c", "-rdynamic")))["by"]
    assert found["site_own"]["allocs"] == 3 and "site_traced" not in found


@pytest.fixture(scope="module")
def layered(program):
    source = "safety/layered_allocator.c"
    return program("safety/layered_user.c",
                   library(program, source, "-Wl,--hash-style=sysv"),
                   library(program, source, "-DHELPER"))


def test_layered_allocator_counts_once(layered, record):
    found = report(record(layered, 100))
    assert not found["limitations"]
    for site in ("site_calloc", "site_realloc", "site_aligned"):
        assert figures(found["by"][site], "allocs", "bytes", "leaked_bytes") == (100, 30400, 0)


def test_layered_allocator_is_sampled_once(layered, record):
    found = report(record(layered, 200_000, options=["--sample", "16KiB"]))["by"]
    # 3,700 samples each, so a tenth is six standard deviations.
    for site in ("site_calloc", "site_realloc", "site_aligned"):
        assert found[site]["allocs"] == pytest.approx(200_000, rel=0.1)


def test_launcher_that_puts_an_allocator_first(program, tmp_path):
    allocator = ctypes.util.find_library("jemalloc")
    script = f"LD_PRELOAD={allocator}:$LD_PRELOAD exec {program('safety/grab.c', '-DMAIN')}"
    assert record_to(tmp_path / "run.hl", "sh", "-c", script).stdout == f"{allocator}:{PRELOAD}\n"
    assert report(tmp_path / "run.hl")["by"]["site_grab"]["allocs"] == 100


def test_allocator_put_first_by_hand_is_named(program, tmp_path):
    first = f"{ctypes.util.find_library('jemalloc')}:{PRELOAD}"
    record_to(tmp_path / "run.hl", program("safety/grab.c", "-DMAIN"), bare=True,
              env={"LD_PRELOAD": first})
    assert "LD_PRELOAD" in limitations(tmp_path / "run.hl")
    assert report(tmp_path / "run.hl")["totals"]["allocs"] is None


@pytest.mark.parametrize("how, cause", [("dlmopen", "dlmopen"), ("deepbind", "RTLD_DEEPBIND")])
def test_library_that_escapes_is_named_and_passes_no_budget(program, record, tmp_path, how, cause):
    capture = record(program("safety/host.c"), library(program, "safety/grab.c"), how)
    assert cause in limitations(capture)
    (tmp_path / "budget.ini").write_text("[few]\nmax_allocs = 99\n")
    heaplock("check", "--budget", tmp_path / "budget.ini", capture, status=1)
