cmocka = dependency('cmocka', required: false, disabler: true)

test_support = static_library(
  'test_support',
  'builder.c',
  dependencies: analyzer_dep,
  build_by_default: false,
)

unit_tests = [
  'compact',
  'demangle',
  'diff',
  'figures',
  'fold',
  'reach',
  'round_trip',
  'seccomp',
  'short_names',
  'signals',
  'statistics',
  'units',
  'wait_graph',
  'wrappers',
]
foreach name : unit_tests
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    dependencies: [analyzer_dep, cmocka],
    link_with: test_support,
    build_by_default: false,
  )
  test(name, program)
endforeach

test('map', executable(
  'test_map',
  'test_map.c',
  '../../preload/sys/map.c',
  include_directories: preload_options['include_directories'],
  dependencies: [cmocka, dependency('threads')],
  build_by_default: false,
))

test('blame', executable(
  'test_blame',
  'test_blame.c',
  '../../preload/record/blame.c',
  include_directories: preload_options['include_directories'],
  dependencies: cmocka,
  build_by_default: false,
))
