suites += {
  'ir': files(
    'compatibility_test.cc',
    'dot_test.cc',
    'ge_file_test.cc',
    'ops/data_flow_test.cc',
    'text_test.cc',
    'verifier_test.cc',
  ),
}
subdir('ops')
