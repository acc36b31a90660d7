hot += {
  'ir/weights': [
    [
      'derived_constant.cc',
      'keep_narrow.cc',
      'matrix_use.cc',
      'quantization_plan.cc',
      'quantize.cc',
      'quantize_matrix.cc',
      'stored_matrix.cc',
    ],
    ['block_search_simd.cc'],
  ],
}
