suites += {
  'sampling': files(
    'points_test.cc',
    'resize_test.cc',
    'windows_test.cc',
  ),
}
