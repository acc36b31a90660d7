cold += {
  'engine/inspect': [
    ['profile.cc', 'steps.cc', 'verify.cc'],
  ],
}
