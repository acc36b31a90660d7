suites += {
  'inspect': files('inspect_test.cc'),
  'random_graph': files('../random_graph.cc', '../random_graph_test.cc'),
}
