clang = find_program('clang', 'clang-14')
bpftool = find_program('bpftool', dirs: ['/usr/sbin', '/sbin'])
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()

bpf_flags = [
  '-target', 'bpf', '-mcpu=v3', '-std=gnu17', '-O2', '-g', '-ffreestanding', '-D__TARGET_ARCH_x86',
  '-Wall', '-Wextra', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  '-fdebug-prefix-map=@0@=.'.format(meson.project_source_root()),
  '-I', meson.project_source_root(),
  '-idirafter', libbpf.get_variable('includedir'),
  '-idirafter', '/usr/include' / multiarch,
]
if get_option('werror')
  bpf_flags += '-Werror'
endif

bpf_skeletons = []
foreach name, variant : {
  'probes': ['probes', []],
  'legacy_probes': ['probes', ['-DLEGACY_KERNEL']],
  'remembered_mappings': ['remembered_mappings', []],
}
  with_dwarf = custom_target(name + '.debug.o',
    input: 'kernel' / variant[0] + '.bpf.c',
    output: name + '.debug.o',
    depfile: name + '.d',
    command: [clang, bpf_flags, variant[1], '-MD', '-MF', '@DEPFILE@',
      '-c', '@INPUT@', '-o', '@OUTPUT@'])
  object = custom_target(name + '.bpf.o',
    input: with_dwarf,
    output: name + '.bpf.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])
  bpf_skeletons += custom_target(name + '.skel.h',
    input: object,
    output: name + '.skel.h',
    capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'])
endforeach
