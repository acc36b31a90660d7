#ifndef GEARSHIFT_UNITTEST_API_API_TESTING_H_
#define GEARSHIFT_UNITTEST_API_API_TESTING_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string_view>
#include <utility>
#include <vector>

#include "gearshift/gearshift.h"

// What tests of the installed C++ API share.
namespace ge {

template <typename T>
T Get(Result<T> result) {
  EXPECT_EQ(result.status().message(), "");
  return *std::move(result);
}

inline Graph Parse(std::string_view text) {
  return Get(Graph::LoadFromMemory(text.data(), text.size()));
}

inline Tensor Floats(const Shape& shape, const std::vector<float>& values,
                     Format format = FORMAT_ND) {
  return {TensorDesc(shape, format),
          reinterpret_cast<const uint8_t*>(values.data()),
          values.size() * sizeof(float)};
}

inline std::vector<float> ValuesOf(const Tensor& tensor) {
  const auto* data = reinterpret_cast<const float*>(tensor.GetData());
  return {data, data + tensor.GetSize() / sizeof(float)};
}

inline Session Start(const Graph& graph, const CompileOptions& options = {}) {
  return Get(Get(graph.Compile(options)).CreateSession());
}

}  // namespace ge

#endif  // GEARSHIFT_UNITTEST_API_API_TESTING_H_
