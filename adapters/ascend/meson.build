cold += {
  'adapters/ascend': [
    [
      'container.cc',
      'importer.cc',
      'layers.cc',
      'movement.cc',
      'operators.cc',
      'wire.cc',
    ],
  ],
}
