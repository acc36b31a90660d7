project(
  'gearshift',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=release',
    'optimization=2',
    'b_ndebug=if-release',
    'c_std=c99',
    'cpp_std=c++20',
    'warning_level=2',
  ],
)

# A missing compiler is reported together with the other missing packages.
has_compilers = add_languages('c', 'cpp', native: false, required: false)
subdir('tools/requirements')

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-DGEARSHIFT_VERSION="@0@"'.format(meson.project_version()),
  cpp.get_supported_arguments(
    # Designated initializers leave fields out on purpose.
    '-Wno-missing-field-initializers',
    # GCC 12 reports these wrongly inside the standard library and intrinsics.
    '-Wno-maybe-uninitialized',
    '-Wno-restrict',
    '-Wno-psabi',
    '-fvisibility=hidden',
    '-fvisibility-inlines-hidden',
    '-ffunction-sections',
    # GCC then collects its garbage less often, which saves about 8% of its time.
    '--param=ggc-min-heapsize=786432',
  ),
  language: 'cpp',
)
# Otherwise GCC fuses products and sums in plain Arm code, which then rounds
# differently from x86-64. Kernels ask for their multiply-adds by name.
if host_machine.cpu_family() == 'aarch64'
  add_project_arguments('-ffp-contract=off', language: 'cpp')
endif

root_include = include_directories('.', 'api/include')
linked_libraries = [
  'absl_flat_hash_map',
  'absl_flat_hash_set',
  'absl_status',
  'absl_statusor',
  'absl_str_format',
  'absl_strings',
  'libhwy',
  'libxxhash',
  'protobuf',
  're2',
  'spdlog',
  'zlib',
]
deps = [dependency('threads'), dependency('dl')]
foreach name : linked_libraries + ['nlohmann_json']
  deps += dependency(name, include_type: 'system')
endforeach

# Sources are compiled in batches, because most of the compiler's time goes to
# templates that every file instantiates. Each folder adds its batches to one of
# these groups. The names in a batch's unnamed namespaces must differ, and SIMD
# code needs a batch to itself.
hot = {}  # Runs, compiles or converts.
cold = {}  # Its speed hardly matters, so it is optimised less.
library_fronts = {}  # The C and C++ APIs.
command = {}
generated_sources = []
generated_headers = []

subdir('base')
subdir('proto')
subdir('graph')
subdir('formats')
subdir('ir')
subdir('adapters')
subdir('engine')
subdir('api')

sources = {}
foreach name, group : {
  'hot': hot,
  'cold': cold,
  'library_fronts': library_fronts,
  'command': command,
}
  units = []
  foreach folder, batches : group
    foreach batch : batches
      paths = []
      foreach file : batch
        paths += folder / file
      endforeach
      if paths.length() == 1 or not get_option('batches')
        units += files(paths)
      else
        units += configure_file(
          input: 'base/batch.cc.in',
          output: 'batch_@0@.cc'.format(paths[0].split('.')[0].underscorify()),
          configuration: {'paths': '"\n#include "'.join(paths)},
        )
      endif
    endforeach
  endforeach
  sources += {name: units}
endforeach
# The same for a small target, which Meson can divide by itself.
in_batches = get_option('batches') ? ['unity=on', 'unity_size=6'] : []
less_optimised = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

cold_library = static_library(
  'gearshift_cold',
  sources['cold'],
  generated_sources,
  generated_headers,
  cpp_pch: 'base/pch/common.h',
  include_directories: root_include,
  dependencies: deps,
  override_options: less_optimised,
  pic: true,
)
core_library = static_library(
  'gearshift_core',
  sources['hot'],
  generated_headers,
  cpp_pch: 'base/pch/common.h',
  include_directories: root_include,
  dependencies: deps,
  link_whole: cold_library,
  pic: true,
)
core_dep = declare_dependency(
  sources: generated_headers,
  link_with: core_library,
  include_directories: root_include,
  dependencies: deps,
)

# Programs and libraries keep only the code and the dependencies that they use.
lean_link_args = ['-Wl,--gc-sections', '-Wl,--as-needed']
module_exports = meson.current_source_dir() / 'api/module_exports.map'
module_linking = {
  'link_args': lean_link_args + ['-Wl,--version-script=' + module_exports],
  'link_depends': module_exports,
}

subdir('engine/parallel/modules')
parallel_modules = []
foreach name, dep : parallel_module_deps
  parallel_modules += shared_module(
    name,
    'engine/parallel/modules' / name.split('_')[1] + '.cc',
    # MPI's C interface is all that is used.
    cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
    include_directories: root_include,
    dependencies: dep,
    install: true,
    kwargs: module_linking,
  )
endforeach

modules = parallel_modules
cuda_dep = dependency(
  'cuda',
  version: '>=12.8',
  modules: ['cudart', 'cublasLt', 'cudnn', 'nvrtc'],
  include_type: 'system',
  required: get_option('cuda'),
)
# Planning for a described device came with cuDNN 9.8.
if cuda_dep.found() and not cpp.has_header_symbol(
  'cudnn.h',
  'CUDNN_ATTR_ENGINEHEUR_DEVICEPROP',
  dependencies: cuda_dep,
  required: get_option('cuda'),
)
  cuda_dep = dependency('', required: false)
endif
if cuda_dep.found()
  cuda_module = shared_library(
    'gearshift_cuda',
    cuda_module_sources,
    include_directories: root_include,
    dependencies: [cuda_dep, deps],
    install: true,
    kwargs: module_linking,
  )
  modules += cuda_module
endif

fronts_library = static_library(
  'gearshift_fronts',
  sources['library_fronts'],
  generated_headers,
  cpp_pch: 'base/pch/common.h',
  include_directories: root_include,
  dependencies: deps,
  pic: true,
)
# Programs call the tensor classes, whether or not the library does.
whole_api = [fronts_library, core_library]
exports = meson.current_source_dir() / 'api/exports.map'
soversion = '0'
default_library = get_option('default_library')
# The examples and the tests use it even if only the static one is installed.
gearshift_library = shared_library(
  'gearshift',
  dependencies: deps,
  link_whole: whole_api,
  link_args: lean_link_args + ['-Wl,--version-script=' + exports],
  link_depends: exports,
  version: meson.project_version(),
  soversion: soversion,
  install: default_library != 'static',
)
# The command and the Python module hold the whole library, and carry its name.
# So a plug-in that links to the library finds the copy that is running, and
# works where the library is not installed.
plugin_host_link_args = lean_link_args + [
  '-Wl,-soname,libgearshift.so.' + soversion,
  '-Wl,--version-script=' + exports,
  '-Wl,--export-dynamic',
  '-Wl,-Bsymbolic',
]
gearshift_dep = declare_dependency(
  link_with: gearshift_library,
  include_directories: root_include,
)
if default_library != 'static'
  meson.override_dependency('gearshift', gearshift_dep, static: false)
endif
if default_library != 'shared'
  gearshift_static_dep = declare_dependency(
    link_with: static_library(
      'gearshift',
      dependencies: deps,
      link_whole: whole_api,
      pic: true,
      install: true,
    ),
    include_directories: root_include,
  )
  meson.override_dependency('gearshift', gearshift_static_dep, static: true)
endif
subdir('api/package')

cli = executable(
  'gearshift',
  sources['command'],
  dependencies: [core_dep, cli_deps],
  override_options: less_optimised,
  link_whole: whole_api,
  link_args: plugin_host_link_args,
  link_depends: [modules, exports],
  install: true,
  # Where the modules are.
  install_rpath: '$ORIGIN' / relative_paths['bin_to_lib'],
)

subdir('examples')
if not get_option('python').disabled()
  subdir('api/python')
endif

gtest_dep = dependency('gtest_main', required: get_option('tests'))
gmock_dep = dependency('gmock', required: get_option('tests'))
if gtest_dep.found() and gmock_dep.found()
  subdir('unittest')
endif

subdir('bench')
