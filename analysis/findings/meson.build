sources = [
  'action.c',
  'advice.c',
  'behaviour_change.c',
  'block_size.c',
  'condition.c',
  'finding.c',
  'fix.c',
  'fix_placement.c',
  'node_shares.c',
  'rank_spread.c',
  'rules/contended_cache_line.c',
  'rules/contradicting_policy.c',
  'rules/misplaced_pages.c',
  'rules/move_to_hbm.c',
  'rules/needs_huge_pages.c',
  'rules/overloaded_node.c',
  'rules/recycled_pages.c',
  'rules/serial_first_touch.c',
  'rules/shared_huge_page.c',
  'rules/unpinned_threads.c',
  'rules/used_from_all_nodes.c',
  'run_setup.c',
  'sharing.c',
  'site_use.c',
  'source_call.c',
  'verdict.c',
]
uses = [analysis]

findings = declare_dependency(
  link_with: static_library('findings', sources, dependencies: uses),
  dependencies: uses)
