sources = [
  'call_path.c',
  'cell_lists.c',
  'cell_merger.c',
  'coverage.c',
  'figures.c',
  'finish.c',
  'identity.c',
  'merger.c',
  'model.c',
  'notes.c',
  'site_fields.c',
  'site_folding.c',
  'site_names.c',
  'time_shares.c',
  'wrappers.c',
]
uses = [tally]

model = declare_dependency(
  link_with: static_library('model', sources, dependencies: uses),
  dependencies: uses)
