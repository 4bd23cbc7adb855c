sources = [
  'capture_events.c',
  'capture_machine.c',
  'capture_replay.c',
  'perf_capture.c',
  'perf_file.c',
  'record_stream.c',
]
uses = [collector, zstd]

cli_import = declare_dependency(
  link_with: static_library('cli_import', sources, dependencies: uses),
  dependencies: uses)
