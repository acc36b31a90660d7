// The NCCL module's own code, on a fake NCCL and the emulator. A link lasts as
// long as its process, so each test has one of its own.

#include <gtest/gtest.h>
#include <nccl.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "engine/parallel/device_link.h"
#include "unittest/engine/cuda/fake_cudart.h"

namespace ge::parallel {

extern "C" const NcclModule kGearshiftNcclModule;

namespace {

std::atomic<ncclResult_t> network_state = ncclSuccess;

// Connects on GPU 1, queues a sum, and then meets a failure of the network.
[[noreturn]] void FailAfterATransfer(bool is_finished) {
  const auto device = std::make_shared<cuda::Emulator>();
  const auto runtime = cuda::OpenModuleOn(device, /*index=*/1);
  std::string error;
  DeviceLink* link = kGearshiftNcclModule.connect("", /*rank=*/0, /*ranks=*/1,
                                                  /*gpu=*/1, error);
  const std::shared_ptr<void> stream = link->CreateStream();
  link->AllReduce(nullptr, nullptr, 0, Summand::kFloat32, stream.get());
  if (is_finished) device->streams.Drain().IgnoreError();
  network_state = ncclRemoteError;
  // The failure ends the longer wait.
  std::this_thread::sleep_for(
      std::chrono::milliseconds(is_finished ? 300 : 60'000));
  const bool is_clean = cuda::StartedGpus() == std::set{1} &&
                        device->streams.broken_rules.empty();
  std::exit(is_clean ? 0 : 2);
}

TEST(NcclModuleDeathTest, AFailureDuringATransferEndsTheJob) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(FailAfterATransfer(/*is_finished=*/false),
              testing::ExitedWithCode(1), "a transfer between GPUs failed");
}

TEST(NcclModuleDeathTest, UsesItsOwnGpuAloneAndLetsOtherRanksLeave) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(FailAfterATransfer(/*is_finished=*/true),
              testing::ExitedWithCode(0), "");
}

}  // namespace

// NOLINTBEGIN(readability-*): NCCL's header has named all of this.
extern "C" {
const char* ncclGetErrorString(ncclResult_t) { return "the peer is gone"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId*) { return ncclSuccess; }
ncclResult_t ncclCommInitRank(ncclComm_t*, int, ncclUniqueId, int) {
  return ncclSuccess;
}
ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* state) {
  *state = network_state;
  return ncclSuccess;
}
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }
ncclResult_t ncclAllReduce(const void*, void*, size_t, ncclDataType_t,
                           ncclRedOp_t, ncclComm_t, cudaStream_t) {
  return ncclSuccess;
}
ncclResult_t ncclBroadcast(const void*, void*, size_t, ncclDataType_t, int,
                           ncclComm_t, cudaStream_t) {
  return ncclSuccess;
}
}
// NOLINTEND(readability-*)

}  // namespace ge::parallel
