hot += {
  'engine/state': [
    [
      'caches.cc',
      'device_memory.cc',
      'state_layout.cc',
      'state_tensors.cc',
      'stateful_run.cc',
      'stateful_session.cc',
      'step_inputs.cc',
    ],
    [
      'graph_copy.cc',
      'in_place.cc',
      'index_forms.cc',
      'length_values.cc',
      'logits_head.cc',
      'padding.cc',
      'related_graph.cc',
    ],
  ],
}
