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

# tests/fuzz/run.sh links these with libFuzzer.
foreach name : ['fuzz_reader', 'fuzz_text']
  static_library(
    name,
    'fuzz' / name + '.c',
    dependencies: analyzer_dep,
    link_whole: [test_support, analyzer_lib],
    build_by_default: false,
  )
endforeach
