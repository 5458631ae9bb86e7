project(
  'heaplock',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')

# The analyzer finds the library relative to itself, so an installed tree can be moved.
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
libdir_from_bindir = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', bindir, libdir,
  check: true,
).stdout().strip()

add_project_arguments(
  '-DHEAPLOCK_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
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
