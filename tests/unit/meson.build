support_sources = [
  '../support/record_log.c',
  '../support/scenario.c',
  '../support/scenario_bulk.c',
  '../support/scenario_catalog.c',
  'analysis/wild_records.c',
  'cli/import/capture_builder.c',
  'collector/placement/fake_tree.c',
  'collector/placement/own_process.c',
  'collector/sampler/fake_hardware.c',
  'collector/sampler/fake_machine.c',
  'collector/sampler/fake_refusals.c',
  'collector/sampler/harvest.c',
  'collector/sampler/record_builder.c',
  'daemon/access/sleeper.c',
]

test_sources = [
  'analysis/comparison/test_change.c',
  'analysis/comparison/test_site_match.c',
  'analysis/findings/test_source_call.c',
  'analysis/replay/test_range_map.c',
  'analysis/tally/test_counters.c',
  'analysis/test_block_history.c',
  'analysis/test_live_model.c',
  'analysis/test_wild_records.c',
  'base/test_id_list.c',
  'base/test_proc_maps.c',
  'base/test_safe_text.c',
  'base/test_table.c',
  'base/test_work_queue.c',
  'cli/doctor/test_doctor.c',
  'cli/import/test_perf_capture.c',
  'cli/placing/test_plan_file.c',
  'cli/placing/test_segments.c',
  'cli/placing/test_speedup.c',
  'cli/recording/agent/test_logged_process.c',
  'cli/recording/test_resolver.c',
  'collector/bpf/test_mapping_store.c',
  'collector/bpf/test_probe_decoder.c',
  'collector/bpf/test_probes_kernel.c',
  'collector/placement/test_frame_map.c',
  'collector/placement/test_memory_areas.c',
  'collector/placement/test_page_locator.c',
  'collector/placement/test_process_watch.c',
  'collector/sampler/test_hardware_report.c',
  'collector/sampler/test_sample_decoder.c',
  'collector/sampler/test_sampler_kernel.c',
  'collector/sampler/test_sampler_machines.c',
  'collector/sampler/timer/x86/test_access_finder.c',
  'collector/sampler/timer/x86/test_single_step.c',
  'collector/topology/test_topology.c',
  'daemon/access/test_daemon_access.c',
  'daemon/access/test_settings.c',
  'daemon/supervisor/routing/test_router.c',
  'daemon/supervisor/test_census.c',
  'daemon/worker/test_worker_pipeline.c',
  'proto/test_batch_codec.c',
  'proto/test_profile_file.c',
  'proto/test_samplers.c',
  'proto/test_sequencer.c',
  'proto/test_stream.c',
  'symbolize/test_image_map.c',
  'symbolize/test_python_statement.c',
  'symbolize/test_symbol_names.c',
]

test_support_lib = static_library('test_support',
  support_sources,
  dependencies: [cli, daemon, cmocka],
  build_by_default: false)

test_support = declare_dependency(link_with: test_support_lib,
  dependencies: [cli, daemon, cmocka, libdw, hwloc, numa, pfm, zydis])

foreach source : test_sources
  if fs.name(source).startswith('test_')
    name = fs.stem(source)
    checks += executable(name, source,
      dependencies: test_support,
      build_by_default: false)
    test(name.substring(5), checks[-1],
      protocol: 'tap',
      timeout: 120,
      env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'G_SLICE': 'always-malloc',
            'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
      workdir: meson.project_source_root())
  endif
endforeach
