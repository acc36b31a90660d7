hot += {
  'engine/cpu/products': [
    [
      'block_quantized.cc',
      'flat_conv.cc',
      'flat_window.cc',
      'kernels.cc',
      'matmul_shape.cc',
      'strided_matmul.cc',
      'strided_product.cc',
    ],
    ['block_quantized_simd.cc'],
    ['loops_simd.cc'],
  ],
}
