# The unit tests that run several threads, for scripts/races. They link no more than they need.
threaded_tests = {
  'work_queue': [base, files('../unit/base/test_work_queue.c')],
  'profile_file': [proto, files('../unit/proto/test_profile_file.c', '../support/record_log.c')],
  'live_model': [[analysis, symbolize], files('../unit/analysis/test_live_model.c', '../support/scenario.c',
                                 '../support/scenario_bulk.c', '../support/scenario_catalog.c')],
}

if get_option('b_sanitize') == 'thread'
  race_checks = []
  foreach name, parts : threaded_tests
    race_checks += executable('races_' + name, parts[1], 'queue_order.c',
      dependencies: [parts[0], cmocka],
      link_args: '-Wl,--wrap=g_async_queue_push,--wrap=g_async_queue_pop',
      build_by_default: false)
    test('races_' + name, race_checks[-1],
      suite: 'races',
      protocol: 'tap',
      timeout: 300,
      env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'G_SLICE': 'always-malloc',
            'TSAN_OPTIONS': 'halt_on_error=1:ignore_noninstrumented_modules=1'},
      workdir: meson.project_source_root())
  endforeach
  alias_target('race_checks', race_checks)
endif
