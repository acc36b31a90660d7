#ifndef GEARSHIFT_ENGINE_CUDA_KERNEL_FILES_H_
#define GEARSHIFT_ENGINE_CUDA_KERNEL_FILES_H_

#include <map>
#include <string_view>

namespace ge::cuda {

// The text of each file in cuh/, by its name. The build embeds them.
const std::map<std::string_view, std::string_view>& KernelFiles();

// The types and functions that every generated kernel may use.
inline std::string_view Prelude() { return KernelFiles().at("prelude.cuh"); }

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_KERNEL_FILES_H_
