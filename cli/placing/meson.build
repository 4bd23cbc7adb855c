sources = [
  'apply/goals.c',
  'apply/moves.c',
  'apply/named_blocks.c',
  'apply/observation.c',
  'apply/preview.c',
  'apply/segments.c',
  'apply/undo_file.c',
  'host_nodes.c',
  'plan.c',
  'plan_maker.c',
  'plan_reader.c',
  'plan_writer.c',
  'planned_run.c',
  'site_finder.c',
  'source_lines.c',
  'tune/candidates.c',
  'tune/speedup.c',
  'tune/trial.c',
  'tune/tuning.c',
  'tune/tuning_output.c',
]
uses = [analysis, findings, symbolize, cli_output, cli_recording, numa, libm]

cli_placing = declare_dependency(
  link_with: static_library('cli_placing', sources, dependencies: uses),
  dependencies: uses)
