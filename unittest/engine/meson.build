suites += {
  'engine': files(
    'kernel/option_table_test.cc',
    'kernel/registry_test.cc',
    'runtime/lru_cache_test.cc',
    'runtime/memory_test.cc',
    'compile/defaults_test.cc',
    'compile/session_test.cc',
    'inspect/inspect_test.cc',
  ),
  'cpu': files(
    'cpu/attention/transformer_test.cc',
    'cpu/conv/convolution_test.cc',
    'cpu/conv/outlier_test.cc',
    'cpu/gemm/microkernel_test.cc',
    'cpu/gemm/paired_test.cc',
    'cpu/gemm/precision_test.cc',
    'cpu/passes/half_test.cc',
    'cpu/subnormals_test.cc',
  ),
  'decoders': files(
    'cpu/attention/streamed_test.cc',
    'cpu/block_quantized/block_quantized_test.cc',
    'state/in_place_test.cc',
    'state/stateful_session_test.cc',
  ),
  'generate': files('generate/generator_test.cc', 'generate/sampler_test.cc'),
  'parallel': files(
    'parallel/linked_executor_test.cc',
    'parallel/parallel_test.cc',
    'parallel/ranks.cc',
    'parallel/sharding_test.cc',
  ),
  'placement': files('compile/placement/placement_test.cc'),
  'caller_memory': files(
    'cpu/passes/camera_test.cc',
    'runtime/output_targets_test.cc',
  ),
  'random_graph': files('compile/random_graph_test.cc'),
  # It replaces operator new, so it is a program of its own.
  'allocation': files('runtime/allocation_test.cc'),
}
subdir('conformance')
subdir('cpu/indexing')
subdir('cpu/products')
subdir('cpu/quantized')
subdir('cpu/sampling')
subdir('cpu/search')
subdir('cpu/sweep')
subdir('cuda')
