sources = [
  'change.c',
  'comparison.c',
  'comparison_words.c',
  'site_match.c',
]
uses = [findings]

comparison = declare_dependency(
  link_with: static_library('comparison', sources, dependencies: uses),
  dependencies: uses)
