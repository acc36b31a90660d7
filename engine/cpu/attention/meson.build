hot += {
  'engine/cpu/attention': [
    ['attention.cc', 'cache.cc', 'rotary.cc', 'streamed.cc'],
    ['rotary_simd.cc'],
    ['streamed_simd.cc'],
  ],
}
