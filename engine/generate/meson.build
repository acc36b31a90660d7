hot += {
  'engine/generate': [
    ['decoder.cc', 'encoder.cc', 'generator.cc', 'sampler.cc'],
  ],
}
