hot += {
  'engine/cpu/search': [
    [
      'fourier.cc',
      'fourier_plan.cc',
      'kernels.cc',
      'non_zero.cc',
      'random.cc',
      'scan.cc',
      'sequences.cc',
    ],
    [
      'lane_search.cc',
      'ranking.cc',
      'row_search.cc',
      'selection.cc',
      'suppression.cc',
      'top.cc',
      'unique.cc',
    ],
    ['detection_simd.cc'],
    ['fourier_simd.cc'],
    ['keys_simd.cc'],
    ['random_simd.cc'],
    ['scan_simd.cc'],
  ],
}
