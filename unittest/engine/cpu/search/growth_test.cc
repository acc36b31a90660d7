// Checks that time and memory grow only as the work does, by counting bytes.
#include <atomic>
#include <cstdlib>
#include <new>
#include <string>
#include <string_view>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/cpu/search/search_testing.h"
#include "unittest/status_matchers.h"

namespace {
std::atomic<int64_t> bytes_allocated = 0;
std::atomic<size_t> largest_allocation = 0;
}  // namespace

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  bytes_allocated += size;
  if (size > largest_allocation) largest_allocation = size;
  return std::malloc(size);
}
void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

namespace ge::engine {
namespace {

// `nodes` may read `count`, and `full`, which is a sequence of that length.
void ExpectLinearGrowth(std::string_view nodes) {
  const std::string text = StrCat(R"(
      count: i64[]; yes = bool[] {true}
      full = Loop(count, yes, as_sequences=true, body={
        i: i64[]; more = bool[] {true}; return more, i})
      )",
                                  nodes);
  SCOPED_TRACE(text);
  Session session(CompileText(text));
  const auto bytes_for = [&](int64_t count) {
    const ir::Data inputs = {MakeTensor<int64_t>({}, {count})};
    const int64_t before = bytes_allocated;
    EXPECT_OK(session.Run(inputs));
    return bytes_allocated - before;
  };
  EXPECT_LT(bytes_for(4000), 11 * bytes_for(400));
  const ir::Data few = {MakeTensor<int64_t>({}, {7})};
  EXPECT_THAT(session.Run(few).value(),
              IsCloseTo(EvaluateGraph(ir::ParseOrDie(text), few).value()));
}

TEST(GrowthTest, ALoopReadsASequenceWithoutCopyingIt) {
  ExpectLinearGrowth(R"(y, z = Loop(count, yes, full, body={
      i: i64[]; s: sequence<i64[]>; more = bool[] {true}
      x = SequenceAt(s, i); n = SequenceLength(s); return more, x, n})
      return y, z)");
}

TEST(GrowthTest, ALoopEditsASequenceInPlace) {
  ExpectLinearGrowth(R"(y = Loop(count, yes, full, states=1, body={
      i: i64[]; s: sequence<i64[]>; more = bool[] {true}
      x = SequenceAt(s, 0); t = SequenceErase(s, 0); n = SequenceLength(t)
      u = SequenceInsert(t, n, i); v = SequenceInsert(u, 0, x); return more, v}))");
}

TEST(GrowthTest, ABranchEditsASequenceInPlace) {
  ExpectLinearGrowth(R"(y = Loop(count, yes, full, states=1, body={
      i: i64[]; s: sequence<i64[]>; more = bool[] {true}; late = Less(i64[] {2}, i)
      t = If(late, s, i,
        then_body={s: sequence<i64[]>; i: i64[]; t = SequenceInsert(s, -1, i); return t},
        else_body={s: sequence<i64[]>; i: i64[]; return s})
      return more, t}))");
}

TEST(GrowthTest, ALoopFillsAnEmptySequenceInPlace) {
  ExpectLinearGrowth(R"(none = SequenceEmpty(dtype=i64)
      y = Loop(count, yes, none, states=1, body={
        i: i64[]; s: sequence<i64[*]>; more = bool[] {true}
        t = SequenceInsert(s, i, i); return more, t}))");
}

TEST(GrowthTest, ASequenceThatIsStillNeededStaysAsItWas) {
  ExpectMatchesOn({ir::TensorOf("f32[1] {1}"), ir::TensorOf("f32[1] {2}")},
                  "s = SequenceOf(a, b); t = SequenceErase(s, 0); u = "
                  "SequenceInsert(s, 1, a); return s, t, u",
                  "SequenceErase/list");
}

TEST(GrowthTest, ALoopDoesNotCopyTheTensorsThatItCarriesOrCaptures) {
  ExpectLinearGrowth(R"(all = SequenceConcat(full, stack=true)
      y, z = Loop(count, yes, all, all, states=1, body={
        i: i64[]; carried: i64[?]; captured: i64[?]; more = bool[] {true}
        p = Gather(carried, i); q = Gather(captured, i); x = Add(p, q)
        return more, carried, x})
      return y, z)");
}

TEST(GrowthTest, TopKNeedsMuchLessMemoryThanItsRow) {
  Session session(CompileText("x: f32[n]; v, i = TopK(x, 100); return v, i"));
  const ir::Types row = {ir::ValueType::Tensor(DT_FLOAT, ir::Dims{10'000'000})};
  EXPECT_LT(session.ArenaBytes(row).value(), 1 << 20);
}

TEST(GrowthTest, ATableIsWidenedOnlyWhereItIsLookedUp) {
  for (const std::string_view widen :
       {"Dequantize(q, f32[] {0.5}, i8[] {3})",
        "Dequantize(q, f32[4100] {...}, i8[4100] {...}, axis=0)",
        "Dequantize(q, f32[64] {...}, axis=1)",
        "Dequantize(q, f32[4100,4] {...}, axis=1, block=16)",
        "Cast(q, to=f32)"}) {
    const std::string text =
        StrCat("i: i64[2,n]; q = i8[4100,64] {...}; t = ", widen,
               "; y = Gather(t, i)");
    const ir::Graph graph = WithRandomWeights(text);
    largest_allocation = 0;
    EXPECT_OK(Model::Compile(graph, {}));
    EXPECT_LT(largest_allocation, 2 * 4100 * 64) << text;
    ExpectMatchesReference(text, "");
  }
}

TEST(GrowthTest, FoldingHoldsNoWideCopyOfAWholeTensor) {
  for (const std::string_view node :
       {"Dequantize(i8[999,400] {...}, f32[999] {...}, axis=0)",
        "Mul(f32[3,333,400] {...}, f32[333,1] {...})"}) {
    const ir::Graph graph = WithRandomWeights(StrCat("y = ", node));
    largest_allocation = 0;
    ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, {}));
    EXPECT_LT(largest_allocation, 5 * 999 * 400) << node;
    EXPECT_THAT(KernelsOf(*model), testing::IsEmpty());
    EXPECT_THAT(Session(model).Run({}).value(),
                IsCloseTo(EvaluateGraph(graph, {}).value(), 0));
  }
}

}  // namespace
}  // namespace ge::engine
