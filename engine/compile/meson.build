hot += {
  'engine/compile': [
    [
      'compiled_file.cc',
      'defaults.cc',
      'departures.cc',
      'devices.cc',
      'forget_choices.cc',
      'lift_windows.cc',
      'model.cc',
      'pipeline.cc',
      'placement/assign_devices.cc',
      'placement/block_pool.cc',
      'placement/device_ops.cc',
      'placement/device_state.cc',
    ],
    [
      'placement/min_cut.cc',
      'placement/partitions.cc',
      'placement/placement.cc',
      'placement/transfers.cc',
      'program.cc',
      'session.cc',
      'stored_weights.cc',
      'unplaced_graph.cc',
    ],
  ],
}
generated_sources += vcs_tag(
  input: 'source_digest.cc.in',
  output: 'source_digest.cc',
  command: [
    'sh',
    '-c',
    'cd "$0" && find base engine formats graph ir -name "*.cc" -o -name "*.h" | LC_ALL=C sort | xargs cat | sha256sum | cut -c1-16',
    meson.project_source_root(),
  ],
)
