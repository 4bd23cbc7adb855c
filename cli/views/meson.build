sources = [
  'advice.c',
  'alloc_sites.c',
  'cache_lines.c',
  'condition.c',
  'lines.c',
  'matrix.c',
  'overview.c',
  'parts.c',
  'ranks.c',
  'regions.c',
  'site_row.c',
  'site_story.c',
  'spread.c',
  'summary.c',
  'threads.c',
  'timeline.c',
  'view.c',
]
uses = [cli_output, findings]

cli_views = declare_dependency(
  link_with: static_library('cli_views', sources, dependencies: uses),
  dependencies: uses)
