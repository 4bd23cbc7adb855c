sources = [
  'binary.c',
  'call_purpose.c',
  'classify.c',
  'classify_sink.c',
  'debug_file.c',
  'debug_info.c',
  'demangle.c',
  'dwarf_index.c',
  'dwarf_names.c',
  'image_map.c',
  'line_spans.c',
  'jit_code.c',
  'module_set.c',
  'perf_map.c',
  'python/statement.c',
  'python/tokens.c',
  'range_index.c',
  'source_file.c',
  'symbol_table.c',
  'symbolizer.c',
  'x86/disassembler.c',
  'x86/linkage.c',
  'x86/unwinder.c',
]

symbolize_lib = static_library('symbolize',
  sources,
  dependencies: [proto, libdw, iberty, zydis, threads])

symbolize = declare_dependency(link_with: symbolize_lib, dependencies: proto)
