hot += {
  'engine/cpu/conv': [
    [
      'convolution.cc',
      'direct.cc',
      'grouped.cc',
      'pointwise.cc',
      'prologue.cc',
      'separable.cc',
      'transposed.cc',
      'window.cc',
      'winograd.cc',
      'winograd_guard.cc',
    ],
    ['grouped_simd.cc'],
    ['window_simd.cc'],
    ['winograd_simd.cc'],
  ],
}
