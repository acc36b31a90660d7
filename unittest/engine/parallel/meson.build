suites += {
  'parallel': files(
    '../engine_testing.cc',
    '../placement/test_executor.cc',
    '../random_graph.cc',
    'linked_executor_test.cc',
    'parallel_test.cc',
    'ranks.cc',
    'sharding_test.cc',
  ),
}
