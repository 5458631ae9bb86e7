analyzer_sources += files(
  'arguments.c',
  'command.c',
  'commands.c',
  'help.c',
  'pack.c',
)
