sources = [
  'agent.c',
  'allocators.c',
  'annotations.c',
  'heap.c',
  'lane.c',
  'malloc_hooks.c',
  'mapping_hooks.c',
  'module.c',
  'pool.c',
  'real.c',
  'shadow.c',
  'sites.c',
  'threads.c',
  'x86/frame_rule.c',
  'x86/redirect.c',
  'x86/unwind.c',
]

# The agent runs inside other people's programs: it links only the C library, and takes no
# sanitizer, whose runtime would have to be loaded first.
shared_module('numaprof-agent',
  sources,
  include_directories: root_include,
  c_args: ['-U_FILE_OFFSET_BITS', '-ftls-model=initial-exec', '-fasynchronous-unwind-tables',
    '-fno-plt', '-fno-tree-vectorize', '-fno-builtin-malloc', '-fno-builtin-calloc'],
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,--no-undefined'],
  dependencies: [threads, cc.find_library('dl', required: false)],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
  install: true,
  install_dir: agent_dir)

install_headers('api/numaprof.h', 'api/numaprof.f90', 'api/numaprof.py', 'api/numaprof.rs')

import('pkgconfig').generate(
  name: 'numaprof',
  description: 'Name objects and mark regions for the numaprof profiler, and place memory',
  libraries: '-ldl',
  variables: ['fortran_source=${includedir}/numaprof.f90'])
