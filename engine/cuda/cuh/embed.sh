#!/bin/sh
# Prints C++ that defines KernelFiles(), which holds the given files.
echo '#include "engine/cuda/kernel_files.h"'
echo 'const std::map<std::string_view, std::string_view>& ge::cuda::KernelFiles() {'
echo 'static const auto* const kFiles = new std::map<std::string_view, std::string_view>{'
for file; do
  printf '{"%s", R"cuh(' "${file##*/}"
  cat "$file"
  echo ')cuh"},'
done
echo '};'
echo 'return *kFiles;'
echo '}'
