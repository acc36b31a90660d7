sources += files(
  'buffer.cc',
  'data_type.cc',
  'format_names.cc',
  'ge_tensor.cc',
  'host_tensor.cc',
  'shape.cc',
  'tensor.cc',
)

install_headers(
  'buffer.h',
  'ge_attr_value.h',
  'ge_tensor.h',
  'shape.h',
  'tensor.h',
  'tensor_desc.h',
  'types.h',
  subdir: 'gearshift/graph',
)
