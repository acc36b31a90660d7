python = import('python').find_installation(
  modules: ['nanobind', 'numpy'],
  pure: false,
  required: get_option('python'),
)
if not python.found()
  subdir_done()
endif

folders = run_command(
  python,
  '-c', 'import nanobind, numpy; print(*nanobind.__path__, numpy.get_include(), sep="\\n")',
  check: true,
).stdout().strip().split('\n')
nanobind_folder = folders[0]

# One module then serves Python 3.12 and every later release.
stable_abi = (
  meson.version().version_compare('>=1.3')
  and get_option('python.allow_limited_api')
  and python.language_version().version_compare('>=3.12')
  and python.get_variable('Py_GIL_DISABLED', 0) != 1
)

python_dep = declare_dependency(
  # These may lie inside the checkout, where include_directories() refuses them.
  compile_args: [
    '-isystem' + nanobind_folder / 'include',
    '-isystem' + nanobind_folder / 'ext/robin_map/include',
    '-isystem' + folders[1],
    '-DNB_DOMAIN=gearshift',
  ],
  dependencies: python.dependency().as_system(),
)

nanobind_library = static_library(
  'nanobind',
  nanobind_folder / 'src/nb_combined.cpp',
  cpp_args: ['-fno-strict-aliasing', '-w'] + (stable_abi ? ['-DPy_LIMITED_API=0x030c0000'] : []),
  dependencies: python_dep,
  pic: true,
)

# The package has modules of its own, beside the extension.
package_modules = []
foreach module : parallel_modules
  package_modules += shared_module(
    module.name(),
    objects: module.extract_all_objects(recursive: false),
    dependencies: parallel_module_deps[module.name()],
    install: true,
    install_dir: python.get_install_dir() / 'gearshift',
    install_tag: 'python-runtime',
    kwargs: module_linking,
  )
endforeach
if cuda_dep.found()
  package_modules += shared_module(
    'gearshift_cuda',
    objects: cuda_module.extract_all_objects(recursive: false),
    dependencies: [cuda_dep, deps],
    install: true,
    install_dir: python.get_install_dir() / 'gearshift',
    install_tag: 'python-runtime',
    kwargs: module_linking,
  )
endif

# And a command of its own, which finds them there.
package_command = executable(
  'gearshift-command',
  objects: cli.extract_all_objects(recursive: false),
  dependencies: core_dep,
  link_whole: whole_api,
  link_args: plugin_host_link_args,
  install: true,
  install_dir: python.get_install_dir() / 'gearshift',
  install_tag: 'python-runtime',
)

extension = python.extension_module(
  '_native',
  files(
    'arrays.cc',
    'attributes.cc',
    'border.cc',
    'builder.cc',
    'device_tensors.cc',
    'editor.cc',
    'extensions.cc',
    'generator.cc',
    'graph.cc',
    'infos.cc',
    'layouts.cc',
    'logging.cc',
    'model.cc',
    'module.cc',
    'options.cc',
    'reports.cc',
    'run_watch.cc',
    'session.cc',
    'views.cc',
  ),
  dependencies: [core_dep, python_dep],
  link_with: nanobind_library,
  override_options: in_batches + ['unity_size=7'],
  link_whole: whole_api,
  link_args: plugin_host_link_args,
  link_depends: [exports, package_modules, package_command],
  install: true,
  install_tag: 'python-runtime',
  subdir: 'gearshift',
  kwargs: stable_abi ? {'limited_api': '3.12'} : {},
)
install_subdir(
  'gearshift',
  install_dir: python.get_install_dir(),
  exclude_directories: [
    '__pycache__',
    'onnxruntime/__pycache__',
    'onnxruntime/_path/__pycache__',
    'onnxruntime/capi/__pycache__',
  ],
  install_tag: 'python-runtime',
)

install_data(
  '../../proto/gearshift_ir.proto',
  install_dir: python.get_install_dir() / 'gearshift',
  install_tag: 'python-runtime',
)

# Makes the package importable with PYTHONPATH=build/python.
alias_target(
  'python-package',
  custom_target(
    'link_package',
    command: [
      python,
      files('link_package.py'),
      meson.project_build_root() / 'python/gearshift',
      extension,
      '@OUTPUT@',
    ],
    output: 'link_package.stamp',
    build_by_default: true,
    build_always_stale: true,
  ),
)
