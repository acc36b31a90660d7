hot += {
  'engine/cpu': [
    [
      'attention/attention.cc',
      'host.cc',
      'kernel_support.cc',
      'recurrent/recurrent.cc',
      'rows/normalization.cc',
      'stored_layouts.cc',
    ],
    ['rows/rows_simd.cc'],
  ],
}
subdir('conv')
subdir('gemm')
subdir('movement')
subdir('passes')
subdir('sweep')
