sources = [
  'annotate.c',
  'arguments.c',
  'apply.c',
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
  'live_recording.c',
  'load.c',
  'page_source.c',
  'plan.c',
  'plan_option.c',
  'record.c',
  'report.c',
  'run.c',
  'top.c',
  'tune.c',
  'tune_page.c',
  'view.c',
]
uses = [
  cli_placing,
  cli_annotate, cli_diff, cli_doctor, cli_export, cli_import, cli_loading, cli_recording, cli_top,
  cli_views, web,
]

cli_commands = declare_dependency(
  link_with: static_library('cli_commands', sources, dependencies: uses),
  dependencies: uses)
