# These link the shared library alone, as users do.
foreach name, api_sources : {
  'api': files(
    'c_api_test.cc',
    'c_layout_test.cc',
    'c_toolkit_test.cc',
    'cpp_api_test.cc',
    'editor_test.cc',
    'extension_test.cc',
    'guest_test.cc',
    'labels_test.cc',
    'npu_simulator_test.cc',
    'random_edits_test.cc',
    'run_limits_test.cc',
    'state_test.cc',
  ),
  # These replace operator new, so each is a program of its own.
  'out_of_memory': files('out_of_memory_test.cc'),
  'steady_loop': files('caller_memory_test.cc', 'steady_loop_test.cc'),
}
  test(
    name,
    executable(
      name + '_test',
      api_sources,
      dependencies: [gearshift_dep, gtest_dep, gmock_dep, dependency('threads')],
      cpp_args: get_option('b_sanitize') == 'none' ? [] : '-DGEARSHIFT_SANITIZED',
      link_with: npu_simulator,
      override_options: test_options,
      build_by_default: false,
    ),
    protocol: 'gtest',
    workdir: meson.project_source_root(),
    timeout: 600,
  )
endforeach
