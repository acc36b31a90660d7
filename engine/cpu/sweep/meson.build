hot += {
  'engine/cpu/sweep': [
    ['code.cc', 'kernels.cc', 'sweep.cc', 'tile_grid.cc'],
    ['elementwise_simd.cc'],
  ],
}
