suites += {
  'products': files(
    'block_quantized_test.cc',
    'flat_conv_test.cc',
    'recurrent_test.cc',
    'strided_matmul_test.cc',
  ),
}
