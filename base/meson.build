sources = [
  'error.c',
  'format.c',
  'pool.c',
  'safe_text.c',
  'table.c',
  'work_queue.c',
]

base = declare_dependency(
  link_with: static_library('base', sources, include_directories: root_include, dependencies: glib),
  include_directories: root_include,
  dependencies: glib)
