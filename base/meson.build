sources += files(
  'isa.cc',
  'logging.cc',
  'mapped_file.cc',
  'memory.cc',
  'module.cc',
  'output_file.cc',
  'status.cc',
  'strings.cc',
  'thread_pool.cc',
)
