hot += {
  'engine/cpu/movement': [
    ['channels.cc', 'conversions.cc', 'movement.cc', 'pad.cc', 'parts.cc'],
    ['resize.cc'],
  ],
}
