#include "api/cli/tensor_flags.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "adapters/tensor/tensor_file.h"
#include "api/cli/flags.h"
#include "formats/layout.h"
#include "graph/data_type.h"
#include "graph/format_names.h"
#include "graph/host_tensor.h"

namespace ge::cli {
namespace {

template <typename T>
absl::StatusOr<T> AsUsage(absl::StatusOr<T> parsed) {
  if (parsed.ok()) return parsed;
  return UsageError(std::string(parsed.status().message()));
}

}  // namespace

absl::StatusOr<Format> ParseFormatFlag(const std::string& text) {
  return text.empty() ? FORMAT_ND : AsUsage(ParseFormat(text));
}

absl::StatusOr<std::optional<DataType>> ParseTypeFlag(const std::string& text) {
  if (text.empty()) return std::nullopt;
  return AsUsage(ParseDataType(text));
}

void TensorFileFlags::Declare(Options& options) {
  options.push_back({"--name", &name_, "NAME",
                     "The tensor to take from a .npz or safetensors file"});
  options.push_back({.names = "--raw-dtype",
                     .target = &raw_types_,
                     .value_name = "TYPE",
                     .help = "The type of a raw dump's elements",
                     .comma_separated = true});
}

absl::StatusOr<std::vector<StoredTensor>> TensorFileFlags::List(
    const std::string& path, size_t which) const {
  GE_ASSIGN_OR_RETURN(
      const std::optional<DataType> raw_type,
      ParseTypeFlag(raw_types_.empty()
                        ? ""
                        : raw_types_[std::min(which, raw_types_.size() - 1)]));
  auto listing = ListTensorFile(path, raw_type);
  if (absl::IsFailedPrecondition(listing.status())) {
    return InvalidArgument(listing.status().message(),
                           " (--raw-dtype, --shape)");
  }
  GE_ASSIGN_OR_RETURN(std::vector<StoredTensor> tensors, std::move(listing));
  if (tensors.empty()) return NotFound(Quoted(path), " holds no tensors");
  if (name_.empty() || (tensors.size() == 1 && tensors[0].name.empty()))
    return tensors;
  const auto found = std::ranges::find(tensors, name_, &StoredTensor::name);
  if (found != tensors.end()) return std::vector{*found};
  return NotFound(Quoted(path), " has no tensor named ", Quoted(name_),
                  "; it has ", FormatTensorNames(tensors));
}

bool TensorFileFlags::MayBeRaw(const GeTensor& tensor) const {
  return !raw_types_.empty() && DimsOf(tensor).size() == 1;
}

absl::Status NeedsName(const std::string& path,
                       const std::vector<StoredTensor>& tensors) {
  return InvalidArgument(
      Quoted(path), " holds ", tensors.size(),
      " tensors; pick one with --name: ", FormatTensorNames(tensors));
}

void LayoutFlags::Declare(Options& options) {
  options.push_back(
      {"--shape", &shape_, "2x3x4x5",
       "The logical shape, in the axis order of the plain layout "
       "(the target, if both are; NCHW, if neither is). Needed for "
       "a padded layout and for a raw dump"});
  options.push_back(
      {"--groups", &groups_, "G", "The groups of a FRACTAL_Z filter"});
  options.push_back({"--c0", &c0_, "N",
                     "The block size of a packed layout. By default 16, and 32 "
                     "for one-byte types"});
}

absl::StatusOr<ConversionRequest> LayoutFlags::Request(Format from,
                                                       Format to) const {
  if (groups_ < 1)
    return UsageError(StrCat("--groups must be at least 1, got ", groups_));
  GE_RETURN_IF_ERROR(
      AsUsage(MakeFormat(FORMAT_FRACTAL_Z, groups_, c0_)).status());
  ConversionRequest request = {
      .from = from, .to = to, .groups = groups_, .c0 = c0_};
  if (has_shape()) {
    GE_ASSIGN_OR_RETURN(request.shape, ParseShape(shape_));
  }
  return request;
}

absl::StatusOr<GeTensor> Convert(const GeTensor& tensor,
                                 const ConversionRequest& request,
                                 ThreadPool* pool) {
  const bool keeps_all =
      request.from == request.to && !request.type && !request.shape;
  if (TypeOf(tensor) == DT_STRING && keeps_all) return tensor;
  if (IsPackedFormat(request.from) && !request.shape &&
      CheckHasLayout(request.to).ok()) {
    return InvalidArgument("the padding of ", request.from,
                           " hides the logical shape: give it with --shape");
  }
  GE_ASSIGN_OR_RETURN(const TensorConversion conversion,
                      TensorConversion::Plan(tensor.GetTensorDesc(), request));
  const GeTensorDesc& desc = conversion.target_desc();
  if (IsPlainFormat(request.from) && request.from == request.to &&
      desc.GetDataType() == TypeOf(tensor)) {
    return GeTensor::FromBuffer(desc, tensor.GetData());
  }
  return conversion.Run(tensor, pool);
}

std::string FormatTensorType(const GeTensor& tensor) {
  return StrCat(TypeOf(tensor), " ", FormatList(DimsOf(tensor)));
}

std::string FormatRounded(double value) {
  return absl::StrFormat("%.6g", value);
}

}  // namespace ge::cli
