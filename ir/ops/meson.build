sources += files(
  'attribute_visitor.cc',
  'registry.cc',
  'structural.cc',
)
