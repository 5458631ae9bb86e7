analyzer_sources += files(
  'process_sample.c',
)
