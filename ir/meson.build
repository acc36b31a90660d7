sources += files(
  'builder.cc',
  'evaluate.cc',
)
subdir('ops')
