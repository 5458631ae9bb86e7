project(
  'heaplock',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHEAPLOCK_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)
shared_include = include_directories('include')

install_headers('include/heaplock/heaplock.h', subdir: 'heaplock')
import('pkgconfig').generate(
  name: 'heaplock',
  description: 'Marks, segments and counters for the heaplock profiler (header only)',
  subdirs: '.',
)

subdir('preload')
subdir('analyzer')
subdir('tests')
