suites += {
  'ops': files(
    'elementwise_test.cc',
    '../emit_test.cc',
    'layers_test.cc',
    'op_testing.cc',
    'sampling_test.cc',
    'schema_test.cc',
    'shapes_test.cc',
  ),
}
