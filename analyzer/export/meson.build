analyzer_sources += files(
  'folded.c',
  'function_stacks.c',
  'json_stream.c',
  'perfetto.c',
  'pprof.c',
  'process_stacks.c',
  'protobuf.c',
  'speedscope.c',
)
