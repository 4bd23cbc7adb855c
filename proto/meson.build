sources = [
  'batch.c',
  'batch_codec.c',
  'column.c',
  'message.c',
  'profile_reader.c',
  'profile_writer.c',
  'read_ahead.c',
  'record_table.c',
  'samplers.c',
  'sequencer.c',
  'stream.c',
  'thinning.c',
]

protoc_command = [find_program('protoc-c'), '--proto_path', meson.project_source_root(),
                  '--c_out', meson.project_build_root()]

schema_sources = []
schema_headers = []
foreach name : ['profile', 'session']
  generated = custom_target(name + '.pb-c',
    input: name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    depend_files: 'profile.proto',
    command: [protoc_command, meson.current_source_dir() / name + '.proto'])
  schema_sources += generated[0]
  schema_headers += generated[1]
endforeach

proto_lib = static_library('proto',
  sources, schema_sources, schema_headers,
  dependencies: [base, protobuf_c, zstd])

proto = declare_dependency(
  link_with: proto_lib,
  sources: schema_headers,
  dependencies: [base, protobuf_c])
