suites += {
  'parallel': files(
    '../engine_testing.cc',
    '../random_graph.cc',
    'parallel_test.cc',
    'ranks.cc',
    'sharding_test.cc',
  ),
}
