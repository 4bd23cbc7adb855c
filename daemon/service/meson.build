sources = [
  'conversation.c',
  'inspector.c',
  'interrupt_timer.c',
  'listener.c',
  'log.c',
  'server.c',
  'session.c',
]

daemon = declare_dependency(
  link_with: static_library('service', sources, dependencies: [librt, daemon_supervisor, libsystemd]),
  dependencies: daemon_supervisor)
