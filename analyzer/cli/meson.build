analyzer_sources += files(
  'arguments.c',
  'command.c',
  'commands.c',
  'diff.c',
  'help.c',
  'load.c',
  'locks.c',
  'pack.c',
  'record.c',
  'report.c',
  'site.c',
  'tree.c',
)
