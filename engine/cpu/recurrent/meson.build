hot += {
  'engine/cpu/recurrent': [
    ['activation.cc', 'cell.cc', 'recurrent.cc'],
    ['row_simd.cc'],
  ],
}
