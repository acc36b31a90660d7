suites += {
  'tensor_adapters': files(
    'onnx_tensor_test.cc',
  ),
}
