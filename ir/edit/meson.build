cold += {
  'ir/edit': [
    [
      'editor.cc',
      'extract.cc',
      'free_extents.cc',
      'join.cc',
      'names.cc',
      'retype.cc',
      'with_shapes.cc',
    ],
  ],
}
