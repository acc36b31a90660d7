# These link what the core library must not, and are loaded on demand.
parallel_module_deps = {}
parallel_modules = []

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
    parallel_module_deps += {'gearshift_nccl': nccl_dep}
  endif
endif

foreach name, dep : parallel_module_deps
  parallel_modules += shared_module(
    name,
    name.split('_')[1] + '.cc',
    # MPI's C interface is all that is used.
    cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
    include_directories: root_include,
    dependencies: dep,
    install: true,
  )
endforeach
