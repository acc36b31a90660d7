cold += {
  'adapters/hugging_face': [
    [
      'checkpoint.cc',
      'config_file.cc',
      'decoder_graph.cc',
      'decoder_settings.cc',
      'folder.cc',
    ],
  ],
}
