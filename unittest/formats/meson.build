suites += {
  'formats': files(
    'cast_test.cc',
  ),
}
