sources = [
  'agent.c',
  'allocators.c',
  'annotations.c',
  'dynamic.c',
  'exec_hooks.c',
  'heap.c',
  'ids.c',
  'java.c',
  'kokkos.c',
  'lane.c',
  'libraries.c',
  'limit_hooks.c',
  'lock.c',
  'malloc_hooks.c',
  'mapping_hooks.c',
  'memory_locks.c',
  'module.c',
  'placing/affinity_hooks.c',
  'placing/matching.c',
  'placing/pages.c',
  'placing/pinning.c',
  'placing/placed_blocks.c',
  'placing/placing.c',
  'pool.c',
  'proc_lines.c',
  'python.c',
  'real.c',
  'sandbox.c',
  'seccomp_filter.c',
  'shadow.c',
  'sites.c',
  'system.c',
  'threads.c',
  'x86/frame_rule.c',
  'x86/redirect.c',
  'x86/unwind.c',
]

# The agent runs inside other people's programs. It is linked against nothing, so that it asks for
# no library and no version of a symbol, and loads with any glibc that has the functions it calls.
# It takes no sanitizer, whose runtime would have to be loaded first.
shared_module('numaprof-agent',
  sources,
  include_directories: root_include,
  c_args: ['-U_FILE_OFFSET_BITS', '-ftls-model=initial-exec', '-fasynchronous-unwind-tables',
    '-fno-plt', '-fno-tree-vectorize', '-fno-builtin-malloc', '-fno-builtin-calloc'],
  link_args: ['-nostdlib', '-Wl,-z,now', '-Wl,-z,nodelete'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
  install: true,
  install_dir: agent_dir)

agent_name = 'libnumaprof-agent.so'
subdir('x86')

install_headers('api/numaprof.h', 'api/numaprof.f90', 'api/numaprof.py', 'api/numaprof.rs')

import('pkgconfig').generate(
  name: 'numaprof',
  description: 'Name objects and mark regions for the numaprof profiler, and place memory',
  libraries: '-ldl',
  variables: ['fortran_source=${includedir}/numaprof.f90'])
