#include "unittest/engine/cuda/emulator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "engine/cuda/kernel_writer.h"
#include "formats/cast.h"
#include "ir/ops/activations.h"
#include "unittest/engine/cuda/host_kernels.h"

namespace ge::cuda {
namespace {

using Work = std::function<absl::Status()>;
using Addresses = LibraryCall::Addresses;

constexpr uint8_t kPoison = 0xff;  // A NaN in every float type.
constexpr int64_t kGuardBytes = 4 * kBlockAlignment;
constexpr int64_t kWorkspaceBytes = 1000;

bool rehearsing = false;

bool IsAligned(const uint8_t* address, int64_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

Memory AllocateGuarded(int64_t bytes, std::function<void()> before_freeing) {
  const int64_t total = RoundUp(bytes + 2 * kGuardBytes, kBlockAlignment);
  auto* start =
      static_cast<uint8_t*>(std::aligned_alloc(kBlockAlignment, total));
  std::memset(start, kPoison, total);
  return {start + kGuardBytes, [=](uint8_t* data) {
            before_freeing();
            EXPECT_EQ(std::count(start, data, kPoison) +
                          std::count(data + bytes, start + total, kPoison),
                      total - bytes)
                << "something wrote outside a block of " << bytes << " bytes";
            std::free(start);
          }};
}

std::vector<float> Read(DataType dtype, const uint8_t* data, int64_t count) {
  std::vector<float> values(count);
  CastElements(dtype, data, DT_FLOAT, values.data(), count);
  return values;
}

void Finish(std::vector<float> sums, int64_t columns, DataType dtype,
            const Epilogue& epilogue, const Addresses& at) {
  const int64_t count = std::ssize(sums);
  const auto bias = Read(dtype, at.bias, epilogue.bias ? columns : 0);
  const auto residual = Read(dtype, at.residual, epilogue.residual ? count : 0);
  for (int64_t i = 0; i < count; ++i) {
    double y = sums[i];
    if (epilogue.bias) y += bias[i % columns];
    if (epilogue.residual) y += residual[i];
    if (epilogue.activation == Epilogue::Activation::kRelu) y = ir::Relu()(y);
    if (epilogue.activation == Epilogue::Activation::kTanhGelu) {
      y = ir::Gelu{.approximate = true}(y);
    }
    sums[i] = static_cast<float>(y);
  }
  CastElements(DT_FLOAT, sums.data(), dtype, at.result, count);
}

void Compute(const Product& p, const Addresses& at) {
  std::vector<float> sums;
  const int64_t size = ElementSize(p.dtype);
  for (int64_t n = 0; n < p.batch; ++n) {
    const auto a =
        Read(p.dtype, at.a + n * p.a_stride * size, p.rows * p.depth);
    const auto b =
        Read(p.dtype, at.b + n * p.b_stride * size, p.depth * p.columns);
    for (int64_t i = 0; i < p.rows; ++i) {
      for (int64_t j = 0; j < p.columns; ++j) {
        float sum = 0;
        for (int64_t k = 0; k < p.depth; ++k) {
          sum += a[p.transpose_a ? k * p.rows + i : i * p.depth + k] *
                 b[p.transpose_b ? j * p.depth + k : k * p.columns + j];
        }
        sums.push_back(sum);
      }
    }
  }
  Finish(std::move(sums), p.columns, p.dtype, p.epilogue, at);
}

void Compute(const Convolution& p, const Addresses& at) {
  const auto [images, channels, height, width] = p.input;
  const auto [outputs, inputs, tall, wide] = p.filter;
  for (const size_t i : {0, 1}) {
    const int64_t room = p.input[2 + i] + p.pads_before[i] + p.pads_after[i] -
                         (p.filter[2 + i] - 1) * p.dilations[i] - 1;
    ASSERT_EQ(p.output[2 + i], room / p.strides[i] + 1);
    ASSERT_GE(p.pads_after[i], 0);
  }
  const auto x = Read(p.dtype, at.a, images * channels * height * width);
  const auto w = Read(p.dtype, at.b, outputs * inputs * tall * wide);
  const int64_t group_outputs = outputs / (channels / inputs);
  std::vector<float> sums(images * p.output[2] * p.output[3] * outputs);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const int64_t output = i % outputs;
    const int64_t line = i / outputs / p.output[3];
    for (int64_t tap = 0; tap < tall * wide; ++tap) {
      const int64_t row = line % p.output[2] * p.strides[0] +
                          tap / wide * p.dilations[0] - p.pads_before[0];
      const int64_t column = i / outputs % p.output[3] * p.strides[1] +
                             tap % wide * p.dilations[1] - p.pads_before[1];
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      const int64_t pixel =
          (line / p.output[2] * height + row) * width + column;
      const float* cell =
          &x[pixel * channels + output / group_outputs * inputs];
      const float* weights = &w[(output * tall * wide + tap) * inputs];
      for (int64_t c = 0; c < inputs; ++c) sums[i] += cell[c] * weights[c];
    }
  }
  Finish(std::move(sums), outputs, p.dtype, p.epilogue, at);
}

class EmulatedStream final : public Stream {
 public:
  using Call = absl::StatusOr<std::unique_ptr<LibraryCall>>;

  explicit EmulatedStream(std::shared_ptr<Emulator> device)
      : device_(std::move(device)) {}

  absl::Status SwitchTo(void* stream) override {
    device_->last_stream = stream;
    return absl::OkStatus();
  }
  absl::Status Mark() override { return CheckNotRecording(); }
  absl::Status Synchronize() override {
    GE_RETURN_IF_ERROR(CheckNotRecording());
    return device_->Drain();
  }

  absl::Status Copy(uint8_t* to, const uint8_t* from, int64_t bytes) override {
    device_->counts.copied_bytes += bytes;
    return Queue([=] {
      std::memcpy(to, from, bytes);
      return absl::OkStatus();
    });
  }

  absl::Status Launch(const Function& function, int64_t blocks, int threads,
                      std::span<const int64_t> arguments) override {
    if (recording_ == nullptr) ++device_->counts.launches;
    return Queue([=, copy = std::vector(arguments.begin(), arguments.end())] {
      return RunOnHost(*static_cast<const std::string*>(function.get()), blocks,
                       threads, copy);
    });
  }

  Call Prepare(const Product& product) override { return Play(product); }
  Call Prepare(const Convolution& problem) override { return Play(problem); }

  absl::StatusOr<Recording> Record(const Work& work) override {
    if (!device_->can_record) return Internal("recording is turned off");
    ++device_->counts.recordings;
    auto recording = std::make_shared<std::vector<Work>>();
    recording_ = recording.get();
    const absl::Status status = work();
    recording_ = nullptr;
    GE_RETURN_IF_ERROR(status);
    return recording;
  }

  absl::Status Replay(const Recording& recording) override {
    ++device_->counts.replays;
    for (const Work& work : *static_cast<std::vector<Work>*>(recording.get())) {
      GE_RETURN_IF_ERROR(Queue(work));
    }
    return absl::OkStatus();
  }

 private:
  template <typename Problem>
  struct PlayedCall final : LibraryCall {
    PlayedCall(EmulatedStream& on, const Problem& given)
        : stream(on), problem(given) {}

    int64_t workspace_bytes() const override { return kWorkspaceBytes; }

    absl::Status Run(const Addresses& at) override {
      for (const uint8_t* data :
           {at.a, at.b, at.bias, at.residual, at.result}) {
        EXPECT_TRUE(IsAligned(data, kOperandAlignment));
      }
      EXPECT_TRUE(IsAligned(at.workspace, kBlockAlignment));
      EXPECT_EQ(at.bias != nullptr, problem.epilogue.bias);
      EXPECT_EQ(at.residual != nullptr, problem.epilogue.residual);
      if (stream.recording_ == nullptr) ++stream.device_->counts.library_calls;
      return stream.Queue([at, copy = problem] {
        std::memset(at.workspace, kPoison, kWorkspaceBytes);
        Compute(copy, at);
        return absl::OkStatus();
      });
    }

    EmulatedStream& stream;
    Problem problem;
  };

  template <typename Problem>
  Call Play(const Problem& problem) {
    using Libraries = Emulator::Libraries;
    const Epilogue& epilogue = problem.epilogue;
    const bool fused = epilogue.bias || epilogue.residual ||
                       epilogue.activation != Epilogue::Activation::kNone;
    if (device_->libraries == Libraries::kRefuseAll ||
        (device_->libraries == Libraries::kRefuseEpilogues && fused)) {
      return Unimplemented("no algorithm");
    }
    return std::make_unique<PlayedCall<Problem>>(*this, problem);
  }

  absl::Status CheckNotRecording() const {
    return recording_ ? Internal("not while recording") : absl::OkStatus();
  }

  absl::Status Queue(Work work) {
    if (recording_ != nullptr) {
      recording_->push_back(std::move(work));
    } else if (!rehearsing) {
      device_->queued.push_back(std::move(work));
    }
    return absl::OkStatus();
  }

  std::shared_ptr<Emulator> device_;
  std::vector<Work>* recording_ = nullptr;
};

}  // namespace

absl::StatusOr<Memory> Emulator::Allocate(int64_t bytes) {
  if (bytes <= 0) return Internal("allocating ", bytes, " bytes");
  if (bytes > device_capacity - counts.device_bytes) {
    return ResourceExhausted("out of device memory for ", bytes, " bytes");
  }
  ++counts.allocations;
  counts.device_bytes += bytes;
  return AllocateGuarded(bytes, [bytes, self = shared_from_this()] {
    EXPECT_TRUE(self->Drain().ok());
    self->counts.device_bytes -= bytes;
  });
}

absl::StatusOr<Memory> Emulator::AllocatePinned(int64_t bytes) {
  ++counts.allocations;
  return AllocateGuarded(
      bytes, [self = shared_from_this()] { EXPECT_TRUE(self->Drain().ok()); });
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

absl::StatusOr<std::unique_ptr<Stream>> Emulator::CreateStream() {
  return std::make_unique<EmulatedStream>(shared_from_this());
}

absl::Status Emulator::Drain() {
  absl::Status status;
  for (const Work& work : std::exchange(queued, {})) status.Update(work());
  return status;
}

void Rehearse(const std::function<void()>& work) {
  rehearsing = true;
  work();
  rehearsing = false;
}

}  // namespace ge::cuda
