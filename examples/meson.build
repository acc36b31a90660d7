executable('classify_digits', 'classify_digits.c', dependencies: gearshift_dep)
subdir('npu_simulator')
