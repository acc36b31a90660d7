cold += {
  'adapters/paddle': [
    [
      'arithmetic.cc',
      'files.cc',
      'images.cc',
      'importer.cc',
      'legacy_program.cc',
      'lowering.cc',
    ],
    ['indexing.cc', 'interpolation.cc', 'layers.cc'],
    ['movement.cc', 'operators.cc', 'parameters.cc', 'pir_program.cc'],
  ],
}
