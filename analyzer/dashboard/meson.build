analyzer_sources += files(
  'page.c',
  'page_data.c',
  'page_info.c',
  'page_profile.c',
  'page_timeline.c',
)

dygraphs = get_option('dygraphs_dir')
has_charts = import('fs').exists(dygraphs / 'dygraph.min.js')
has_charts = get_option('dashboard').require(
  has_charts,
  error_message: 'install libjs-dygraphs, or set -Ddygraphs_dir',
).allowed()

analyzer_sources += custom_target(
  'page_text',
  input: files('bundle.py', 'page.html'),
  output: 'page_text.c',
  command: [find_program('python3'), '@INPUT0@', '@OUTPUT@', '@INPUT1@', has_charts ? dygraphs : []],
  depend_files: files(
    'charts.css',
    'charts.js',
    'compare-view.js',
    'dom.js',
    'flame-tree.js',
    'flame.js',
    'format.js',
    'info-view.js',
    'live.js',
    'locks-view.js',
    'main.css',
    'main.js',
    'overview.js',
    'selection.js',
    'stacks-view.js',
    'stacks.js',
    'state.js',
    'table.js',
    'tables.css',
    'theme.css',
    'types.js',
    'widgets.js',
  ),
)
