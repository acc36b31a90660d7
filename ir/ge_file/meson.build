hot += {
  'ir/ge_file': [
    ['decode.cc', 'encode.cc', 'ge_file.cc', 'weight_source.cc'],
  ],
}
