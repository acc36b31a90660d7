hot += {
  'engine/cpu/products': [
    ['kernels.cc'],
  ],
}
