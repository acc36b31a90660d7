suites += {
  'formats': files(
    'cast_test.cc',
    'compare_test.cc',
    'converter_test.cc',
    'strided_copy_test.cc',
    'tensor_conversion_test.cc',
  ),
}
