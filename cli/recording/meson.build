sources = [
  'agent/agent_link.c',
  'agent/log_translator.c',
  'agent/logged_process.c',
  'agent/pool_file.c',
  'agent/preload.c',
  'agent/script_stacks.c',
  'agent/shadow_lookup.c',
  'agent/shared_file.c',
  'budget/compaction.c',
  'budget/event_sums.c',
  'budget/size_budget.c',
  'budget/thinner.c',
  'budget/transients.c',
  'client.c',
  'delay.c',
  'heap_probes.c',
  'install_paths.c',
  'launch.c',
  'node_links.c',
  'options.c',
  'own_process.c',
  'profile_output.c',
  'recording.c',
  'recording_tally.c',
  'resolver.c',
  'run_facts.c',
  'touch_stacks.c',
]
uses = [analysis, symbolize, collector, threads, libm]

cli_recording = declare_dependency(
  link_with: static_library('cli_recording', sources, dependencies: uses),
  dependencies: uses)
