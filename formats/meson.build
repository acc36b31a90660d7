hot += {
  'formats': [
    [
      'cast.cc',
      'compare.cc',
      'converter.cc',
      'format_layouts.cc',
      'layout.cc',
      'scalar_cast.cc',
      'strided_copy.cc',
      'tensor_conversion.cc',
      'tile_pipeline.cc',
    ],
    ['plane_kernels.cc'],
    ['streamed_transpose.cc'],
    ['vector_cast.cc'],
  ],
}
