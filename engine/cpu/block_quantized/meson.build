hot += {
  'engine/cpu/block_quantized': [
    ['gather.cc', 'matmul.cc', 'matrix.cc'],
    ['float_simd.cc'],
    ['integer_neon.cc'],
    ['integer_simd.cc'],
  ],
}
