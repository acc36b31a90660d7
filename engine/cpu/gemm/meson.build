hot += {
  'engine/cpu/gemm': [
    [
      'byte_grid.cc',
      'byte_table.cc',
      'epilogue.cc',
      'matmul.cc',
      'microkernel.cc',
      'paired.cc',
      'panels.cc',
      'product.cc',
    ],
    ['microkernels/bfloat16_dot.cc'],
    ['microkernels/bfloat16_neon.cc'],
    ['microkernels/float32.cc'],
    ['microkernels/int8_dot.cc'],
    ['microkernels/int8_neon.cc'],
    ['microkernels/int8_pairs.cc'],
    ['microkernels/int8_widened.cc'],
    ['paired_simd.cc'],
    ['requantize_simd.cc'],
  ],
}
