cpu = host_machine.cpu_family()
if not import('fs').exists('arch' / cpu + '.h')
  error('the recorder has no port to @0@; it needs x86-64 Linux'.format(cpu))
endif

# See unwind/libunwind.c. Where libunwind's headers cannot be installed beside LLVM's library of the
# same name, bootstrap.sh unpacks them into build-deps.
libunwind_path = run_command(cc.cmd_array(), '-print-file-name=libunwind-@0@.so.8'.format(cpu),
                             check: true).stdout().strip()
libunwind_flags = ['-DLIBUNWIND_PATH="@0@"'.format(libunwind_path),
                   '-idirafter' + meson.project_source_root() / 'build-deps/include']
if (not import('fs').is_absolute(libunwind_path)
    or not cc.has_header('libunwind-@0@.h'.format(cpu), args: libunwind_flags))
  error('libunwind is missing: run ./bootstrap.sh, or install libunwind-dev')
endif

preload_sources = files(
  'arch' / cpu + '.c',
  'hooks/acquire.c',
  'hooks/allocation.c',
  'hooks/allocator_calls.c',
  'hooks/api.c',
  'hooks/barrier.c',
  'hooks/c11.c',
  'hooks/condition.c',
  'hooks/exec.c',
  'hooks/futex.c',
  'hooks/inherit.c',
  'hooks/lifecycle.c',
  'hooks/loader.c',
  'hooks/malloc.c',
  'hooks/mmap.c',
  'hooks/mutex.c',
  'hooks/new.c',
  'hooks/openmp.c',
  'hooks/postgres.c',
  'hooks/rwlock.c',
  'hooks/semaphore.c',
  'hooks/spin.c',
  'hooks/stacks.c',
  'hooks/threads.c',
  'record/allocator.c',
  'record/api_names.c',
  'record/blame.c',
  'record/blocking.c',
  'record/checker.c',
  'record/conditions.c',
  'record/contention.c',
  'record/counters.c',
  'record/delays.c',
  'record/heap.c',
  'record/holds.c',
  'record/image.c',
  'record/inspection.c',
  'record/libc_locks.c',
  'record/lock_names.c',
  'record/locks.c',
  'record/mappings.c',
  'record/peak.c',
  'record/process_facts.c',
  'record/ranges.c',
  'record/real.c',
  'record/residency.c',
  'record/sampler.c',
  'record/segments.c',
  'record/shadow.c',
  'record/sleepers.c',
  'record/sparse_array.c',
  'record/thread.c',
  'record/thread_list.c',
  'record/ticks.c',
  'record/timeline.c',
  'record/tripwire.c',
  'record/upkeep.c',
  'record/waits.c',
  'record/withdrawal.c',
  'stream/capture.c',
  'stream/live_file.c',
  'stream/mapped_file.c',
  'stream/presence.c',
  'stream/stream.c',
  'stream/trace_file.c',
  'sys/clock.c',
  'sys/cpu_quota.c',
  'sys/generation.c',
  'sys/loaded.c',
  'sys/lookup.c',
  'sys/map.c',
  'sys/memory.c',
  'sys/options.c',
  'sys/own_mappings.c',
  'sys/pool.c',
  'sys/recorder_lock.c',
  'sys/side_stack.c',
  'sys/text.c',
  'unwind/backtrace.c',
  'unwind/bounds.c',
  'unwind/frames.c',
  'unwind/learn.c',
  'unwind/libunwind.c',
  'unwind/modules.c',
  'unwind/stack_cache.c',
  'unwind/tree.c',
  'unwind/walk.c',
)

# Whatever the rest is built with, the recorder is optimised and has no sanitizer.
preload_options = {
  'include_directories': [shared_include, include_directories('.')],
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['b_sanitize=none', 'optimization=2', 'b_lto=false'],
  'link_depends': files('arch' / cpu + '.map'),
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'arch' / cpu + '.map',
    '-Wl,-z,now,-z,separate-code,--hash-style=gnu,--exclude-libs=ALL',
    '-static-libgcc',
  ],
  # It needs only libc, so the program's choice of every other library is its own.
  'dependencies': cc.find_library('z', static: true),
}
preload_flags = [libunwind_flags, '-fno-builtin-malloc', '-fno-builtin-free', '-fno-builtin-calloc',
                 '-fno-builtin-realloc', '-fno-plt', '-foptimize-sibling-calls',
                 '-fno-tree-vectorize',
                 '-fno-stack-protector', '-U_FORTIFY_SOURCE']

preload = shared_library('heaplock', preload_sources, c_args: preload_flags, install: true,
                         kwargs: preload_options)
