sources = [
  'accesses.c',
  'cache_lines.c',
  'cells.c',
  'counters.c',
  'events.c',
  'jumps.c',
  'region_times.c',
  'revisits.c',
  'stays.c',
  'tally.c',
  'tally_thread.c',
  'thread_parts.c',
  'timeline.c',
  'uses.c',
]
uses = [replay, libm]

tally = declare_dependency(
  link_with: static_library('tally', sources, dependencies: uses),
  dependencies: uses)
