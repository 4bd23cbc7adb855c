sources = [
  'assembly_listing.c',
  'listing.c',
  'listing_output.c',
  'source_listing.c',
]
uses = [cli_views, symbolize]

cli_annotate = declare_dependency(
  link_with: static_library('cli_annotate', sources, dependencies: uses),
  dependencies: uses)
