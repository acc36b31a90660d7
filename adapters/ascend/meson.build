sources += files(
  'container.cc',
  'importer.cc',
  'layers.cc',
  'movement.cc',
  'operators.cc',
  'wire.cc',
)
