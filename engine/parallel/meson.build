sources += files('collective_kernels.cc', 'group.cc', 'inputs.cc', 'model.cc')
