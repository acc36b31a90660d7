hot += {
  'engine/cpu/sampling': [
    ['kernels.cc'],
  ],
}
