analyzer_deps += [dependency('libdw'), dependency('libelf'), dependency('liblzma'), cc.find_library('iberty')]
analyzer_deps += dependency('libdebuginfod').partial_dependency(compile_args: true)
analyzer_sources += files(
  'binary.c',
  'debug_search.c',
  'debuginfod.c',
  'demangle.c',
  'dwarf_frames.c',
  'dwarf_index.c',
  'dwarf_problem.c',
  'elf_file.c',
  'file_search.c',
  'kept_files.c',
  'module.c',
  'perf_map.c',
  'range_index.c',
  'store.c',
  'string_pool.c',
  'symbol_table.c',
  'symbols.c',
  'symbols_file_read.c',
  'symbols_file_write.c',
)
