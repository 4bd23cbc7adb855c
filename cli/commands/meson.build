sources = [
  'annotate.c',
  'arguments.c',
  'attach.c',
  'capture.c',
  'command.c',
  'diff.c',
  'doctor.c',
  'dump.c',
  'export.c',
  'import.c',
  'inherited_fds.c',
  'job.c',
  'load.c',
  'record.c',
  'report.c',
  'top.c',
  'view.c',
]
uses = [
  cli_annotate, cli_diff, cli_doctor, cli_export, cli_import, cli_loading, cli_recording, cli_top,
  cli_views, web,
]

cli_commands = declare_dependency(
  link_with: static_library('cli_commands', sources, dependencies: uses),
  dependencies: uses)
