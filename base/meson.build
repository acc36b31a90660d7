hot += {
  'base': [
    [
      'cgroup.cc',
      'file_bytes.cc',
      'fork.cc',
      'input_file.cc',
      'interruption.cc',
      'logging.cc',
      'memory.cc',
      'memory_limit.cc',
      'module.cc',
      'output_file.cc',
      'processor.cc',
      'status.cc',
      'strings.cc',
      'thread_pool.cc',
      'unicode.cc',
    ],
    ['nearest.cc'],
  ],
}
