sources = [
  'fields.c',
  'progress_bar.c',
  'result.c',
  'status_line.c',
  'text.c',
]
uses = [analysis, json_c]

cli_output = declare_dependency(
  link_with: static_library('cli_output', sources, dependencies: uses),
  dependencies: uses)
