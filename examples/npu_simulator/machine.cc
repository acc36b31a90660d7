#include "machine.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

constexpr Half kSign = 0x8000;
constexpr Half kInfinity = 0x7c00;
constexpr Half kNan = 0x7e00;
constexpr int kFractionBits = 10;
constexpr int kLeastExponent = -24;  // Of the smallest subnormal.
constexpr float kOverflow = 65520;   // The least that rounds to infinity.

float ToFloat(Half half) {
  const int exponent = (half & kInfinity) >> kFractionBits;
  const int fraction = half & ((1 << kFractionBits) - 1);
  float magnitude = 0;
  if ((half & kInfinity) == kInfinity) {
    magnitude = fraction == 0 ? INFINITY : NAN;
  } else if (exponent == 0) {
    magnitude = std::ldexp(static_cast<float>(fraction), kLeastExponent);
  } else {
    magnitude = std::ldexp(static_cast<float>(fraction + (1 << kFractionBits)),
                           kLeastExponent + exponent - 1);
  }
  return (half & kSign) != 0 ? -magnitude : magnitude;
}

// To nearest, with ties to even. A fraction that rounds up to the next power of
// two carries into the exponent by itself.
Half ToHalf(float value) {
  if (std::isnan(value)) return kNan;
  const int sign = std::signbit(value) ? kSign : 0;
  const float magnitude = std::abs(value);
  if (magnitude >= kOverflow) return static_cast<Half>(sign | kInfinity);
  const int unit =
      magnitude == 0
          ? kLeastExponent
          : std::max(std::ilogb(magnitude) - kFractionBits, kLeastExponent);
  const int units =
      static_cast<int>(std::nearbyint(std::ldexp(magnitude, -unit)));
  return static_cast<Half>(
      sign | (((unit - kLeastExponent) << kFractionBits) + units));
}

int64_t Blocks(int64_t channels) { return (channels + kBlock - 1) / kBlock; }

int64_t CellCount(const Extents& e) {
  return e[0] * Blocks(e[1]) * e[2] * e[3] * kBlock;
}

// In [N, C / 16, H, W, 16].
int64_t Offset(const Extents& e, const Extents& at) {
  const int64_t plane = at[0] * Blocks(e[1]) + at[1] / kBlock;
  return ((plane * e[2] + at[2]) * e[3] + at[3]) * kBlock + at[1] % kBlock;
}

template <typename Visit>
void ForEach(const Extents& e, const Visit& visit) {
  for (int64_t n = 0; n < e[0]; ++n) {
    for (int64_t c = 0; c < e[1]; ++c) {
      for (int64_t h = 0; h < e[2]; ++h) {
        for (int64_t w = 0; w < e[3]; ++w) visit(Extents{n, c, h, w});
      }
    }
  }
}

// Calls `visit(tap, h, w)` for the cells of `x` under the window of an output.
template <typename Visit>
void ForEachTap(const Window& window, const Extents& x, const Extents& output,
                const Visit& visit) {
  const auto place = [&](size_t axis, int64_t tap) {
    return output[2 + axis] * window.stride[axis] +
           tap * window.dilation[axis] - window.pad_before[axis];
  };
  for (int64_t i = 0; i < window.size[0]; ++i) {
    for (int64_t j = 0; j < window.size[1]; ++j) {
      const int64_t h = place(0, i);
      const int64_t w = place(1, j);
      if (h < 0 || h >= x[2] || w < 0 || w >= x[3]) continue;
      visit(i * window.size[1] + j, h, w);
    }
  }
}

class Core {
 public:
  explicit Core(const std::vector<Half*>& registers) : registers_(registers) {}

  // A filter is [C / 16, H * W, outputs / 16, 16, 16]: for each tap, squares of
  // 16 outputs by 16 inputs.
  void operator()(const Convolve& op) const {
    const Extents& f = op.filter.extents;
    const int64_t taps = f[2] * f[3];
    const int64_t rows = Blocks(f[0]) * kBlock;
    const std::vector<float> x = Widen(op.x.reg, CellCount(op.x.extents));
    const std::vector<float> filter =
        Widen(op.filter.reg, Blocks(f[1]) * taps * rows * kBlock);
    ForEach(op.y.extents, [&](const Extents& at) {
      std::array<float, kBlock> lanes = {};
      ForEachTap(
          op.window, op.x.extents, at, [&](int64_t tap, int64_t h, int64_t w) {
            for (int64_t block = 0; block < Blocks(f[1]); ++block) {
              const float* in =
                  &x[Offset(op.x.extents, {at[0], block * kBlock, h, w})];
              const float* row =
                  &filter[((block * taps + tap) * rows + at[1]) * kBlock];
              for (int64_t i = 0; i < kBlock; ++i) lanes[i] += in[i] * row[i];
            }
          });
      float sum = op.has_bias ? ToFloat(registers_[op.bias][at[1]]) : 0;
      for (const float lane : lanes) sum += lane;
      Cell(op.y, at) = ToHalf(sum);
    });
  }

  void operator()(const Add& op) const {
    const auto read = [&](const Operand& x, Extents at) {
      for (size_t axis = 0; axis < at.size(); ++axis)
        at[axis] %= x.extents[axis];
      return ToFloat(Cell(x, at));
    };
    ForEach(op.y.extents, [&](const Extents& at) {
      Cell(op.y, at) = ToHalf(read(op.a, at) + read(op.b, at));
    });
  }

  void operator()(const Relu& op) const {
    ForEach(op.y.extents, [&](const Extents& at) {
      Cell(op.y, at) = ToFloat(Cell(op.x, at)) < 0 ? 0 : Cell(op.x, at);
    });
  }

  void operator()(const Pool& op) const {
    ForEach(op.y.extents, [&](const Extents& at) {
      float largest = -INFINITY;
      float sum = 0;
      int64_t count = 0;
      ForEachTap(
          op.window, op.x.extents, at, [&](int64_t, int64_t h, int64_t w) {
            const float value = ToFloat(Cell(op.x, {at[0], at[1], h, w}));
            if (std::isnan(value) || value > largest) largest = value;
            sum += value;
            ++count;
          });
      if (op.kind == Pool::Kind::kMeanWithPadding) {
        count = op.window.size[0] * op.window.size[1];
      }
      Cell(op.y, at) =
          ToHalf(op.kind == Pool::Kind::kMax ? largest
                                             : sum / static_cast<float>(count));
    });
  }

  void operator()(const Move& op) const {
    const auto shifted = [](Extents at, const Extents& by) {
      for (size_t axis = 0; axis < at.size(); ++axis) at[axis] += by[axis];
      return at;
    };
    ForEach(op.extents, [&](const Extents& at) {
      Cell(op.y, shifted(at, op.to)) = Cell(op.x, shifted(at, op.from));
    });
  }

  void operator()(const Clear& op) const {
    std::fill_n(registers_[op.y.reg], CellCount(op.y.extents), 0);
  }

 private:
  Half& Cell(const Operand& x, const Extents& at) const {
    return registers_[x.reg][Offset(x.extents, at)];
  }
  std::vector<float> Widen(size_t reg, int64_t count) const {
    std::vector<float> wide(count);
    std::transform(registers_[reg], registers_[reg] + count, wide.begin(),
                   ToFloat);
    return wide;
  }

  const std::vector<Half*>& registers_;
};

}  // namespace

Memory::Address Memory::Allocate(size_t bytes) {
  const size_t cells = (bytes + 1) / sizeof(Half);
  const std::lock_guard<std::mutex> lock(mutex_);
  if (cells > (capacity_ - used_) / sizeof(Half)) return 0;
  const Address address = next_;
  blocks_.emplace(address, cells);
  used_ += cells * sizeof(Half);
  next_ += (cells + kBlock) * sizeof(Half);
  return address;
}

void Memory::Release(Address address) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const auto block = blocks_.find(address);
  if (block == blocks_.end()) return;
  used_ -= block->second.size() * sizeof(Half);
  blocks_.erase(block);
}

Half* Memory::Cells(Address address) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const auto block = blocks_.find(address);
  return block == blocks_.end() ? nullptr : block->second.data();
}

void Execute(const Program& program, const std::vector<Half*>& registers) {
  for (const Instruction& instruction : program) {
    std::visit(Core(registers), instruction);
  }
}

}  // namespace npu
