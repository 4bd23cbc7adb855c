sources = [
  'analysis.c',
  'load.c',
  'model/cell_lists.c',
  'model/cell_merger.c',
  'model/finish.c',
  'model/identity.c',
  'model/merger.c',
  'model/model.c',
  'model/notes.c',
  'replay/blocks.c',
  'replay/catalog.c',
  'replay/emulation.c',
  'replay/frames.c',
  'replay/node_map.c',
  'replay/owners.c',
  'replay/pages.c',
  'replay/pinning.c',
  'replay/range_map.c',
  'replay/regions.c',
  'replay/samples.c',
  'replay/space.c',
  'replay/tasks.c',
  'tally/adder.c',
  'tally/cache_lines.c',
  'tally/counters.c',
  'tally/counting.c',
  'tally/timeline.c',
]

analysis = declare_dependency(
  link_with: static_library('analysis', sources, dependencies: [proto, libm]),
  dependencies: [proto, libm])

subdir('findings')
