hot += {
  'engine/cpu/sweep': [
    [
      'code.cc',
      'kernels.cc',
      'machine.cc',
      'sweep.cc',
      'tile_grid.cc',
      'vector_op.cc',
    ],
    ['elementwise_simd.cc'],
    ['exact_simd.cc'],
    ['reduce_simd.cc'],
    ['tile_simd.cc'],
    ['wide_simd.cc'],
  ],
}
