analyzer_sources += files(
  'filter.c',
  'metric.c',
  'metric_table.c',
  'tally.c',
)
