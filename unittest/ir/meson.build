suites += {
  'ir': files(
    'text_test.cc',
  ),
}
