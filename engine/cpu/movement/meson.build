hot += {
  'engine/cpu/movement': [
    ['channels.cc', 'movement.cc', 'resize.cc'],
  ],
}
