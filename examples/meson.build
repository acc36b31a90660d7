executable('camera_frames', 'camera_frames.c', dependencies: gearshift_dep)
executable('classify_digits', 'classify_digits.c', dependencies: gearshift_dep)
subdir('npu_simulator')
