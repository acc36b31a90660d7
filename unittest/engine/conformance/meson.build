# The cases and the test that runs them. Any executor's suite may link it.
conformance_dep = declare_dependency(
  link_whole: static_library(
    'conformance',
    'cases.cc',
    'fallbacks.cc',
    'suite.cc',
    dependencies: test_deps,
    override_options: test_options,
    build_by_default: false,
  ),
)

test(
  'conformance',
  executable(
    'conformance_test',
    'conformance_test.cc',
    dependencies: [conformance_dep, test_deps],
    # The simulator calls the public API, which must share this program's core.
    link_whole: fronts_library,
    link_with: npu_simulator,
    override_options: test_options,
    build_by_default: false,
  ),
  protocol: 'gtest',
  timeout: 600,
)
