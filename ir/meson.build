sources += files(
  'builder.cc',
  'emit.cc',
  'evaluate.cc',
  'restore.cc',
  'verifier.cc',
)
subdir('ops')
subdir('text')
