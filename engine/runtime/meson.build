hot += {
  'engine/runtime': [
    [
      'buffer_assignment.cc',
      'input_checker.cc',
      'memory_plan.cc',
      'output_targets.cc',
      'plan.cc',
      'shape_binding.cc',
      'stage.cc',
      'workspace.cc',
    ],
  ],
}
