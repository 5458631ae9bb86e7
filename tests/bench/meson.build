executable(
  'simulate',
  'simulate.c',
  dependencies: analyzer_dep,
  link_with: test_support,
  build_by_default: false,
)
