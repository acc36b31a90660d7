hot += {
  'ir': [
    [
      'builder.cc',
      'dot.cc',
      'dot_selection.cc',
      'emit.cc',
      'emit_heads.cc',
      'evaluate.cc',
      'restore.cc',
      'save_graph.cc',
      'string_codes.cc',
      'unsupported.cc',
      'verifier.cc',
    ],
  ],
}
subdir('edit')
subdir('ge_file')
subdir('ops')
subdir('text')
subdir('passes')
subdir('sharding')
subdir('weights')
