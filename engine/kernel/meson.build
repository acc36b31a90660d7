hot += {
  'engine/kernel': [
    [
      'choose_token.cc',
      'cost.cc',
      'epilogue.cc',
      'kernel.cc',
      'option_table.cc',
      'reference_kernel.cc',
      'registry.cc',
      'strided_view.cc',
      'weight_cache.cc',
      'write_cache.cc',
    ],
  ],
}
