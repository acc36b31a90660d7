hot += {
  'engine/cpu/indexing': [
    ['kernels.cc', 'picks.cc', 'positional.cc'],
    ['indexing_simd.cc'],
  ],
}
