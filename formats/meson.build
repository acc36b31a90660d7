sources += files(
  'cast.cc',
  'scalar_cast.cc',
)
