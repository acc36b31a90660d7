sources += files(
  'activations.cc',
  'arithmetic.cc',
  'casts.cc',
  'dynamic_axes.cc',
  'generators.cc',
  'importer.cc',
  'movement.cc',
  'operators.cc',
  'products.cc',
  'reductions.cc',
  'shapes.cc',
  'wire.cc',
)
