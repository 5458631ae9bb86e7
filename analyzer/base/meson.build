analyzer_sources += files(
  'error.c',
  'file_io.c',
  'id_map.c',
  'memory.c',
  'output_file.c',
  'names.c',
  'statistics.c',
  'text.c',
  'units.c',
)
