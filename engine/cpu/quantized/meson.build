hot += {
  'engine/cpu/quantized': [
    [
      'arithmetic.cc',
      'depthwise.cc',
      'extremes.cc',
      'integer_conv.cc',
      'integer_matmul.cc',
      'kernels.cc',
      'pair_splitter.cc',
      'per_axis.cc',
      'pools.cc',
      'table.cc',
      'weights.cc',
    ],
    ['bytes_simd.cc'],
  ],
}
