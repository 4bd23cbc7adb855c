sources = [
  'advice.c',
  'alloc_sites.c',
  'breakdowns.c',
  'by_field.c',
  'cache_lines.c',
  'lines.c',
  'matrix.c',
  'node_sums.c',
  'overview.c',
  'parts.c',
  'ranks.c',
  'regions.c',
  'site_lines.c',
  'site_row.c',
  'site_story.c',
  'spread.c',
  'summary.c',
  'threads.c',
  'timeline.c',
  'view.c',
  'what_if.c',
]
uses = [cli_output]

cli_views = declare_dependency(
  link_with: static_library('cli_views', sources, dependencies: uses),
  dependencies: uses)
