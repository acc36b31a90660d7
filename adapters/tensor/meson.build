sources += files(
  'external_files.cc',
  'onnx_message.cc',
  'onnx_tensor.cc',
  'tensor_bytes.cc',
)
