sources = [
  'cells.c', 'code_index.c', 'html.c', 'options.c', 'part_assembly.c', 'part_diff.c',
  'part_histories.c', 'part_profile.c', 'part_profile_conclusions.c', 'part_profile_ranks.c',
  'part_profile_run.c', 'part_site.c', 'part_source.c', 'parts.c', 'save.c', 'serve.c',
  'page_server.c', 'slice_ids.c', 'slice_plan.c', 'slices.c', 'tables.c',
]

web_option = get_option('web')
node_modules = '/usr/share/nodejs'

esbuild = find_program('esbuild', required: web_option)
microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', required: web_option)
zlib = dependency('zlib', required: web_option)

has_web = esbuild.found() and microhttpd.found() and zlib.found()
foreach package : ['d3-brush', 'd3-hierarchy', 'd3-scale', 'd3-selection', 'prismjs']
  is_there = fs.is_dir(node_modules / package)
  web_option.require(is_there,
    error_message: f'@package@ is not in @node_modules@: install node-d3 and node-prismjs')
  has_web = has_web and is_there
endforeach

web_dependencies = [comparison, findings, symbolize, base_json]
if has_web
  assets = custom_target('web assets',
    output: 'assets.c',
    depfile: 'assets.d',
    command: [find_program('bundle'), esbuild, node_modules, '@OUTPUT@', '@DEPFILE@'])
  web_sources = [assets, sources]
  web_dependencies += [microhttpd, zlib]
else
  web_sources = ['options.c', 'disabled.c']
endif

web = declare_dependency(
  link_with: static_library('web', web_sources, dependencies: web_dependencies),
  dependencies: web_dependencies)

summary('web view', has_web, bool_yn: true)
