suites += {
  'sweep': files('rows_test.cc', 'sweep_test.cc', 'typed_sweep_test.cc'),
}
