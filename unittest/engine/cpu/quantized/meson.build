suites += {'quantized': files('networks_test.cc', 'products_test.cc')}
