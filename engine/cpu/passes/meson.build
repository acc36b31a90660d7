hot += {
  'engine/cpu/passes': [
    [
      'assign_layouts.cc',
      'decompose.cc',
      'join_prologue.cc',
      'join_separable.cc',
      'keep_bytes.cc',
      'keep_float32.cc',
      'keep_images.cc',
      'quantized.cc',
      'widen.cc',
    ],
  ],
}
