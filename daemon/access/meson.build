sources = [
  'access.c',
  'account.c',
  'proc_status.c',
  'settings.c',
  'targets.c',
]

daemon_access = declare_dependency(
  link_with: static_library('access', sources, dependencies: [collector]),
  dependencies: collector)
