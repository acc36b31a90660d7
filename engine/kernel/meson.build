hot += {
  'engine/kernel': [
    [
      'cost.cc',
      'epilogue.cc',
      'kernel.cc',
      'option_table.cc',
      'reference_kernel.cc',
      'registry.cc',
      'strided_view.cc',
      'weight_cache.cc',
    ],
  ],
}
