suites += {
  'base': files(
    'files_test.cc',
    'process_test.cc',
    'thread_pool_test.cc',
    'processor_test.cc',
  ),
}
