// A program of its own, because it replaces operator new.
#include <atomic>
#include <cstdlib>
#include <new>
#include <string>

#include "engine/compile/session.h"
#include "engine/generate/generator.h"
#include "engine/state/stateful_session.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/state/decoder_testing.h"
#include "unittest/status_matchers.h"

namespace {
std::atomic<int> allocations = 0;
}  // namespace

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
void* operator new(size_t size) {
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

namespace ge::engine {
namespace {

int AllocationsOfASecondRun(const std::string& nodes) {
  Session session(CompileText("x: f32[n,16,12,12]\n" + nodes, {.threads = 2}));
  const ir::Data inputs = RandomInputs(session.model().graph());
  EXPECT_OK(session.Run(inputs));
  const int before = allocations;
  const auto outputs = session.Run(inputs);
  const int count = allocations - before;
  EXPECT_OK(outputs);
  return count;
}

TEST(AllocationTest, ARunOnSeenShapesAllocatesOnlyItsOutputs) {
  const int for_one_output = AllocationsOfASecondRun("y = Neg(x)");
  // The list, a tensor, its shape, its data and the count of its owners.
  EXPECT_LE(for_one_output, 5);
  EXPECT_EQ(AllocationsOfASecondRun(R"(
      a = Conv(x, f32[16,16,3,3] {...}, pads=[1,1,1,1])
      b = Conv(a, f32[16,1,3,3] {...}, groups=16)
      c = Conv(b, f32[16,16,2,2] {...}, pads=[1,1,0,0])
      d = MaxPool(c, size=[2,2]); e = Attention(d, d, d); f = MatMul(e, d)
      g = Transpose(f, perm=[0,3,2,1]); h = Concat(g, g, axis=2)
      i = LayerNorm(h); j = Exp(i); y = ReduceSum(j, axes=[1]))"),
            for_one_output);
}

TEST(AllocationTest, ADecodersStepAllocatesNothingAfterTheFirst) {
  for (const std::string& mask : {kCausalMask, kDistanceBias}) {
    ASSERT_OK_AND_ASSIGN(
        const auto session,
        StatefulSession::Create(CompileText(Decoder(mask), {.threads = 2}),
                                {.capacity = 300}));
    const ir::Data inputs = TokenInputs({{3}});
    ir::Data outputs;
    ASSERT_OK(session->Run(inputs, {}, outputs));
    const int before = allocations;
    bool succeeded = true;
    for (int i = 1; i < 300; ++i) {
      succeeded &= session->Run(inputs, {}, outputs).ok();
    }
    EXPECT_EQ(allocations - before, 0);
    EXPECT_TRUE(succeeded);
  }
}

TEST(AllocationTest, GeneratingATokenAllocatesNothing) {
  ASSERT_OK_AND_ASSIGN(
      const auto generator,
      Generator::Create(CompileText(Decoder(kCausalMask)), nullptr, {}));
  const int64_t ids[] = {1, 2, 3};
  const Tokens prompts[] = {ids, Tokens(ids).first(1)};
  const SamplingOptions sampling = {
      .temperature = 1, .top_k = 9, .top_p = 0.9, .repetition_penalty = 1.1};
  ASSERT_OK(generator->Start(prompts, {}, {.sampling = sampling}, {}));
  for (int step = 0; step < 2; ++step) ASSERT_OK(generator->Next());
  const int before = allocations;
  for (int step = 0; step < 20; ++step) ASSERT_TRUE(generator->Next().ok());
  EXPECT_EQ(allocations - before, 0);
}

}  // namespace
}  // namespace ge::engine
