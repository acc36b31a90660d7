emulator = static_library(
  'cuda_emulator',
  'emulator.cc',
  'host_kernels.cc',
  dependencies: test_deps,
  override_options: ['optimization=1'] + in_batches,
  build_by_default: false,
)

# For unittest/python/test_cuda.py.
emulated_module = shared_library(
  'gearshift_emulated_cuda',
  'emulated_module.cc',
  link_with: emulator,
  dependencies: [core_dep, gtest_dep],
  link_args: lean_link_args,
  override_options: test_options,
  build_by_default: false,
)

test(
  'cuda',
  executable(
    'cuda_test',
    'cuda_testing.cc',
    'executor_test.cc',
    'kernels_test.cc',
    'models_test.cc',
    link_with: emulator,
    dependencies: [conformance_dep, test_deps],
    link_depends: modules,
    # Where the module is.
    build_rpath: meson.project_build_root(),
    override_options: test_options,
    build_by_default: false,
  ),
  depends: emulated_module,
  protocol: 'gtest',
  timeout: 900,
)
