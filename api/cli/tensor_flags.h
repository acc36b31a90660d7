#ifndef GEARSHIFT_API_CLI_TENSOR_FLAGS_H_
#define GEARSHIFT_API_CLI_TENSOR_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "adapters/tensor/tensor_bytes.h"
#include "api/cli/command.h"
#include "base/status.h"
#include "base/thread_pool.h"
#include "formats/tensor_conversion.h"
#include "graph/ge_tensor.h"

// What the `tensor` commands share. A name that does not parse is a usage
// error.
namespace ge::cli {

// Empty text gives ND, and no type.
absl::StatusOr<Format> ParseFormatFlag(const std::string& text);
absl::StatusOr<std::optional<DataType>> ParseTypeFlag(const std::string& text);

// --name and --raw-dtype.
class TensorFileFlags {
 public:
  void Declare(Options& options);

  // The tensors of the command's file number `which`: all, or the named one.
  // Never none.
  absl::StatusOr<std::vector<StoredTensor>> List(const std::string& path,
                                                 size_t which = 0) const;
  bool has_name() const { return !name_.empty(); }
  // Whether `tensor` may be a raw dump, whose shape says nothing.
  bool MayBeRaw(const GeTensor& tensor) const;

 private:
  std::string name_;
  std::vector<std::string> raw_types_;
};

// "PATH holds 3 tensors: ...", for a command that needs one.
absl::Status NeedsName(const std::string& path,
                       const std::vector<StoredTensor>& tensors);

// --shape, --groups and --c0.
class LayoutFlags {
 public:
  void Declare(Options& options);

  bool has_shape() const { return shape_ != kNoShape; }
  absl::StatusOr<ConversionRequest> Request(Format from, Format to) const;

 private:
  // The empty text is a scalar's shape.
  static constexpr const char* kNoShape = "\n";

  std::string shape_ = kNoShape;
  int64_t groups_ = 1;
  int64_t c0_ = 0;
};

// Shares the data where the request changes nothing.
absl::StatusOr<GeTensor> Convert(const GeTensor& tensor,
                                 const ConversionRequest& request,
                                 ThreadPool* pool = nullptr);

// "float32 [2,3]".
std::string FormatTensorType(const GeTensor& tensor);
// With six significant digits.
std::string FormatRounded(double value);

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_TENSOR_FLAGS_H_
