#include "unittest/engine/cuda/emulator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <utility>

#include "base/checked_math.h"
#include "engine/cuda/kernel_files.h"
#include "unittest/engine/cuda/emulated_libraries.h"
#include "unittest/engine/cuda/host_kernels.h"

namespace ge::cuda {
namespace {

constexpr uint8_t kPoison = 0xff;  // A NaN in every float type.
constexpr int64_t kGuardBytes = 4 * kBlockAlignment;
constexpr int64_t kWorkspaceBytes = 1000;

bool rehearsing = false;

bool IsAligned(const uint8_t* address, int64_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

Memory AllocateGuarded(int64_t bytes,
                       const std::function<void(uint8_t*)>& before_freeing) {
  const int64_t total = RoundUp(bytes + 2 * kGuardBytes, kBlockAlignment);
  auto* start =
      static_cast<uint8_t*>(std::aligned_alloc(kBlockAlignment, total));
  std::memset(start, kPoison, total);
  return {start + kGuardBytes, [=](uint8_t* data) {
            before_freeing(data);
            EXPECT_EQ(std::count(start, data, kPoison) +
                          std::count(data + bytes, start + total, kPoison),
                      total - bytes)
                << "something wrote outside a block of " << bytes << " bytes";
            std::free(start);
          }};
}

}  // namespace

class Emulator::Call final : public LibraryCall {
 public:
  Call(Emulator& device, const Problem& problem)
      : device_(device), problem_(problem) {}

  int64_t workspace_bytes() const override { return kWorkspaceBytes; }

  absl::Status Run(Stream stream, const Addresses& at) override {
    GE_RETURN_IF_ERROR(device_.on_run(problem_));
    const auto [a, b, c, d] = at.operands;
    for (const uint8_t* data : {a, b, c, d, at.result}) {
      EXPECT_TRUE(IsAligned(data, kOperandAlignment));
    }
    EXPECT_TRUE(IsAligned(at.workspace, kBlockAlignment));
    GE_ASSIGN_OR_RETURN(const bool is_captured, device_.IsCapturing(stream));
    if (!is_captured) ++device_.counts.library_calls;
    return device_.Queue(stream, {a, b, c, d, at.result, at.workspace},
                         [at, copy = problem_] {
                           std::memset(at.workspace, kPoison, kWorkspaceBytes);
                           ComputeOnHost(copy, at);
                           return absl::OkStatus();
                         });
  }

 private:
  Emulator& device_;
  Problem problem_;
};

Emulator::~Emulator() {
  EXPECT_EQ(streams.broken_rules, std::vector<std::string>());
}

absl::StatusOr<Memory> Emulator::AllocateBlock(int64_t bytes, bool is_pinned) {
  GE_RETURN_IF_ERROR(streams.CheckUnsafeCall("cudaMalloc"));
  const int64_t on_device = is_pinned ? 0 : bytes;
  if (bytes <= 0) return Internal("allocating ", bytes, " bytes");
  if (on_device > device_capacity - counts.device_bytes) {
    return ResourceExhausted("out of device memory for ", bytes, " bytes");
  }
  ++counts.allocations;
  counts.device_bytes += on_device;
  Memory memory = AllocateGuarded(
      bytes, [on_device, self = shared_from_this()](uint8_t* data) {
        self->streams.CheckUnsafeCall("cudaFree").IgnoreError();
        EXPECT_TRUE(self->streams.Drain().ok());
        self->counts.device_bytes -= on_device;
        self->blocks_.erase(data);
      });
  blocks_[memory.get()] = {bytes, is_pinned};
  return memory;
}

absl::StatusOr<Memory> Emulator::Allocate(int64_t bytes) {
  return AllocateBlock(bytes, /*is_pinned=*/false);
}

absl::StatusOr<Memory> Emulator::AllocatePinned(int64_t bytes) {
  return AllocateBlock(bytes, /*is_pinned=*/true);
}

const Emulator::Block* Emulator::BlockAt(const void* address) const {
  const auto* byte = static_cast<const uint8_t*>(address);
  const auto after = blocks_.upper_bound(byte);
  if (after == blocks_.begin()) return nullptr;
  const auto& [start, block] = *std::prev(after);
  return byte < start + block.bytes ? &block : nullptr;
}

absl::Status Emulator::Queue(Stream stream,
                             const std::vector<const void*>& addresses,
                             EmulatedStreams::Work work) {
  if (rehearsing) return streams.Queue(stream, nullptr);
  const auto exists = [this](const void* address) {
    return BlockAt(address) != nullptr;
  };
  std::vector<const void*> needed;
  std::ranges::copy_if(addresses, std::back_inserter(needed), exists);
  return streams.Queue(stream, [this, exists, needed, work = std::move(work)] {
    ++work_done_;
    return std::ranges::all_of(needed, exists)
               ? work()
               : streams.Break("work used memory that was freed");
  });
}

absl::Status Emulator::Upload(uint8_t* to, const uint8_t* from, int64_t bytes) {
  std::memcpy(to, from, bytes);
  return absl::OkStatus();
}

// The "binary" is the kernel's text, which its first launch compiles.
absl::StatusOr<std::string> Emulator::Compile(const std::string& source) {
  ++counts.compiled;
  return source.substr(Prelude().size());
}

absl::StatusOr<Function> Emulator::Load(const std::string& binary,
                                        const std::string& kernel) {
  if (KernelTexts().emplace(kernel, binary).first->second != binary) {
    return Internal("two kernels are named ", kernel);
  }
  return std::make_shared<std::string>(kernel);
}

std::unique_ptr<Libraries> Emulator::CreateLibraries() {
  struct Played final : Libraries {
    explicit Played(Emulator& on) : device(on) {}
    absl::StatusOr<std::unique_ptr<LibraryCall>> Prepare(
        const Problem& problem) override {
      GE_RETURN_IF_ERROR(device.on_prepare(problem));
      return std::make_unique<Call>(device, problem);
    }
    Emulator& device;
  };
  return std::make_unique<Played>(*this);
}

absl::StatusOr<OwnedStream> Emulator::CreateStream(bool blocking) {
  return OwnedStream(streams.Create(blocking),
                     [self = shared_from_this()](Stream stream) {
                       self->streams.Destroy(stream);
                     });
}

absl::Status Emulator::Copy(Stream stream, uint8_t* to, const uint8_t* from,
                            int64_t bytes) {
  const Block* target = BlockAt(to);
  counts.copied_bytes += bytes;
  if (target != nullptr && target->is_pinned) counts.downloaded_bytes += bytes;
  return Queue(stream, {to, from}, [=] {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  });
}

absl::Status Emulator::Launch(Stream stream, const Function& function,
                              int64_t blocks, int threads,
                              std::span<const int64_t> arguments) {
  GE_ASSIGN_OR_RETURN(const bool is_captured, IsCapturing(stream));
  if (!is_captured) ++counts.launches;
  std::vector<const void*> addresses;
  for (const int64_t argument : arguments)
    addresses.push_back(std::bit_cast<void*>(argument));
  return Queue(stream, addresses,
               [=, this, kernel = std::weak_ptr(function),
                copy = std::vector(arguments.begin(), arguments.end())] {
                 const Function name = kernel.lock();
                 if (!name)
                   return streams.Break("a kernel ran after it was unloaded");
                 return RunOnHost(*static_cast<const std::string*>(name.get()),
                                  blocks, threads, copy);
               });
}

absl::Status Emulator::SynchronizeEvent(const Event& event) {
  const int64_t before = work_done_;
  absl::Status status = streams.SynchronizeEvent(event);
  if (work_done_ > before) ++counts.waits;
  return status;
}

absl::Status Emulator::BeginCapture(Stream stream) {
  GE_RETURN_IF_ERROR(streams.BeginCapture(stream));
  if (captures_to_ruin > 0) {
    --captures_to_ruin;
    streams.RuinCaptures();
  }
  return absl::OkStatus();
}

absl::StatusOr<Recording> Emulator::EndCapture(Stream stream) {
  GE_ASSIGN_OR_RETURN(Recording recording, streams.EndCapture(stream));
  ++counts.recordings;
  return recording;
}

absl::Status Emulator::Replay(Stream stream, const Recording& recording) {
  ++counts.replays;
  return streams.Replay(stream, recording);
}

void Rehearse(const std::function<void()>& work) {
  rehearsing = true;
  work();
  rehearsing = false;
}

}  // namespace ge::cuda
