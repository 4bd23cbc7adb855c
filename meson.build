project('numaprof', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wvla', '-Wno-missing-field-initializers',
  language: 'c')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

root_include = include_directories('.')
agent_dir = get_option('libdir') / 'numaprof'

config = configuration_data()
config.set_quoted('NUMAPROF_VERSION', meson.project_version())
config.set_quoted('INSTALL_PREFIX', get_option('prefix'))
config.set_quoted('INSTALL_BINDIR', get_option('prefix') / get_option('bindir'))
config.set_quoted('INSTALL_SBINDIR', get_option('prefix') / get_option('sbindir'))
config.set_quoted('INSTALL_AGENTDIR', get_option('prefix') / agent_dir)
config.set_quoted('INSTALL_SYSCONFDIR', get_option('prefix') / get_option('sysconfdir'))
configure_file(output: 'config.h', configuration: config)

glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
if glib.version().version_compare('< 2.72')
  glib = declare_dependency(dependencies: glib,
    compile_args: ['-include', meson.project_source_root() / 'base/glib_compat.h'])
endif
protobuf_c = dependency('libprotobuf-c', version: '>= 1.3')
zstd = dependency('libzstd', version: '>= 1.4')
libbpf = dependency('libbpf', version: '>= 1.1')
hwloc = dependency('hwloc', version: '>= 2.4')
numa = dependency('numa')
libdw = dependency('libdw', version: '>= 0.186')
lzma = dependency('liblzma')
json_c = dependency('json-c', version: '>= 0.14', include_type: 'system')
libsystemd = dependency('libsystemd')
libcap = dependency('libcap')
ncurses = dependency('ncursesw')
threads = dependency('threads')
pfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h')
zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
if cc.get_define('ZYDIS_VERSION', prefix: '#include <Zydis/Zydis.h>').contains('0x0003')
  error('Zydis 4 or later is needed. The tarball of scripts/dist needs no libraries.')
endif
iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
libm = cc.find_library('m')
libdl = dependency('dl')
librt = cc.find_library('rt') # part of the C library from glibc 2.34

subdir('base')

# Apart from the rest of base/, so that the daemon does not link json-c.
base_json = declare_dependency(
  link_with: static_library('base_json', 'base/json.c', dependencies: [base, json_c]),
  dependencies: [base, json_c])

subdir('proto')
subdir('collector')
subdir('daemon')
subdir('symbolize')
subdir('analysis')
subdir('web')
subdir('cli')
subdir('systemd')
subdir('docs/man')
subdir('tests')

install_data('scripts/completion.bash',
  rename: 'numaprof',
  install_dir: get_option('datadir') / 'bash-completion/completions')
