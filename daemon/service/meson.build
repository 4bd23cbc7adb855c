sources = [
  'conversation.c',
  'impatience.c',
  'inspector.c',
  'listener.c',
  'log.c',
  'recording.c',
  'server.c',
]

daemon = declare_dependency(
  link_with: static_library('service', sources, dependencies: [daemon_supervisor, libsystemd]),
  dependencies: daemon_supervisor)
