protoc = find_program('protoc')

foreach schema : [
  'gearshift_ascend',
  'gearshift_ir',
  'gearshift_onnx',
  'gearshift_paddle',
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
  generated_sources += generated[0]
  generated_headers += generated[1]
endforeach

# A schema's descriptor as a list of bytes, by which text dumps are read.
ascend_descriptor = custom_target(
  input: 'gearshift_ascend.proto',
  output: 'gearshift_ascend.descriptor',
  command: [
    protoc,
    '--proto_path=' + meson.current_source_dir(),
    '--descriptor_set_out=@OUTPUT@',
    'gearshift_ascend.proto',
  ],
)
generated_headers += custom_target(
  input: ascend_descriptor,
  output: 'gearshift_ascend_descriptor.h',
  command: [
    'sh',
    '-c',
    'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"',
    '@INPUT@',
  ],
  capture: true,
)

# For `protoc --decode`, and for programs that read .ge files themselves.
install_data('gearshift_ir.proto')
