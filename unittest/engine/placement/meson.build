suites += {
  'placement': files(
    '../engine_testing.cc',
    '../random_graph.cc',
    'placement_test.cc',
    'test_executor.cc',
  ),
}
