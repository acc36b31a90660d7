hot += {
  'engine/parallel': [
    [
      'collective_kernels.cc',
      'gpus.cc',
      'group.cc',
      'inputs.cc',
      'linked_executor.cc',
      'model.cc',
    ],
  ],
}
