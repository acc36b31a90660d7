hot += {
  'engine/cpu/sampling': [
    [
      'depthwise_transposed.cc',
      'grid_sample.cc',
      'regions.cc',
      'resampler.cc',
      'row_conv.cc',
      'row_pool.cc',
      'row_schedule.cc',
      'sampling.cc',
    ],
    ['filter_simd.cc'],
    ['points_simd.cc'],
    ['pool_simd.cc'],
    ['thin_conv_simd.cc'],
  ],
}
