sources += files(
  'buffer_assignment.cc',
  'cost.cc',
  'executor_registry.cc',
  'compiled_file.cc',
  'input_checker.cc',
  'kernel.cc',
  'kernel_registry.cc',
  'memory_plan.cc',
  'model.cc',
  'passes/assign_layouts.cc',
  'passes/decompose.cc',
  'passes/forget_choices.cc',
  'passes/images.cc',
  'passes/join_separable.cc',
  'passes/lower_conv_transpose.cc',
  'passes/quantized.cc',
  'passes/widen.cc',
  'pipeline.cc',
  'placement/assign_devices.cc',
  'placement/device_ops.cc',
  'placement/device_state.cc',
  'placement/min_cut.cc',
  'placement/partitions.cc',
  'placement/placement.cc',
  'placement/transfers.cc',
  'plan.cc',
  'program.cc',
  'reference_kernel.cc',
  'session.cc',
  'stage.cc',
  'stored_layouts.cc',
  'weight_cache.cc',
  'workspace.cc',
)
sources += vcs_tag(
  input: 'source_digest.cc.in',
  output: 'source_digest.cc',
  command: [
    'sh',
    '-c',
    'cd "$0" && find base engine formats graph ir -name "*.cc" -o -name "*.h" | LC_ALL=C sort | xargs cat | sha256sum | cut -c1-16',
    meson.project_source_root(),
  ],
)
subdir('cpu')
subdir('cuda')
subdir('inspect')
subdir('parallel')
