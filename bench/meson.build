# What ./dev bench needs besides the fronts.
bench_tools = [
  executable(
    'peak_flops',
    'peak_flops.cc',
    dependencies: core_dep,
    build_by_default: false,
  ),
  executable(
    'memory_rate',
    'memory_rate.cc',
    dependencies: dependency('threads'),
    build_by_default: false,
  ),
]
if host_machine.cpu_family() == 'x86_64'
  bench_tools += shared_module(
    'cap_to_avx2',
    'cap_to_avx2.cc',
    build_by_default: false,
  )
endif
alias_target('bench-tools', bench_tools)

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
