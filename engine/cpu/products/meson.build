hot += {
  'engine/cpu/products': [
    [
      'flat_conv.cc',
      'flat_window.cc',
      'kernels.cc',
      'matmul_shape.cc',
      'strided_matmul.cc',
      'strided_product.cc',
    ],
    ['loops_simd.cc'],
  ],
}
