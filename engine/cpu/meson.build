hot += {
  'engine/cpu': [
    [
      'host.cc',
      'kernel_support.cc',
      'rows/normalization.cc',
      'rows/single_pass.cc',
      'rows/softmax.cc',
      'stored_layouts.cc',
    ],
    ['rows/rows_simd.cc'],
  ],
}
subdir('attention')
subdir('block_quantized')
subdir('classical')
subdir('conv')
subdir('gemm')
subdir('indexing')
subdir('movement')
subdir('passes')
subdir('products')
subdir('quantized')
subdir('recurrent')
subdir('sampling')
subdir('search')
subdir('sweep')
