suites += {'sweep': files('sweep_test.cc')}
