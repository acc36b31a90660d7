# The logic that all fronts share.
hot += {
  'api/core': [
    [
      'axis_map.cc',
      'compiled.cc',
      'constant_labels.cc',
      'describe.cc',
      'graph_builder.cc',
      'session_state.cc',
      'snapshot.cc',
    ],
    ['feeds.cc', 'runner.cc'],
    ['graph_formats.cc', 'graphs.cc', 'inputs.cc', 'labels.cc', 'tensors.cc'],
  ],
}

cold += {
  'api/core': [
    [
      'dimensions.cc',
      'graph_index.cc',
      'reports.cc',
      'sample_inputs.cc',
      'shard_report.cc',
      'step_reports.cc',
      'verify_report.cc',
    ],
    ['json.cc'],
  ],
}

library_fronts += {
  'api': [
    [
      'c/border.cc',
      'c/builder.cc',
      'c/descriptors.cc',
      'c/generator.cc',
      'c/graph.cc',
      'c/info_store.cc',
      'c/library.cc',
      'c/model.cc',
      'c/options.cc',
      'c/session.cc',
      'c/tensor.cc',
      'cpp/builder.cc',
    ],
    [
      'cpp/extension/executors.cc',
      'cpp/extension/kernels.cc',
      'cpp/generator.cc',
      'cpp/graph.cc',
      'cpp/library.cc',
      'cpp/model.cc',
      'cpp/session.cc',
      'cpp/tensors.cc',
    ],
  ],
}
# The parts of the C and C++ APIs that no run goes through.
cold += {
  'api': [
    [
      'cpp/attributes.cc',
      'cpp/dimension.cc',
      'cpp/editor.cc',
      'cpp/extension/ops.cc',
      'cpp/extension/passes.cc',
      'cpp/extension/plugins.cc',
      'cpp/reports.cc',
      'cpp/schema.cc',
      'cpp/views.cc',
    ],
    ['c/attributes.cc', 'c/editor.cc', 'c/edits.cc', 'c/reports.cc', 'c/schema.cc'],
  ],
}
install_subdir(
  'include/gearshift',
  install_dir: get_option('includedir'),
  install_tag: 'devel',
)

command += {
  'api/cli': [
    [
      'bench.cc',
      'command.cc',
      'commands.cc',
      'compile.cc',
      'compile_flags.cc',
      'convert.cc',
      'draw.cc',
      'explain.cc',
      'flags.cc',
      'graphviz.cc',
      'info.cc',
    ],
    [
      'edit_flags.cc',
      'opt.cc',
      'output.cc',
      'progress.cc',
      'run.cc',
      'shard.cc',
    ],
    [
      'step_output.cc',
      'tensor_convert.cc',
      'tensor_diff.cc',
      'tensor_flags.cc',
      'tensor_show.cc',
      'verify.cc',
    ],
    ['main.cc'],
  ],
}
cli_deps = [
  dependency('CLI11', include_type: 'system'),
  dependency('nlohmann_json', include_type: 'system'),
]
