sources = [
  'mapped_code.c',
  'opener.c',
  'outbox.c',
  'pipeline.c',
  'process_set.c',
  'worker.c',
]

daemon_worker = declare_dependency(
  link_with: static_library('worker', sources, dependencies: [daemon_access, libcap, threads]),
  dependencies: daemon_access)
