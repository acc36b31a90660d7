hot += {
  'engine/cpu/quantized': [
    ['kernels.cc'],
  ],
}
