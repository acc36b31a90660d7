benchmark_dep = dependency('benchmark', required: false)
if benchmark_dep.found()
  executable(
    'layouts_bench',
    'layouts_bench.cc',
    dependencies: [core_dep, benchmark_dep],
    build_by_default: false,
  )
  executable(
    'compile_bench',
    'compile_bench.cc',
    dependencies: [core_dep, benchmark_dep],
    build_by_default: false,
  )
endif
