suites += {
  'products': files(
    'flat_conv_test.cc',
    'recurrent_test.cc',
    'strided_matmul_test.cc',
  ),
}
