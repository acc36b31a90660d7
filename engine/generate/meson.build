hot += {
  'engine/generate': [
    [
      'decoder.cc', 'encoder.cc', 'generator.cc', 'length_switch.cc',
      'sampler.cc',
    ],
  ],
}
