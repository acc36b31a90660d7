emulator = static_library(
  'cuda_emulator',
  'emulated_libraries.cc',
  'emulated_streams.cc',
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

# With CUDA's headers, the modules' own code runs on the emulator too.
module_sources = files('no_cudart.cc')
module_deps = []
ptxas = ''
if cuda_dep.found()
  module_sources = cuda_device_source + files('fake_cudart.cc')
  module_deps = cuda_dep.partial_dependency(compile_args: true, includes: true)
  ptxas = find_program('ptxas', dirs: '/usr/local/cuda/bin', required: false)
  ptxas = ptxas.found() ? ptxas.full_path() : 'ptxas'
  if 'gearshift_nccl' in parallel_module_deps
    module_sources += nccl_source + files('nccl_test.cc')
  endif
endif
modules_on_emulator = static_library(
  'modules_on_emulator',
  module_sources,
  dependencies: [module_deps, test_deps],
  override_options: ['optimization=0'],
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
    'decoding_test.cc',
    'streams_test.cc',
    cpp_args: '-DGEARSHIFT_PTXAS="@0@"'.format(ptxas),
    link_with: emulator,
    link_whole: modules_on_emulator,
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

fake_driver = shared_module(
  'fake_driver',
  'fake_driver.cc',
  link_args: '-Wl,-soname,libcuda.so.1',
  build_by_default: false,
)

# It loads that driver, so it is a program of its own.
test(
  'cudnn',
  executable(
    'cudnn_test',
    'cudnn_test.cc',
    cpp_args: '-DGEARSHIFT_FAKE_DRIVER="@0@"'.format(fake_driver.full_path()),
    link_with: emulator,
    dependencies: test_deps,
    link_depends: [modules, fake_driver],
    build_rpath: meson.project_build_root(),
    override_options: test_options,
    build_by_default: false,
  ),
  protocol: 'gtest',
  timeout: 900,
)
