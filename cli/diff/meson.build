sources = [
  'change.c',
  'diff.c',
  'diff_text.c',
  'site_match.c',
]
uses = [cli_views]

cli_diff = declare_dependency(
  link_with: static_library('cli_diff', sources, dependencies: uses),
  dependencies: uses)
