sources = [
  'clock.c',
  'descriptors.c',
  'duration.c',
  'error.c',
  'format.c',
  'id_list.c',
  'pool.c',
  'proc_maps.c',
  'safe_text.c',
  'table.c',
  'work_queue.c',
]

base = declare_dependency(
  link_with: static_library('base', sources, include_directories: root_include, dependencies: glib),
  include_directories: root_include,
  dependencies: glib)
