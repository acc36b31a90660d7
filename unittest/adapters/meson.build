subdir('tensor')
suites += {'bridges': files('bridge_test.cc', 'model_file_test.cc')}
suites += {
  'onnx_export': files('onnx_export_test.cc', '../engine/conformance/cases.cc'),
}

test(
  'operators_page',
  executable(
    'operators_page',
    'operators_page.cc',
    dependencies: core_dep,
    build_by_default: false,
  ),
  args: ['--check', files('../../docs/operators.md')],
)
