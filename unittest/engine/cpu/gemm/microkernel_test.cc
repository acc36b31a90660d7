// Holds every row of the table of microkernels to a plain loop.
#include "engine/cpu/gemm/microkernel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "engine/cpu/simd/lanes.h"
#include "unittest/status_matchers.h"

namespace ge::cpu {
namespace {

constexpr int64_t kDepth = 20;
constexpr float kUntouched = -12345;

// Row-major matrices of whole numbers, which every arithmetic sums exactly.
struct Problem {
  Problem(const Microkernel& microkernel, int64_t rows, int64_t columns)
      : rows(rows),
        columns(columns),
        width(microkernel.panel_width),
        a(rows * kDepth),
        b(kDepth * width) {
    // Many are extreme, where a multiplication of bytes could saturate.
    std::mt19937 random(rows * 100 + columns);
    for (float& x : a) x = random() % 2 == 0 ? 255 : random() % 256;
    for (float& x : b) {
      x = random() % 2 == 0 ? -128 : static_cast<int>(random() % 256) - 128;
    }
    if (microkernel.arithmetic != Arithmetic::kInt8SmallPairs) return;
    for (int64_t i = 0; i < kDepth * width; ++i) {
      if (i / width % 2 == 0) continue;
      const float first = b[i - width];
      b[i] = std::clamp(b[i], -kMaxPairSum - first, kMaxPairSum - first);
    }
  }

  std::vector<float> Expected() const {
    std::vector<float> c(rows * width, kUntouched);
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t j = 0; j < columns; ++j) {
        float sum = 0;
        for (int64_t k = 0; k < kDepth; ++k) {
          sum += a[r * kDepth + k] * b[k * width + j];
        }
        c[r * width + j] = sum;
      }
    }
    return c;
  }

  int64_t rows;
  int64_t columns;
  int64_t width;
  std::vector<float> a;
  std::vector<float> b;
};

std::vector<float> Multiply(const Microkernel& microkernel,
                            const Problem& problem) {
  const auto& [rows, columns, width, plain_a, plain_b] = problem;
  const int64_t words = microkernel.Words(kDepth);
  std::vector<float> a = plain_a;
  std::vector<float> b = plain_b;
  const bool of_bytes = microkernel.arithmetic == Arithmetic::kInt8 ||
                        microkernel.arithmetic == Arithmetic::kInt8SmallPairs;
  if (microkernel.packs()) {
    microkernel.pack_a({plain_a.data(), kDepth, rows, kDepth, a.data(), words});
    microkernel.pack_b({plain_b.data(), width, kDepth, width, b.data(), width});
  } else if (of_bytes) {
    std::ranges::copy(plain_a, reinterpret_cast<uint8_t*>(a.data()));
    for (int64_t i = 0; i < kDepth * width; ++i) {
      const int64_t k = i / width;
      reinterpret_cast<int8_t*>(
          b.data())[(k / 4 * width + i % width) * 4 + k % 4] =
          static_cast<int8_t>(plain_b[i]);
    }
  }

  const std::array<GemmSegment, 2> segments = {{{0, 0, 2}, {2, 2, words - 2}}};
  std::vector<float> c(rows * width, kUntouched);
  const float one = 1;
  std::vector<int64_t> offsets(words);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::vector<int32_t> column_sums(width);
  for (int64_t i = 0; i < kDepth * width; ++i) {
    column_sums[i % width] += static_cast<int32_t>(plain_b[i]);
  }
  const BytePanel bytes = {
      .word_offsets = offsets,
      .terms = {.column_sums = column_sums.data()},
      .requantization = {.type = Requantization::Type::kFloat32,
                         .scales = &one,
                         .result = reinterpret_cast<uint8_t*>(c.data())}};
  GemmPanel panel = {.rows = rows,
                     .columns = columns,
                     .segments = segments,
                     .a = a.data(),
                     .a_stride = words,
                     .b = b.data(),
                     .b_stride = width,
                     .c = c.data(),
                     .c_row_stride = width,
                     .c_vector_stride = microkernel.lanes,
                     .bytes = of_bytes ? &bytes : nullptr};
  if (microkernel.arrange_b != nullptr) {
    microkernel.arrange_b(reinterpret_cast<int32_t*>(b.data()), 1, words);
  }
  std::vector<float> gathered(RoundUp(rows, microkernel.tile_rows) *
                              GatheredWords(words));
  if (microkernel.gather_a != nullptr) {
    microkernel.gather_a(panel, gathered.data());
    panel.a = gathered.data();
    panel.a_stride = GatheredWords(words);
  }
  microkernel.multiply(panel);
  return c;
}

TEST(MicrokernelTest, EachIsExactOnEveryPartOfItsTile) {
  for (const Isa isa : ThisProcessor().Isas()) {
    for (const Microkernel* microkernel :
         MicrokernelsFor(ThisProcessor().LimitedTo(isa))) {
      for (int64_t rows = 1; rows <= 2 * microkernel->tile_rows + 1; ++rows) {
        for (int64_t columns = 1; columns <= microkernel->panel_width;
             ++columns) {
          const Problem problem(*microkernel, rows, columns);
          ASSERT_EQ(Multiply(*microkernel, problem), problem.Expected())
              << ToString(isa) << " " << microkernel->name << ", " << rows
              << " by " << columns;
        }
      }
    }
  }
}

// For each instruction set that is built, a processor with no further feature,
// and one with all, including any that are added later. No microkernel runs on
// them, so they need not be this one.
std::vector<Processor> DescribedProcessors() {
  Features all;
  for (int bit = 0; bit < 64; ++bit) all = all + Features{Feature{bit}};
  std::vector<Processor> processors = {{}};
#ifdef __x86_64__
  const std::array isas = {Isa::kAvx2, Isa::kAvx512};
#else
  const std::array isas = {ThisProcessor().isa};
#endif
  for (const Isa isa : isas) {
    processors.push_back({.isa = isa, .features = FeaturesOf(isa)});
    processors.push_back({.isa = isa, .features = all});
  }
  return processors;
}

TEST(MicrokernelTest, TheTableKeepsItsContract) {
  for (const Processor& processor : DescribedProcessors()) {
    SCOPED_TRACE(ToString(processor.features));
    std::set<std::string_view> names;
    for (const Microkernel* microkernel : MicrokernelsFor(processor)) {
      EXPECT_TRUE(names.insert(microkernel->name).second);
      EXPECT_EQ(microkernel->lanes, LanesOf(processor.isa));
      EXPECT_EQ(microkernel->panel_width % microkernel->lanes, 0);
      EXPECT_EQ(microkernel->packs(), microkernel->pack_b != nullptr);
      EXPECT_EQ(microkernel->packs(),
                microkernel->arithmetic == Arithmetic::kBfloat16);
    }
    const auto* dense = FindMicrokernel(processor, Arithmetic::kFloat32);
    const auto* sparse = FindMicrokernel(processor, Arithmetic::kSparseFloat32);
    ASSERT_TRUE(dense && sparse);
    EXPECT_EQ(dense->panel_width, sparse->panel_width);
  }
}

TEST(MicrokernelTest, NeedsItsFeatures) {
  for (const Processor& processor : DescribedProcessors()) {
    const bool has_all = processor.features.Contain({Feature::kAvxVnni});
    const auto name_for = [&](Arithmetic arithmetic) {
      const Microkernel* found = FindMicrokernel(processor, arithmetic);
      return found != nullptr ? found->name : "none";
    };
    const bool is_arm = processor.isa == Isa::kNeon;
    const bool has_dots = has_all && processor.isa != Isa::kPortable;
    EXPECT_EQ(HasByteDots(processor), has_dots);
    EXPECT_EQ(name_for(Arithmetic::kInt8),
              is_arm ? (has_dots ? "int8_matrix" : "int8_long")
                     : (has_dots ? "int8_dot" : "int8_widened"));
    EXPECT_EQ(name_for(Arithmetic::kBfloat16),
              !has_dots || processor.isa == Isa::kAvx2 ? "none"
              : is_arm                                 ? "bfloat16_lane_dot"
                                                       : "bfloat16_dot");
  }
}

}  // namespace
}  // namespace ge::cpu
