#include "unittest/ir/graph_testing.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <ostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "formats/cast.h"
#include "ir/text.h"
#include "ir/text/elements.h"

namespace ge::ir {
namespace {

constexpr int64_t kDefaultExtent = 3;

template <typename T>
T ValueOrDie(absl::StatusOr<T> result, std::string_view context) {
  if (!result.ok()) {
    ADD_FAILURE() << result.status() << "\nin: " << context;
    std::exit(EXIT_FAILURE);
  }
  return *std::move(result);
}

// The index of the first element that is too far from the expected one, or -1.
int64_t FindDifference(const GeTensor& actual, const GeTensor& expected,
                       double tolerance) {
  if (!IsFloat(TypeOf(expected))) {
    const auto bytes = ElementsOf<uint8_t>(expected);
    const auto at =
        std::ranges::mismatch(bytes, ElementsOf<uint8_t>(actual)).in1;
    if (at == bytes.end()) return -1;
    return (at - bytes.begin()) / ElementSize(TypeOf(expected));
  }
  const GeTensor wide_actual = *CastTensor(actual, DT_DOUBLE);
  const GeTensor wide_expected = *CastTensor(expected, DT_DOUBLE);
  const auto got = ElementsOf<double>(wide_actual);
  const auto want = ElementsOf<double>(wide_expected);
  double largest = 0;
  for (const double x : want) {
    if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
  }
  for (size_t i = 0; i < want.size(); ++i) {
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i])))
      continue;
    if (!(std::abs(got[i] - want[i]) <= tolerance * largest)) {
      return static_cast<int64_t>(i);
    }
  }
  return -1;
}

// Empty if there is none.
std::string DescribeDifference(const Datum& actual, const Datum& expected,
                               double tolerance) {
  const std::string actual_type = ToString(ExactType(actual));
  const std::string expected_type = ToString(ExactType(expected));
  if (actual_type != expected_type) {
    return StrCat("has type ", actual_type, ", not ", expected_type);
  }
  if (!expected.has_value()) return "";
  if (expected.is_sequence()) {
    const auto& got = actual.sequence().tensors;
    const auto& want = expected.sequence().tensors;
    if (got.size() != want.size())
      return StrCat("has ", got.size(), " tensors");
    for (size_t i = 0; i < want.size(); ++i) {
      std::string difference = DescribeDifference(got[i], want[i], tolerance);
      if (!difference.empty()) return StrCat("tensor ", i, " ", difference);
    }
    return "";
  }
  if (actual.dims() != expected.dims()) return "is stored in another shape";
  const int64_t at =
      FindDifference(actual.tensor(), expected.tensor(), tolerance);
  if (at < 0) return "";
  const auto element = [&](const Datum& datum) {
    return text::FormatElement(datum.dtype(),
                               datum.bytes() + at * ElementSize(datum.dtype()));
  };
  return StrCat("of type ", actual_type, " has ", element(actual), ", not ",
                element(expected), ", at index ", at);
}

class CloseMatcher : public testing::MatcherInterface<const Data&> {
 public:
  CloseMatcher(Data expected, double tolerance)
      : expected_(std::move(expected)), tolerance_(tolerance) {}

  bool MatchAndExplain(const Data& actual,
                       testing::MatchResultListener* listener) const override {
    if (actual.size() != expected_.size()) {
      *listener << "which has " << actual.size() << " values";
      return false;
    }
    for (size_t i = 0; i < actual.size(); ++i) {
      const std::string difference =
          DescribeDifference(actual[i], expected_[i], tolerance_);
      if (difference.empty()) continue;
      *listener << "whose value " << i << " " << difference;
      return false;
    }
    return true;
  }

  void DescribeTo(std::ostream* out) const override {
    *out << "is within " << tolerance_ << " of the " << expected_.size()
         << " expected values";
  }

 private:
  Data expected_;
  double tolerance_;
};

}  // namespace

Graph ParseOrDie(std::string_view text) {
  return ValueOrDie(ParseText(text), text);
}

GeTensor TensorOf(std::string_view literal) {
  const Graph graph = ParseOrDie(StrCat("return tensor = ", literal));
  return ValueOrDie(graph.outputs()[0].value->constant()->tensor(), literal);
}

GeTensor RandomTensor(DataType dtype, std::vector<int64_t> dims,
                      uint64_t seed) {
  GeTensor wide =
      ValueOrDie(AllocateTensor(DT_DOUBLE, std::move(dims)), "RandomTensor");
  std::mt19937_64 random(seed);
  for (double& element : MutableElementsOf<double>(wide)) {
    const double unit = std::ldexp(static_cast<double>(random() >> 11), -53);
    element = IsInteger(dtype)   ? std::floor(3 * unit)
              : dtype == DT_BOOL ? std::floor(2 * unit)
                                 : 2 * unit - 1;
  }
  return ValueOrDie(CastTensor(wide, dtype), "RandomTensor");
}

Data RandomInputs(const Graph& graph, const SymbolValues& symbols,
                  uint64_t seed) {
  const auto value_of = [&](std::string_view name) {
    const auto found = symbols.find(name);
    return Dim(found == symbols.end() ? kDefaultExtent : found->second);
  };
  std::mt19937_64 seeds(seed);
  Data inputs;
  for (const Input& input : graph.inputs()) {
    const ValueType& type = input.value->type;
    std::vector<int64_t> dims;
    for (const Dim& dim : type.shape.value_or(Dims(1))) {
      const Dim extent = dim.Substitute(value_of);
      dims.push_back(extent.is_constant() ? extent.value() : kDefaultExtent);
    }
    inputs.emplace_back(RandomTensor(type.dtype, std::move(dims), seeds()));
  }
  return inputs;
}

testing::Matcher<const Data&> IsCloseTo(Data expected, double tolerance) {
  return testing::MakeMatcher(new CloseMatcher(std::move(expected), tolerance));
}

}  // namespace ge::ir
