hot += {
  'engine/cpu/quantized': [
    [
      'arithmetic.cc',
      'depthwise.cc',
      'integer_conv.cc',
      'integer_matmul.cc',
      'kernels.cc',
      'pools.cc',
      'table.cc',
      'weights.cc',
    ],
    ['bytes_simd.cc'],
  ],
}
