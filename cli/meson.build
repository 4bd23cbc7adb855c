subdir('export')

sources = [
  'advice/advice.c', 'advice/advice_view.c', 'advice/finding.c', 'advice/site_use.c',
  'advice/rules/contended_cache_line.c', 'advice/rules/contradicting_policy.c',
  'advice/rules/misplaced_pages.c', 'advice/rules/move_to_hbm.c',
  'advice/rules/overloaded_node.c', 'advice/rules/serial_first_touch.c',
  'advice/rules/shared_huge_page.c', 'advice/rules/unpinned_threads.c',
  'advice/rules/used_from_all_nodes.c',
  'annotate/assembly_listing.c', 'annotate/listing.c', 'annotate/listing_output.c',
  'annotate/source_listing.c',
  'commands/annotate.c', 'commands/attach.c', 'commands/command.c', 'commands/diff.c',
  'commands/doctor.c', 'commands/dump.c', 'commands/export.c', 'commands/import.c',
  'commands/record.c', 'commands/report.c', 'commands/top.c', 'commands/view.c',
  'diff/change.c', 'diff/diff.c', 'diff/diff_text.c', 'diff/site_match.c',
  'doctor/diagnosis.c', 'doctor/doctor_output.c', 'doctor/findings.c', 'doctor/grading.c',
  'doctor/self_test.c', 'doctor/settings.c', 'doctor/workload.c',
  'export/anonymize.c', 'export/callgrind.c', 'export/folded.c', 'export/paths.c',
  'export/perfetto.c', 'export/pprof.c', 'export/record_json.c',
  'import/capture_events.c', 'import/capture_machine.c', 'import/capture_replay.c',
  'import/perf_capture.c', 'import/perf_file.c', 'import/record_stream.c',
  'recording/capture.c', 'recording/client.c', 'recording/heap_probes.c',
  'recording/install_paths.c', 'recording/launch.c', 'recording/options.c',
  'recording/own_process.c', 'recording/profile_output.c', 'recording/recording.c',
  'recording/resolver.c', 'recording/run_facts.c', 'recording/status_line.c',
  'recording/agent/agent_link.c', 'recording/agent/log_translator.c',
  'recording/agent/logged_process.c', 'recording/agent/pool_file.c',
  'recording/agent/shadow_lookup.c',
  'top/top_screen.c', 'top/top_terminal.c',
  'views/alloc_sites.c', 'views/cache_lines.c', 'views/condition.c', 'views/fields.c',
  'views/lines.c', 'views/load.c', 'views/load_options.c', 'views/matrix.c', 'views/overview.c',
  'views/parts.c', 'views/ranks.c', 'views/regions.c', 'views/result.c', 'views/site_row.c',
  'views/site_story.c', 'views/spread.c', 'views/summary.c', 'views/text.c', 'views/threads.c',
  'views/timeline.c', 'views/view.c',
]

cli_dependencies = [analysis, symbolize, collector, json_c, ncurses, zstd, threads, libm]

cli_lib = static_library('cli',
  sources, pprof_schema,
  dependencies: [cli_dependencies, web])

cli = declare_dependency(link_with: cli_lib, dependencies: [cli_dependencies, web])

executable('numaprof', 'main.c', dependencies: cli, install: true)
