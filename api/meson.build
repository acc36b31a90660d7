# The logic that all fronts share.
api_library = static_library(
  'gearshift_api',
  files(
    'core/axis_map.cc',
    'core/compiled.cc',
    'core/constant_labels.cc',
    'core/describe.cc',
    'core/graph_builder.cc',
    'core/graph_formats.cc',
    'core/graphs.cc',
    'core/inputs.cc',
    'core/labels.cc',
    'core/tensors.cc',
  ),
  dependencies: core_dep,
  pic: true,
)
api_dep = declare_dependency(link_with: api_library, dependencies: core_dep)

library_sources = files(
  'c/border.cc',
  'c/builder.cc',
  'c/descriptors.cc',
  'c/graph.cc',
  'c/info_store.cc',
  'c/library.cc',
  'c/model.cc',
  'c/tensor.cc',
  'cpp/builder.cc',
  'cpp/extension/executors.cc',
  'cpp/extension/kernels.cc',
  'cpp/extension/views.cc',
  'cpp/graph.cc',
  'cpp/library.cc',
  'cpp/model.cc',
  'cpp/tensors.cc',
)
install_headers(
  'include/gearshift/c_api.h',
  'include/gearshift/extension.h',
  'include/gearshift/gearshift.h',
  'include/gearshift/status.h',
  subdir: 'gearshift',
)

cli_sources = files(
  'cli/bench.cc',
  'cli/command.cc',
  'cli/commands.cc',
  'cli/compile.cc',
  'cli/convert.cc',
  'cli/draw.cc',
  'cli/explain.cc',
  'cli/flags.cc',
  'cli/graphviz.cc',
  'cli/info.cc',
  'cli/json.cc',
  'cli/main.cc',
  'cli/opt.cc',
  'cli/output.cc',
  'cli/progress.cc',
  'cli/run.cc',
  'cli/sample_inputs.cc',
  'cli/shard.cc',
  'cli/tensor_convert.cc',
  'cli/tensor_diff.cc',
  'cli/tensor_flags.cc',
  'cli/tensor_show.cc',
  'cli/step_output.cc',
  'cli/verify.cc',
)
cli_deps = [
  dependency('CLI11', include_type: 'system'),
  dependency('nlohmann_json', include_type: 'system'),
]
