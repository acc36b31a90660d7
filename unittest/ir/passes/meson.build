suites += {
  'passes': files(
    'fold_test.cc',
    'fusion_test.cc',
    'pass_test.cc',
    'pass_testing.cc',
    'pipeline_test.cc',
    'recognize_test.cc',
    'simplify_test.cc',
    'weights_test.cc',
  ),
}
