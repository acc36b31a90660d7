suites += {
  'engine': files(
    'cpu/convolution_test.cc',
    'cpu/half_test.cc',
    'cpu/outlier_test.cc',
    'cpu/precision_test.cc',
    'cpu/sweep_test.cc',
    'cpu/transformer_test.cc',
    'engine_testing.cc',
    'kernel_registry_test.cc',
    'memory_test.cc',
    'session_test.cc',
  ),
  'allocation': files('allocation_test.cc', 'engine_testing.cc'),
}
