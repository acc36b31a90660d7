// A libcuda.so.1 that loads any code. cuDNN compiles a kernel for attention,
// and hands it to the driver before it calls a plan complete.

namespace {

constexpr int kSuccess = 0;
constexpr int kNoDevice = 100;
int handle = 0;

int Give(void** result) {
  *result = &handle;
  return kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
#pragma GCC visibility push(default)
extern "C" {
int cuLibraryLoadData(void** library) { return Give(library); }
int cuLibraryGetKernel(void** kernel) { return Give(kernel); }
int cuLibraryUnload() { return kSuccess; }
// cuDNN insists that these exist.
int cuCtxGetCurrent() { return kNoDevice; }
int cuCtxGetLimit() { return kNoDevice; }
int cuCtxPopCurrent() { return kNoDevice; }
int cuCtxPushCurrent() { return kNoDevice; }
int cuDeviceGet() { return kNoDevice; }
int cuDeviceGetCount() { return kNoDevice; }
int cuDriverGetVersion() { return kNoDevice; }
int cuGetErrorName() { return kNoDevice; }
int cuGetErrorString() { return kNoDevice; }
int cuInit() { return kNoDevice; }
int cuKernelGetAttribute() { return kNoDevice; }
int cuKernelSetAttribute() { return kNoDevice; }
int cuLaunchCooperativeKernel() { return kNoDevice; }
int cuLaunchKernel() { return kNoDevice; }
int cuLaunchKernelEx() { return kNoDevice; }
int cuLibraryLoadFromFile() { return kNoDevice; }
int cuLinkAddData() { return kNoDevice; }
int cuLinkComplete() { return kNoDevice; }
int cuLinkCreate() { return kNoDevice; }
int cuLinkDestroy() { return kNoDevice; }
int cuOccupancyMaxPotentialClusterSize() { return kNoDevice; }
int cuStreamGetCtx() { return kNoDevice; }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
