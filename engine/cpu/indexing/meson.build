hot += {
  'engine/cpu/indexing': [
    ['kernels.cc'],
  ],
}
