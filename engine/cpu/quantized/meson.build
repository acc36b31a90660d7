hot += {
  'engine/cpu/quantized': [
    [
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
