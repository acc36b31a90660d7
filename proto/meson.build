protoc = find_program('protoc')

foreach schema : [
  'gearshift_ir',
  'gearshift_onnx',
]
  generated = custom_target(
    schema + '_proto',
    input: schema + '.proto',
    output: [schema + '.pb.cc', schema + '.pb.h'],
    command: [
      protoc,
      '--proto_path=' + meson.project_source_root(),
      '--cpp_out=' + meson.project_build_root(),
      meson.current_source_dir() / schema + '.proto',
    ],
  )
  sources += generated[0]
  generated_headers += generated[1]
endforeach

# For `protoc --decode`, and for programs that read .ge files themselves.
install_data('gearshift_ir.proto')
