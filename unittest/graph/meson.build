suites += {'tensor': files('tensor_test.cc')}
