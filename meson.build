project(
  'heaplock',
  'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')

# The analyzer and the library find each other by relative paths, so an installed tree can be moved.
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
relative_path = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
libdir_from_bindir = run_command(relative_path, bindir, libdir, check: true).stdout().strip()
bindir_from_libdir = run_command(relative_path, libdir, bindir, check: true).stdout().strip()

add_project_arguments(
  '-DHEAPLOCK_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  '-DHEAPLOCK_BINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir),
  '-D_GNU_SOURCE',
  '-fsigned-char', # so that text is read alike on every CPU
  '-DHEAPLOCK_VERSION="@0@"'.format(meson.project_version()),
  '-DHEAPLOCK_RELEASE_DATE="2026-12-30"',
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
subdir('packaging')
subdir('tests')
