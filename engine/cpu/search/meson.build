hot += {
  'engine/cpu/search': [
    ['kernels.cc'],
  ],
}
