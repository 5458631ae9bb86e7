analyzer_sources += files(
  'error.c',
  'file_io.c',
  'id_map.c',
  'memory.c',
  'names.c',
  'output_file.c',
  'statistics.c',
  'text.c',
  'units.c',
)
