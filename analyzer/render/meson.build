analyzer_sources += files(
  'json.c',
  'output.c',
  'table.c',
)
