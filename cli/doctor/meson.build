sources = [
  'checks.c',
  'diagnosis.c',
  'doctor_output.c',
  'grading.c',
  'link_meter.c',
  'self_test.c',
  'settings.c',
  'share_grading.c',
  'workload.c',
  'x86/workload_loops.c',
]
uses = [cli_output, cli_recording, numa]

cli_doctor = declare_dependency(
  link_with: static_library('cli_doctor', sources, dependencies: uses),
  dependencies: uses)
