sources = [
  'fields.c',
  'progress_bar.c',
  'result.c',
  'result_writers.c',
  'shares.c',
  'status_line.c',
  'text.c',
  'text_table.c',
]
uses = [findings, base_json]

cli_output = declare_dependency(
  link_with: static_library('cli_output', sources, dependencies: uses),
  dependencies: uses)
