#include <cmath>
#include <string>

#include "engine/compile/session.h"
#include "engine/kernel/weight_cache.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

constexpr char kWidened[] = "BlockQuantizedMatMul/widened";
constexpr char kInt8[] = "BlockQuantizedMatMul/int8";

// A matrix of 83 rows, which fill no whole number of panels.
struct StoredMatrix {
  std::string Operands() const {
    const int blocks = (depth + block - 1) / block;
    const int zero_count = zeros == "u8" ? (blocks * bits + 7) / 8 : blocks;
    return StrCat(
        "u8[83,", (blocks * block * bits + 7) / 8, "] {...}, ", scales, "[83,",
        blocks, "] {...}",
        zeros.empty() ? "" : StrCat(", ", zeros, "[83,", zero_count, "] {...}"),
        ", depth=", depth, ", bits=", bits, ", block=", block);
  }
  std::string Product(int rows, const std::string& more = "") const {
    return StrCat("a: f32[", rows, ",", depth,
                  "]; y = BlockQuantizedMatMul(a, ", Operands(), more, ")");
  }

  int depth = 296;
  int bits = 4;
  int block = 32;
  std::string scales = "f32";
  std::string zeros;  // Their type, or empty for none.
};

TEST(BlockQuantizedTest, TakesEveryWidthAndAnyNumberOfRows) {
  for (const int bits : {2, 4, 8}) {
    for (const int rows : {1, 2, 3, 4, 7, 29}) {
      ExpectMatchesReference(
          StoredMatrix{.bits = bits, .zeros = "u8"}.Product(rows), kWidened, {},
          1e-5 * (4 << bits));
    }
  }
}

TEST(BlockQuantizedTest, TakesOtherBlocksScalesAndZeroPoints) {
  for (const StoredMatrix& matrix :
       {StoredMatrix{.depth = 67, .block = 16, .zeros = "f32"},
        {.depth = 64, .block = 8, .scales = "f16"},
        {.depth = 601, .block = 601, .scales = "bf16"},
        {.depth = 600, .block = 128, .zeros = "f16"}}) {
    for (const int rows : {1, 200}) {
      ExpectMatchesReference(matrix.Product(rows), kWidened, {}, 4e-4);
    }
  }
}

TEST(BlockQuantizedTest, LooksLevelsUp) {
  for (const int rows : {2, 20}) {
    ExpectMatchesReference(
        StoredMatrix().Product(
            rows,
            ", levels=[0,.1,.7,1,.3,.5,.2,.25,-.0,-.1,-.7,-1,-.3,-.5,-.2,9]"),
        kWidened, {}, 1e-4);
  }
}

TEST(BlockQuantizedTest, WidensHalves) {
  for (const char* type : {"f16", "bf16"}) {
    for (const int rows : {1, 5, 300}) {
      ExpectMatchesReference(
          StrCat("a: f32[", rows, ",301]; y = BlockQuantizedMatMul(a, ", type,
                 "[83,301] {...}, depth=301, bits=16)"),
          kWidened, {}, 2e-5);
    }
  }
}

TEST(BlockQuantizedTest, FinishesItsSumsWithWhatFollows) {
  for (const int rows : {1, 7, 100}) {
    ExpectMatchesReference(
        StrCat("r: f32[", rows, ",83]; ", StoredMatrix().Product(rows),
               "; b = Add(y, f32[83] {...}); s = Add(b, r); t = Silu(s); "
               "z = Mul(t, r)"),
        kWidened, {}, 2e-4);
  }
}

// Inputs that are whole steps of their group have no tie, on which the kernel
// and the reference might round differently.
GeTensor InputsOnTheGrid(int64_t rows, int64_t depth) {
  std::vector<float> values;
  for (int64_t i = 0; i < rows * depth; ++i) {
    const int64_t k = i % depth;
    const float step = 0.01F * static_cast<float>(1 + (i / depth + k / 32) % 5);
    const auto steps =
        static_cast<float>(k % 32 == 0 ? -127 : i * 37 % 253 - 126);
    values.push_back(step * (k % 32 == 0 ? steps : steps + 0.3F));
  }
  return MakeTensor({rows, depth}, values);
}

// Every instruction set, with and without the extensions for bytes.
std::vector<Processor> ProcessorsForBytes() {
  std::vector<Processor> all;
  for (const Isa isa : ThisProcessor().Isas()) {
    all.push_back(ThisProcessor());
    all.back().isa = isa;
    if (all.back().features.Contain({Feature::kI8mm})) {
      all.push_back(all.back());
      all.back().features = all.back().features - Features{Feature::kI8mm};
    }
    all.push_back(all.back());
    all.back().features =
        all.back().features -
        Features{Feature::kAvxVnni, Feature::kAvx512Vnni, Feature::kDotProd};
  }
  return all;
}

void ExpectIntegersMatch(const StoredMatrix& matrix, int rows) {
  const std::string text = matrix.Product(rows, ", quantize_input=1");
  SCOPED_TRACE(text);
  const ir::Graph graph = WithRandomWeights(text);
  const ir::Data inputs = {InputsOnTheGrid(rows, matrix.depth)};
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
  for (const Processor& processor : ProcessorsForBytes()) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, {.pool = std::make_shared<ThreadPool>(3, 3),
                               .internal = {.processor = processor}}));
    ASSERT_THAT(KernelsOf(*model), testing::ElementsAre(kInt8));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
    ASSERT_THAT(outputs, IsCloseTo(expected, 4e-5 * (4 << matrix.bits)))
        << ToString(processor.isa) << " " << ToString(processor.features);
  }
}

TEST(BlockQuantizedTest, MultipliesQuantizedInputsAsIntegers) {
  for (const int bits : {2, 4, 8}) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 8, 151}) {
      ExpectIntegersMatch({.bits = bits, .scales = "f16"}, rows);
    }
    ExpectIntegersMatch({.bits = bits, .block = 64, .zeros = "u8"}, 9);
    ExpectIntegersMatch(
        {.depth = 45, .bits = bits, .block = 45, .zeros = "f32"}, 2);
  }
}

TEST(BlockQuantizedTest, AQuantizedInputThatIsNotFiniteSpoilsItsRowAlone) {
  const ir::Graph graph =
      WithRandomWeights(StoredMatrix().Product(4, ", quantize_input=1"));
  GeTensor a = InputsOnTheGrid(4, 296);
  std::ranges::fill(MutableElementsOf<float>(a).first(296), 0.0F);
  MutableElementsOf<float>(a)[296 + 40] = NAN;
  MutableElementsOf<float>(a)[(2 * 296) + 7] = INFINITY;
  for (const Processor& processor : ProcessorsForBytes()) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, {.internal = {.processor = processor}}));
    ASSERT_OK_AND_ASSIGN(const ir::Data y, Session(model).Run(ir::Data{a}));
    const auto values = ElementsOf<float>(y[0].tensor());
    EXPECT_THAT(values.first(83), testing::Each(0));
    EXPECT_THAT(values.subspan(83, 166), testing::Each(testing::IsNan()));
    EXPECT_THAT(values.last(83), testing::Each(testing::Not(testing::IsNan())));
  }
}

TEST(BlockQuantizedTest, GathersRows) {
  for (const std::string& matrix :
       {StoredMatrix{.zeros = "u8"}.Operands(),
        StoredMatrix{.depth = 40, .bits = 8, .scales = "f16"}.Operands(),
        std::string("bf16[83,70] {...}, depth=70, bits=16")}) {
    ExpectMatchesReference(
        StrCat("y = BlockQuantizedGather(i32[2,3] {0,82,-1,33,-83,7}, ", matrix,
               ")"),
        "BlockQuantizedGather/panels");
  }
}

TEST(BlockQuantizedTest, AGatherAndAProductHoldTheirTableOnce) {
  size_t forms = 0;
  const auto model = CompileText(
      R"(i: i64[n]; w = u8[83,32] {...}; s = f16[83,2] {...}
         x = BlockQuantizedGather(i, w, s, depth=64)
         y = BlockQuantizedMatMul(x, w, s, depth=64, quantize_input=1))",
      {.internal = {.keep_weights = true,
                    .after_packing = [&](const WeightCache& weights) {
                      forms = weights.List().size();
                    }}});
  EXPECT_EQ(forms, 2);  // The digits and the scales.
  EXPECT_THAT(Session(model).Run(ir::Data{MakeTensor<int64_t>({1}, {83})}),
              FailsWith("index 83 is out of range"));
}

}  // namespace
}  // namespace ge::engine
