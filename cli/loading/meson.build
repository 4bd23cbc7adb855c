sources = [
  'job_files.c',
  'load_options.c',
]
uses = [analysis, collector]

cli_loading = declare_dependency(
  link_with: static_library('cli_loading', sources, dependencies: uses),
  dependencies: uses)
