cold += {
  'ir/text': [
    [
      'attributes.cc',
      'elements.cc',
      'literals.cc',
      'parser.cc',
      'printer.cc',
      'scanner.cc',
      'types.cc',
    ],
  ],
}
