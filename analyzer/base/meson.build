analyzer_sources += files(
  'error.c',
  'id_map.c',
  'memory.c',
  'names.c',
  'statistics.c',
  'text.c',
  'units.c',
)
