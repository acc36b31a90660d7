hot += {
  'engine/cpu/conv': [
    [
      'convolution.cc',
      'direct.cc',
      'separable.cc',
      'transposed.cc',
      'window.cc',
      'winograd.cc',
      'winograd_guard.cc',
    ],
    ['window_simd.cc'],
    ['winograd_simd.cc'],
  ],
}
