sources += files(
  'builder.cc',
  'emit.cc',
  'evaluate.cc',
)
subdir('ops')
