analyzer_sources += files(
  'control.c',
  'control_report.c',
  'json.c',
  'process_sample.c',
  'recording.c',
  'runs.c',
  'supervisor.c',
  'target.c',
  'trial.c',
)
