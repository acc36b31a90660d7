cold += {
  'adapters': [
    [
      'bridge.cc',
      'bridge_registry.cc',
      'foreign_files.cc',
      'input_extents.cc',
      'model_file.cc',
      'node_context.cc',
      'opaque_node.cc',
      'rank_dispatch.cc',
      'reshape_target.cc',
      'resume_import.cc',
      'shared_lowerings.cc',
      'subgraph.cc',
      'text_file.cc',
    ],
  ],
}
subdir('ascend')
subdir('hugging_face')
subdir('onnx')
subdir('onnx_export')
subdir('paddle')
subdir('tensor')
