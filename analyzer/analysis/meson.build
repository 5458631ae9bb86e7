analyzer_sources += files(
  'call_tree.c',
  'change.c',
  'diff.c',
  'diff_judge.c',
  'diff_rank.c',
  'diff_runs.c',
  'hints.c',
  'lock_story.c',
  'rank.c',
  'site.c',
)
