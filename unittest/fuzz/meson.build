fuzz_targets = files('targets.cc')
suites += {'fuzz': fuzz_targets + files('findings_test.cc')}

# ./dev fuzz builds it, with Clang.
executable(
  'fuzzer',
  fuzz_targets,
  'fuzzer.cc',
  dependencies: core_dep,
  link_args: ['-fsanitize=fuzzer', '-static-libsan'],
  build_by_default: false,
)
