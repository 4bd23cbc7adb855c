sources = [
  'block_home.c',
  'blocks.c',
  'catalog.c',
  'cost.c',
  'cpu_time.c',
  'emulation.c',
  'frames.c',
  'locations.c',
  'node_map.c',
  'owners.c',
  'pages.c',
  'pinning.c',
  'range_map.c',
  'regions.c',
  'replay.c',
  'reuse.c',
  'samples.c',
  'seating.c',
  'space.c',
  'struct_catalog.c',
  'surroundings.c',
  'tasks.c',
  'teams.c',
  'write_sharing.c',
]
uses = [proto]

replay = declare_dependency(
  link_with: static_library('replay', sources, dependencies: uses),
  dependencies: uses)
