sources = [
  'diff.c',
  'diff_text.c',
]
uses = [cli_views, comparison]

cli_diff = declare_dependency(
  link_with: static_library('cli_diff', sources, dependencies: uses),
  dependencies: uses)
