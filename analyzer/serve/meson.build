analyzer_sources += files(
  'conditions.c',
  'http_guard.c',
  'serve.c',
)

# Only its header is needed here: `serve` loads the library when it runs.
has_http = cc.has_header('microhttpd.h', required: get_option('dashboard'))
analyzer_sources += files(has_http ? 'http.c' : 'http_missing.c')
