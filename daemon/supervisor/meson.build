sources = [
  'census.c',
  'kernel_probes.c',
  'machine.c',
  'routing/feed.c',
  'routing/followers.c',
  'routing/lineage.c',
  'routing/process_table.c',
  'routing/rights.c',
  'routing/router.c',
  'routing/stage.c',
  'sampler_pool.c',
  'supervisor.c',
  'worker_process.c',
]

daemon_supervisor = declare_dependency(
  link_with: static_library('supervisor', sources, dependencies: [daemon_worker, threads]),
  dependencies: daemon_worker)
