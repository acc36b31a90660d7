sources += files(
  'bridge.cc',
  'bridge_registry.cc',
  'foreign_files.cc',
  'model_file.cc',
  'node_context.cc',
  'subgraph.cc',
)
subdir('onnx')
subdir('tensor')
