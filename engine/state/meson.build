hot += {
  'engine/state': [
    [
      'caches.cc',
      'state_layout.cc',
      'stateful_session.cc',
      'step_inputs.cc',
    ],
    [
      'graph_copy.cc',
      'in_place.cc',
      'index_forms.cc',
      'padding.cc',
      'write_cache.cc',
    ],
  ],
}
