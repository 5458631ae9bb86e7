if not cc.has_header('uthash.h')
  error('uthash.h is missing: run ./bootstrap.sh, or install uthash-dev')
endif

analyzer_include = include_directories('.')
analyzer_deps = [dependency('zlib'), dependency('jansson'), dependency('inih'), cc.find_library('m')]

# Each folder adds its files to analyzer_sources, and its libraries to analyzer_deps.
analyzer_sources = []
subdir('base')
subdir('trace')
subdir('symbols')
subdir('model')
subdir('analysis')
subdir('export')
subdir('render')
subdir('dashboard')
subdir('run')
subdir('serve')
subdir('cli')

analyzer_lib = static_library(
  'analyzer',
  analyzer_sources,
  include_directories: [shared_include, analyzer_include],
  dependencies: analyzer_deps,
)
analyzer_dep = declare_dependency(
  link_with: analyzer_lib,
  include_directories: [shared_include, analyzer_include],
  dependencies: analyzer_deps,
)
heaplock = executable('heaplock', 'cli/main.c', dependencies: analyzer_dep, install: true)
