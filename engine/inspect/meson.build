sources += files(
  'logical_form.cc',
  'profile.cc',
  'steps.cc',
  'verify.cc',
)
