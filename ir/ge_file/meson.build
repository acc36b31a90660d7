sources += files(
  'decode.cc',
  'encode.cc',
  'ge_file.cc',
  'weight_source.cc',
)
