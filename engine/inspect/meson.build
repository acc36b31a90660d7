cold += {
  'engine/inspect': [
    ['profile.cc', 'quantization_loss.cc', 'steps.cc', 'verify.cc'],
  ],
}
