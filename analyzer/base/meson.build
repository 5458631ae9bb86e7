analyzer_sources += files(
  'error.c',
  'memory.c',
  'statistics.c',
)
