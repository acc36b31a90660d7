suites += {'indexing': files('indexing_test.cc', 'movement_test.cc')}
