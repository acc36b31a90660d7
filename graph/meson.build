hot += {
  'graph': [
    [
      'attr_utils.cc',
      'buffer.cc',
      'constant.cc',
      'data_type.cc',
      'datum.cc',
      'dim.cc',
      'format_names.cc',
      'ge_tensor.cc',
      'graph.cc',
      'host_tensor.cc',
      'op.cc',
      'shape.cc',
      'stored_constant.cc',
      'string_tensor.cc',
      'tensor.cc',
      'value_type.cc',
    ],
  ],
}

install_headers(
  'attr_holder.h',
  'buffer.h',
  'ge_attr_value.h',
  'ge_tensor.h',
  'shape.h',
  'tensor.h',
  'tensor_desc.h',
  'types.h',
  subdir: 'gearshift/compat/graph',
)
install_headers(
  'utils/attr_utils.h',
  'utils/tensor_adapter.h',
  'utils/tensor_utils.h',
  subdir: 'gearshift/compat/graph/utils',
)
