# These need nothing of NVIDIA's.
cold += {
  'engine/cuda': [
    [
      'binding.cc',
      'elementwise.cc',
      'executor.cc',
      'kernel_cache.cc',
      'kernel_writer.cc',
      'kernels.cc',
      'layer.cc',
    ],
    [
      'layer_kernels.cc',
      'lowering.cc',
      'movement.cc',
      'queue.cc',
      'rows.cc',
      'sweep.cc',
    ],
  ],
}
cuda_module_sources = files(
  'module/convolution.cc',
  'module/device.cc',
  'module/product.cc',
)
