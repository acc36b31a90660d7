#ifndef GEARSHIFT_FORMATS_TENSOR_CONVERSION_H_
#define GEARSHIFT_FORMATS_TENSOR_CONVERSION_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/thread_pool.h"
#include "formats/converter.h"
#include "graph/ge_tensor.h"

// Changing the format and type of whole tensors.
namespace ge {

// What a user says about an array that has no label: the arguments of
// `gearshift tensor convert` and of Python's convert_layout.
struct ConversionRequest {
  Format from = FORMAT_ND;
  Format to = FORMAT_ND;
  // The logical shape: in the axis order of `to` where that is plain, else of
  // `from` where that is, else N, C, (D), H, W. A packed source needs it, and
  // so does a flat one that stands for more axes.
  std::optional<std::vector<int64_t>> shape;
  // These two apply to each packed side that does not state its own.
  int64_t groups = 1;
  int64_t c0 = 0;                // 0 leaves it to the type.
  std::optional<DataType> type;  // The target's.
};

// A planned conversion, and the descriptor of its result. That has the source's
// name, its size set, and the logical view as its origin shape and format.
class TensorConversion {
 public:
  // A packed source needs its origin shape. Where its origin format is ND, the
  // axis order is that of `to` if plain, and otherwise N, C, (D), H, W. Its C0
  // is its last dimension, unless its format states one.
  static absl::StatusOr<TensorConversion> Plan(
      const GeTensorDesc& source, Format to,
      const ConverterOptions& options = {});
  // Uses only the name, shape and type of `source`.
  static absl::StatusOr<TensorConversion> Plan(
      const GeTensorDesc& source, const ConversionRequest& request);

  const GeTensorDesc& target_desc() const { return target_desc_; }
  // For writing into memory of the caller's.
  const Converter& converter() const { return converter_; }

  // The result shares nothing with `source`.
  absl::StatusOr<GeTensor> Run(const GeTensor& source,
                               ThreadPool* pool = nullptr) const;

 private:
  TensorConversion(GeTensorDesc target_desc, Converter converter)
      : target_desc_(std::move(target_desc)),
        converter_(std::move(converter)) {}

  GeTensorDesc target_desc_;
  Converter converter_;
};

// Plans and runs.
absl::StatusOr<GeTensor> ConvertTensor(const GeTensor& tensor, Format to,
                                       const ConverterOptions& options = {},
                                       ThreadPool* pool = nullptr);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_TENSOR_CONVERSION_H_
