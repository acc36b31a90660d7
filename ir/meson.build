sources += files(
  'builder.cc',
  'emit.cc',
  'evaluate.cc',
  'restore.cc',
  'unsupported.cc',
  'verifier.cc',
)
subdir('ops')
subdir('text')
