sources += files(
  'profile.cc',
  'steps.cc',
  'verify.cc',
)
