if host_machine.cpu_family() != 'x86_64' or not cc.has_function('_dl_find_object')
  error('the recorder needs x86-64 Linux with glibc 2.35 or later')
endif

preload_sources = files(
  'hooks/acquire.c',
  'hooks/api.c',
  'hooks/c11.c',
  'hooks/condition.c',
  'hooks/exec.c',
  'hooks/inherit.c',
  'hooks/lifecycle.c',
  'hooks/malloc.c',
  'hooks/mutex.c',
  'hooks/new.c',
  'hooks/real.c',
  'hooks/rwlock.c',
  'hooks/serve.c',
  'record/allocator.c',
  'record/chores.c',
  'record/contention.c',
  'record/counters.c',
  'record/heap.c',
  'record/holds.c',
  'record/image.c',
  'record/lock_names.c',
  'record/locks.c',
  'record/names.c',
  'record/peak.c',
  'record/plane.c',
  'record/process_facts.c',
  'record/roster.c',
  'record/sampler.c',
  'record/segments.c',
  'record/shadow.c',
  'record/thread.c',
  'record/ticks.c',
  'record/timeline.c',
  'record/tripwire.c',
  'stream/capture.c',
  'stream/live_file.c',
  'stream/mapped_file.c',
  'stream/stream.c',
  'stream/trace_file.c',
  'sys/clock.c',
  'sys/gate.c',
  'sys/lookup.c',
  'sys/map.c',
  'sys/memory.c',
  'sys/options.c',
  'sys/recorder_lock.c',
  'sys/side_stack.c',
  'sys/text.c',
  'unwind/backtrace.c',
  'unwind/bounds.c',
  'unwind/frames.c',
  'unwind/learn.c',
  'unwind/memo.c',
  'unwind/modules.c',
  'unwind/tree.c',
  'unwind/walk.c',
)

# Whatever the rest is built with, the recorder is optimised and has no sanitizer.
preload_options = {
  'include_directories': [shared_include, include_directories('.')],
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['b_sanitize=none', 'optimization=2'],
  'link_depends': files('exports.map'),
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,-z,now,-z,separate-code,--hash-style=gnu,--exclude-libs=ALL',
    # libunwind also exports _Unwind_*; libgcc's must come first, or cancellation breaks.
    '-Wl,--no-as-needed,-lgcc_s,--as-needed',
  ],
  # A private zlib, so that the target's choice of libz is its own.
  'dependencies': [cc.find_library('unwind-x86_64'), cc.find_library('z', static: true)],
}
preload_flags = ['-fexceptions', '-fno-builtin-malloc', '-fno-builtin-free', '-fno-builtin-calloc',
                 '-fno-builtin-realloc', '-fno-plt', '-foptimize-sibling-calls', '-fno-tree-vectorize', '-fno-stack-protector', '-U_FORTIFY_SOURCE']

preload = shared_library('heaplock', preload_sources, c_args: preload_flags, install: true,
                         kwargs: preload_options)
