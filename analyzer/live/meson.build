analyzer_sources += files(
  'control.c',
  'control_report.c',
  'http_guard.c',
  'json.c',
  'process_sample.c',
  'recording.c',
  'runs.c',
  'serve.c',
  'supervisor.c',
  'target.c',
  'trial.c',
)

# Only its header is needed here: `serve` loads the library when it runs.
has_http = cc.has_header('microhttpd.h', required: get_option('dashboard'))
analyzer_sources += files(has_http ? 'http.c' : 'http_missing.c')
