sources += files(
  'cast.cc',
  'compare.cc',
  'converter.cc',
  'format_layouts.cc',
  'layout.cc',
  'plane_kernels.cc',
  'scalar_cast.cc',
  'strided_copy.cc',
  'tensor_conversion.cc',
  'tile_pipeline.cc',
  'vector_cast.cc',
)
