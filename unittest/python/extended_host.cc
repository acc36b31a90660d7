// A program that has registered an op, for test_unknown_operators.py.
//
//   extended_host MODEL OP EXTENT...
//
// runs MODEL on x = -2, -1, 0, ... of those extents, and prints one line for
// each output: its name, its rank, its extents and its float32 elements.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "gearshift/extension.h"

namespace {

template <typename T>
T OrExit(ge::Result<T> result) {
  if (result.ok()) return *std::move(result);
  std::fprintf(stderr, "%s\n", result.status().message().c_str());
  std::exit(1);
}

float First(const ge::Tensor& tensor) {
  return *reinterpret_cast<const float*>(tensor.GetData());
}

// x * factor, plus all else that the node has: the sum of `terms`, the number
// of `words`, and the first elements of `table` and of operand 2.
ge::Status Compute(const ge::ext::NodeView& node, const ge::ext::Frame& frame) {
  const std::vector<double> terms = node.GetFloats("terms");
  double offset = std::accumulate(terms.begin(), terms.end(), 0.0) +
                  static_cast<double>(node.GetStrings("words").size());
  if (const auto table = node.GetTensor("table"); table.ok()) {
    offset += First(*table);
  }
  if (const auto* extra = frame.input<float>(2)) offset += *extra;
  const auto* x = frame.input<float>(0);
  std::transform(x, x + node.results()[0].desc().GetSize() / sizeof(float),
                 frame.output<float>(), [&](float element) {
                   return element * node.GetFloat("factor", 1) + offset;
                 });
  return {};
}

void Print(const std::string& name, const ge::Tensor& tensor) {
  const std::vector<int64_t> dims = tensor.GetTensorDesc().GetShape().GetDims();
  std::printf("%s %zu", name.c_str(), dims.size());
  for (const int64_t dim : dims) std::printf(" %d", static_cast<int>(dim));
  const auto* elements = reinterpret_cast<const float*>(tensor.GetData());
  for (size_t i = 0; i < tensor.GetSize() / sizeof(float); ++i) {
    std::printf(" %.9g", elements[i]);
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) {
  ge::ext::Op op;
  op.name = argv[2];
  op.max_operands = 3;
  op.infer = [](const ge::ext::NodeView& node) {
    return ge::Result<std::vector<ge::TensorDesc>>(
        std::vector{node.operands()[0].desc()});
  };
  op.compute = Compute;
  if (!ge::ext::RegisterOp(op).ok()) return 2;

  std::vector<int64_t> dims;
  size_t count = 1;
  for (int i = 3; i < argc; ++i) count *= dims.emplace_back(std::atoi(argv[i]));
  std::vector<float> ramp(count);
  std::iota(ramp.begin(), ramp.end(), -2.0f);
  const ge::Tensor x(ge::TensorDesc(ge::Shape(dims), ge::FORMAT_ND),
                     reinterpret_cast<const uint8_t*>(ramp.data()),
                     count * sizeof(float));

  const ge::Model model = OrExit(OrExit(ge::Graph::Load(argv[1])).Compile({}));
  ge::Session session = OrExit(model.CreateSession());
  for (const auto& [name, tensor] : OrExit(session.Run({{"x", x}}))) {
    Print(name, tensor);
  }
}
