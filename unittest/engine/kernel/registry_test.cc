#include "engine/kernel/registry.h"

#include <algorithm>
#include <string>
#include <vector>

#include "engine/compile/devices.h"
#include "engine/cpu/kernel_support.h"
#include "ir/evaluate.h"
#include "ir/ops/registry.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

std::vector<std::string> Variants(const KernelQuery& query) {
  std::vector<std::string> variants;
  for (const KernelDefinition* kernel : BuiltinKernels().Find(query)) {
    variants.push_back(kernel->key.variant);
  }
  return variants;
}

TEST(KernelRegistryTest, ALookUpGivesEveryCandidateThePreferredFirst) {
  const std::vector<std::string> all = Variants({"Conv"});
  EXPECT_LT(std::ranges::find(all, "winograd"),
            std::ranges::find(all, "direct"));
  EXPECT_EQ(all.back(), "reference");
  EXPECT_THAT(Variants({.op = "Conv", .precision = DT_DOUBLE}),
              ElementsAre("flat", "reference"));
  EXPECT_THAT(Variants({.op = "Conv", .layout = FORMAT_ND}),
              AllOf(Contains("flat"), Not(Contains("direct"))));
  EXPECT_THAT(Variants({.op = "Conv", .variant = "direct"}),
              ElementsAre("direct"));
  EXPECT_THAT(Variants({"Conv", Target::kCuda}), ElementsAre());
  EXPECT_THAT(Variants({"NoSuchOp"}), ElementsAre());
}

TEST(KernelRegistryTest, EveryOpHasAKernel) {
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    EXPECT_THAT(Variants({op.traits->name}), Contains("reference"));
  }
}

TEST(KernelRegistryTest, AKernelIsCreatedAndRunAlone) {
  ThreadPool pool(1);
  const CompileOptions options;
  KernelContext context = {BuiltinKernels(), options, pool};
  const ir::Graph graph =
      ir::ParseOrDie("x: f32[1,3,3,3]; y = Conv(x, f32[1,3,3,3] {1})");
  const ir::Node& conv = graph.nodes().front();
  ir::ValueType& result = conv.result()->type;
  ASSERT_OK_AND_ASSIGN(
      result, StoredAs(result, FORMAT_NCHW, cpu::BlockedFormat(context.isa())));

  const auto candidates = context.registry.Find(
      {"Conv", Target::kCpu, DT_FLOAT, FORMAT_NC1HWC0, "winograd"});
  EXPECT_THAT(candidates[0]->check(conv, context),
              FailsWith("enough channels"));
  ASSERT_OK_AND_ASSIGN(
      const Kernel kernel,
      CreateKernel(*SelectKernel(conv, FORMAT_NC1HWC0, context), conv,
                   context));
  EXPECT_EQ(kernel.name(), "Conv/direct");
  EXPECT_EQ(kernel.target(), Target::kCpu);
  EXPECT_EQ(kernel.precision(), DT_FLOAT);
  EXPECT_EQ(kernel.layout(), FORMAT_NC1HWC0);

  const GeTensor ones = ir::TensorOf("f32[1,3,3,3] {1}");
  ASSERT_OK_AND_ASSIGN(const ir::Data stored,
                       RunKernel(kernel, conv, ir::Data{ones, ones}, pool));
  ASSERT_OK_AND_ASSIGN(const GeTensor plain, ir::Unpacked(stored[0].tensor()));
  EXPECT_THAT(ir::Data{plain},
              ir::IsCloseTo({ir::TensorOf("f32[1,1,1,1] {27}")}, 0));
}

TEST(WeightCacheTest, PacksEachFormOfAWeightOnce) {
  const ir::Graph graph = ir::ParseOrDie("w = f32[2] {1, 2}; return w");
  WeightCache cache;
  int packings = 0;
  for (const char* form : {"a", "b", "a"}) {
    EXPECT_OK(
        cache.Get(*graph.constants()[0], form, 8, [&](const GeTensor& plain) {
          ++packings;
          return plain;
        }));
  }
  EXPECT_EQ(packings, 2);
}

TEST(WeightCacheTest, RefusesAStoredFormOfAnotherSize) {
  const ir::Graph graph = ir::ParseOrDie("w = f32[2] {1, 2}; return w");
  const ir::Value& weight = *graph.constants()[0];
  WeightCache cache;
  cache.Add({weight.constant(), "a", weight.constant()});
  EXPECT_THAT(
      cache.Get(weight, "a", 64, [](const GeTensor& plain) { return plain; }),
      FailsWith("expected 64 bytes in its form \"a\", got 8"));
}

}  // namespace
}  // namespace ge::engine
