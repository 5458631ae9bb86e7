subdir('unit')
subdir('bench')

# The recorder again, with a plain walk of the stack beside every cached one.
shared_library(
  'heaplock_cross_check',
  preload_sources,
  'cross_check/cross_check.c',
  c_args: [preload_flags, '-DHEAPLOCK_CROSS_CHECK'],
  build_by_default: false,
  kwargs: preload_options,
)

# tests/fuzz/run.sh links this with libFuzzer.
static_library(
  'fuzz_reader',
  'fuzz/fuzz_reader.c',
  dependencies: analyzer_dep,
  link_whole: [test_support, analyzer_lib],
  build_by_default: false,
)
