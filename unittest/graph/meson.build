suites += {'tensor': files('graph_engine_calls_test.cc', 'tensor_test.cc')}
suites += {'graph': files('dim_test.cc', 'graph_test.cc')}
