#ifndef GEARSHIFT_GRAPH_STRING_TENSOR_H_
#define GEARSHIFT_GRAPH_STRING_TENSOR_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "graph/ge_tensor.h"

// Tensors of strings. Their bytes are one StringHead for each element, and then
// the texts in order, each followed by a NUL. They hold no pointers, so they
// can be copied and stored like any others.
namespace ge {

struct StringHead {
  int64_t offset;  // From the tensor's first byte.
  int64_t length;  // Without the NUL.
};

// The most bytes of one such tensor.
inline constexpr int64_t kMaxStringTensorBytes = int64_t{1} << 31;

// Calls `text_at` twice for each position, and copies what it gives.
absl::StatusOr<GeTensor> MakeStringTensor(
    std::vector<int64_t> dims,
    absl::FunctionRef<std::string_view(int64_t position)> text_at);
// Fails unless `dims` has as many elements as there are `texts`.
absl::StatusOr<GeTensor> MakeStringTensor(std::vector<int64_t> dims,
                                          std::span<const std::string> texts);

// Fails unless the bytes of this host tensor have the form above.
absl::Status CheckStrings(const GeTensor& tensor);

// The elements of a readable tensor. They live as long as its data.
std::vector<std::string_view> StringsOf(const GeTensor& tensor);
std::string_view StringAt(const GeTensor& tensor, int64_t position);

}  // namespace ge

#endif  // GEARSHIFT_GRAPH_STRING_TENSOR_H_
