suites += {
  'search': files(
    'detection_test.cc',
    'growth_test.cc',
    'numerics_test.cc',
    'search_test.cc',
    'search_testing.cc',
  ),
}
