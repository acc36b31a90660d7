suites += {'tensor': files('tensor_test.cc')}
suites += {'graph': files('dim_test.cc', 'graph_test.cc')}
