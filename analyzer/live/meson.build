analyzer_sources += files(
  'process_sample.c',
  'control.c',
  'control_report.c',
  'json.c',
  'runs.c',
)
