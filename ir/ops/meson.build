sources += files(
  'attribute_visitor.cc',
  'reference_utils.cc',
  'registry.cc',
  'shape_rules.cc',
  'structural.cc',
)
