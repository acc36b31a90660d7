# The code under test is optimised; the tests only need to build quickly.
test_options = ['optimization=0'] + in_batches
test_deps = [core_dep, gtest_dep, gmock_dep]
test_deps += declare_dependency(
  link_with: static_library(
    'testing',
    'ir/graph_testing.cc',
    'engine/engine_testing.cc',
    'engine/random_graph.cc',
    'engine/test_executor.cc',
    dependencies: test_deps,
    override_options: test_options,
    build_by_default: false,
  ),
)

# Each folder adds its suites: a program's name and its sources.
suites = {}
subdir('base')
subdir('graph')
subdir('formats')
subdir('ir')
subdir('ir/passes')
subdir('engine')
subdir('adapters')
subdir('api')
subdir('fuzz')

foreach name, suite_sources : suites
  test(
    name,
    executable(
      name + '_test',
      suite_sources,
      dependencies: test_deps,
      override_options: test_options,
      build_by_default: false,
    ),
    protocol: 'gtest',
    workdir: meson.project_source_root(),
    timeout: 600,
  )
endforeach

# A program that registers an op, for python/test_unknown_operators.py.
executable(
  'extended_host',
  'python/extended_host.cc',
  dependencies: gearshift_dep,
  override_options: ['optimization=0'],
)

# For python/test_plugins.py.
shared_module(
  'example_plugin',
  'python/example_plugin.cc',
  dependencies: gearshift_dep,
  override_options: ['optimization=0', 'cpp_std=c++17'],
)
