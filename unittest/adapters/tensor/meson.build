suites += {
  'tensor_adapters': files(
    'dlpack_test.cc',
    'onnx_tensor_test.cc',
    'tensor_file_test.cc',
  ),
}
