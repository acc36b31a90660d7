# These link what the core library must not, and are loaded on demand.
# The top meson.build makes them, so that they lie beside the library.
parallel_module_deps = {}
nccl_source = files('nccl.cc')

mpi_dep = dependency(
  'mpi',
  language: 'c',
  include_type: 'system',
  required: get_option('mpi'),
)
if mpi_dep.found()
  parallel_module_deps += {'gearshift_mpi': mpi_dep}
  nccl_dep = dependency(
    'cuda',
    modules: ['cudart', 'nccl'],
    include_type: 'system',
    required: get_option('nccl'),
  )
  if nccl_dep.found()
    parallel_module_deps += {'gearshift_nccl': [nccl_dep, deps]}
  endif
endif
