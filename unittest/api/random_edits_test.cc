// Whatever is done to an editor, it gives an error or a sound graph.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "unittest/api/api_testing.h"

namespace ge {
namespace {

constexpr char kEditedText[] = R"(
  x: f32[n,4]
  z: f32[4,4] default f32[4,4] {0.25}
  a = MatMul(x, z)
  b = Add(a, f32[4] {1, 2, 3, 4})
  p, q = Split(b, axis=1, parts=2)
  c = Concat(q, p, axis=1)
  s = Shape(c)
  d = Reshape(b, s)
  e = Fused(d, c, body={ u: f32[n,4]; v: f32[n,4]; t = Mul(u, v); r = Relu(t) })
  f = If(bool[] {1}, e, then_body={ u: f32[n,4]; r = Neg(u) },
         else_body={ u: f32[n,4]; r = Abs(u) })
  g = Loop(2, bool[] {1}, f, states=1,
           body={ i: i64[]; u: f32[n,4]; r = Tanh(u); k = bool[] {1}; return k, r })
  y = Softmax(g, axis=1)
  h = ReduceSum(a, axes=[1])
  return y, h
)";

class RandomEditor {
 public:
  RandomEditor(const Graph& graph, uint32_t seed)
      : graph_(graph), view_(Get(graph.View())), editor_(graph), random_(seed) {
    for (const ValueView& input : view_.inputs()) values_.push_back(input);
    for (const NodeView& node : view_.nodes()) {
      values_.insert(values_.end(), node.operands().begin(),
                     node.operands().end());
      values_.insert(values_.end(), node.results().begin(),
                     node.results().end());
    }
  }

  Result<Graph> Build() { return editor_.Build(); }

  Status Edit() {
    const int kind = Below(16);
    if (kind < 4) return Keep(AddValue());
    if (kind < 7)
      return editor_.Replace(AnyValue(),
                             values_[values_.size() - 1 - Below(2)]);
    if (kind < 12 && !view_.nodes().empty())
      return EditNode(Any(view_.nodes()));
    if (kind == 12) return editor_.SetData(AnyValue(), AnyTensor());
    if (kind == 13) return editor_.Rename(AnyValue(), AnyName());
    if (kind == 14) return editor_.Output(AnyName(), AnyValue());
    return Below(2) == 0 ? editor_.RemoveOutput(AnyName())
                         : editor_.RemoveInput(AnyName());
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  template <typename List>
  typename List::value_type Any(const List& list) {
    return list[Below(list.size())];
  }
  Value AnyValue() { return Below(30) == 0 ? Value{} : Any(values_); }
  std::string AnyName() {
    return Any(std::array{"x", "z", "y", "h", "new", ""});
  }
  Tensor AnyTensor() {
    const Shape shape =
        Any(std::array{Shape({1}), Shape({4}), Shape({4, 4}), Shape({4, 2})});
    return Floats(shape, std::vector<float>(shape.GetElementCount(), 0.5));
  }

  Status Keep(const Result<Value>& value) {
    if (value.ok()) values_.push_back(*value);
    return value.status();
  }

  Result<Value> AddValue() {
    switch (Below(8)) {
      case 0:
        return editor_.Constant(AnyTensor());
      case 1:
        return editor_.Input(AnyName(), DT_FLOAT, {"m", 4});
      case 2:
        return editor_.ResultOf(AnyValue(), Below(3));
      case 3:
        return editor_.Op("Transpose", {AnyValue()}, {{"perm", {1, 0}}});
      case 4:
        return editor_.Op(Any(std::array{"Relu", "Shape", "Exp"}),
                          {AnyValue()});
      case 5: {
        const auto outputs = editor_.Call(graph_, {AnyValue()});
        if (!outputs.ok()) return outputs.status();
        return Any(*outputs);
      }
      default:
        return editor_.Op(Any(std::array{"Add", "MatMul", "Concat"}),
                          {AnyValue(), AnyValue()});
    }
  }

  Status EditNode(const NodeView& node) {
    const std::string name = Any(std::array{"axis", "parts", "states", "axes"});
    switch (Below(6)) {
      case 0:
        return editor_.Remove(node);
      case 3:
        return editor_.Replace(node, AnyValue());
      case 1:
        return editor_.SetAttribute(node, {name, Below(4) - 1});
      case 2:
        return editor_.RemoveAttribute(node, name);
      default:
        return editor_.SetOperand(node, Below(3), AnyValue());
    }
  }

  Graph graph_;
  GraphView view_;
  Editor editor_;
  std::mt19937 random_;
  std::vector<Value> values_;
};

std::string Outcome(const Result<Graph>& graph) {
  return graph.ok() ? Get(graph->ToDot({.shape_arithmetic = true}))
                    : graph.status().message();
}

// Loading infers every type afresh, and then runs the verifier.
void ExpectSound(const Graph& graph, const std::string& path) {
  ASSERT_EQ(graph.Save(path).message(), "");
  ASSERT_EQ(Graph::Load(path).status().message(), "");
}

TEST(RandomEditsTest, GiveAnErrorOrAGraphThatVerifies) {
  const std::string path = testing::TempDir() + "random_edits.getxt";
  int built = 0;
  int refused = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Graph graph = Parse(kEditedText);
    for (uint32_t round = 0; round < 3; ++round) {
      RandomEditor editor(graph, (seed * 3) + round);
      Result<Graph> result = editor.Build();
      for (int step = 0; step < 12; ++step) {
        const Status status = editor.Edit();
        const std::string before = Outcome(result);
        result = editor.Build();
        if (!status.ok()) {
          ASSERT_EQ(Outcome(result), before) << status.message();
        }
        // The editor finds each fault itself, before the verifier would.
        ASSERT_THAT(result.status().message(),
                    testing::Not(testing::ContainsRegex(
                        "stored as|defined later|cycle|uses, but")));
        ++(result.ok() ? built : refused);
      }
      if (!result.ok()) continue;
      ASSERT_NO_FATAL_FAILURE(ExpectSound(*result, path));
      graph = *result;
    }
  }
  EXPECT_GT(built, 2000);
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace ge
