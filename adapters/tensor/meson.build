hot += {
  'adapters/tensor': [
    [
      'dlpack.cc',
      'external_files.cc',
      'file_weights.cc',
      'npy.cc',
      'onnx_message.cc',
      'onnx_tensor.cc',
    ],
    [
      'safetensors.cc',
      'sharing_budget.cc',
      'tensor_adapter.cc',
      'tensor_bytes.cc',
      'tensor_file.cc',
      'tensor_utils.cc',
      'zip.cc',
    ],
  ],
}

install_headers(
  'tensor_adapter.h',
  'tensor_utils.h',
  subdir: 'gearshift/compat/adapters/tensor',
)
