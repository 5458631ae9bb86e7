analyzer_sources += files(
  'clock.c',
  'error.c',
  'file_io.c',
  'id_map.c',
  'memory.c',
  'names.c',
  'output_file.c',
  'proc.c',
  'statistics.c',
  'text.c',
  'units.c',
)
