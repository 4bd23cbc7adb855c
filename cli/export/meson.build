pprof_schema = custom_target('pprof.pb-c',
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [protoc_command, meson.current_source_dir() / 'pprof.proto'])

sources = [
  'anonymize.c',
  'callgrind.c',
  'folded.c',
  'paths.c',
  'perfetto.c',
  'pprof.c',
  'record_json.c',
]
uses = [analysis, base_json]

cli_export = declare_dependency(
  link_with: static_library('cli_export', sources, pprof_schema, dependencies: uses),
  dependencies: uses)
