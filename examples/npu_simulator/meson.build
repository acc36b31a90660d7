# It includes only the installed headers.
npu_simulator = static_library(
  'npu_simulator',
  'bridges.cc',
  'machine.cc',
  'simulator.cc',
  include_directories: root_include,
  override_options: ['cpp_std=c++17'],
  build_by_default: false,
)

executable(
  'npu_simulator',
  'main.cc',
  dependencies: gearshift_dep,
  link_with: npu_simulator,
  override_options: ['cpp_std=c++17'],
  build_by_default: false,
)
shared_module(
  'npu_simulator_plugin',
  'plugin.cc',
  dependencies: gearshift_dep,
  link_with: npu_simulator,
  override_options: ['cpp_std=c++17'],
)
