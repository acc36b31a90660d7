#include "formats/tensor_conversion.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "formats/layout.h"
#include "graph/data_type.h"
#include "graph/format_names.h"
#include "graph/host_tensor.h"

namespace ge {
namespace {

struct LogicalView {
  std::vector<int64_t> dims;
  Format format;
};

bool HasNamedAxes(Format format) {
  return IsPlainFormat(format) && GetPrimaryFormat(format) != FORMAT_ND;
}

absl::StatusOr<LogicalView> LogicalViewOf(const GeTensorDesc& desc, Format to) {
  const Format from = desc.GetFormat();
  if (IsPlainFormat(from)) {
    // ND takes the names of a plain target.
    const bool relabels = !HasNamedAxes(from) && HasNamedAxes(to);
    return LogicalView{desc.dims(), GetPrimaryFormat(relabels ? to : from)};
  }
  if (!desc.IsOriginShapeInitialized()) {
    return InvalidArgument("the padding of ", from,
                           " hides the logical shape, so it must be given");
  }
  LogicalView view = {desc.GetOriginShape().GetDims(), desc.GetOriginFormat()};
  const int64_t rank = std::ssize(view.dims);
  if (view.format == FORMAT_ND && HasNamedAxes(to)) {
    view.format = GetPrimaryFormat(to);
  }
  if (view.format == FORMAT_ND) view.format = DefaultOrigin(from, rank);
  if (view.format == FORMAT_ND) view.format = DefaultOrigin(to, rank);
  return view;
}

// Fills in what `format` leaves unspecified.
absl::StatusOr<Format> WithDefaults(Format format, int64_t groups, int64_t c0) {
  if (!IsPackedFormat(format)) return format;
  if (GetSubFormat(format) > 0 || !TakesGroups(format) || groups == 1) {
    groups = GetSubFormat(format);
  }
  return MakeFormat(GetPrimaryFormat(format), groups,
                    GetC0Value(format) > 0 ? GetC0Value(format) : c0);
}

// The C0 that a packed array's shape shows, or 0.
int64_t StoredC0(std::span<const int64_t> dims) {
  const bool shown = dims.size() >= 4 && dims.back() <= 16384 &&
                     std::has_single_bit(static_cast<uint64_t>(dims.back()));
  return shown ? dims.back() : 0;
}

// An array of another rank, such as a flat dump, need only be of the same size.
absl::Status CheckFits(const GeTensorDesc& desc, const LogicalView& view,
                       const Layout& layout) {
  const DataType type = desc.GetDataType();
  GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(type, desc.dims()));
  const int64_t needed = layout.size() * ElementSize(type);
  const std::vector<int64_t> dims = layout.StorageDims();
  if (dims.size() == desc.dims().size() ? dims == desc.dims()
                                        : bytes == needed) {
    return absl::OkStatus();
  }
  std::string wanted =
      StrCat(type, " ", view.format, " ", FormatList(view.dims));
  if (view.format != desc.GetFormat()) {
    wanted +=
        StrCat(", stored in ", desc.GetFormat(), " as ", FormatList(dims), ",");
  }
  return InvalidArgument(wanted, " needs ", needed, " bytes; got ",
                         FormatList(desc.dims()), ", which is ", bytes,
                         " bytes");
}

absl::StatusOr<Layout> SourceLayout(const GeTensorDesc& desc,
                                    const LogicalView& view) {
  if (IsPlainFormat(desc.GetFormat())) return Layout::RowMajor(desc.dims());
  const DataType type = desc.GetDataType();
  GE_ASSIGN_OR_RETURN(const Format format,
                      WithDefaults(desc.GetFormat(), 1, StoredC0(desc.dims())));
  GE_ASSIGN_OR_RETURN(Layout layout,
                      Layout::OfFormat(view.dims, view.format, format, type));
  absl::Status fits = CheckFits(desc, view, layout);
  if (fits.ok()) return layout;
  // Some files store a vector as a column, where we would make it a row.
  if (GetPrimaryFormat(format) == FORMAT_FRACTAL_NZ && view.dims.size() == 1) {
    auto column = Layout::OfFormat(std::vector<int64_t>{view.dims[0], 1},
                                   FORMAT_ND, format, type);
    if (column.ok() && column->StorageDims() == desc.dims()) return column;
  }
  return fits;
}

absl::Status CheckOptionsApply(const ConversionRequest& request) {
  if (request.groups < 1) {
    return InvalidArgument("the group count must be at least 1, got ",
                           request.groups);
  }
  if (request.groups > 1 && !TakesGroups(request.from) &&
      !TakesGroups(request.to)) {
    return InvalidArgument(
        "groups apply to FRACTAL_Z and FRACTAL_Z_3D, not to ", request.from,
        " or ", request.to);
  }
  if (request.c0 != 0 && !IsPackedFormat(request.from) &&
      !IsPackedFormat(request.to)) {
    return InvalidArgument("C0 applies to packed formats, not to ",
                           request.from, " or ", request.to);
  }
  return absl::OkStatus();
}

// The shape of a plain source, which must agree with the request's.
absl::StatusOr<std::vector<int64_t>> PlainDims(
    const GeTensorDesc& source, const ConversionRequest& request) {
  if (!request.shape || *request.shape == source.dims()) return source.dims();
  const LogicalView view = {
      *request.shape, IsPlainFormat(request.to) ? request.to : request.from};
  GE_ASSIGN_OR_RETURN(const Layout layout,
                      Layout::OfFormat(view.dims, view.format, request.from,
                                       source.GetDataType()));
  GE_RETURN_IF_ERROR(CheckFits(source, view, layout));
  return layout.StorageDims();
}

}  // namespace

absl::StatusOr<TensorConversion> TensorConversion::Plan(
    const GeTensorDesc& source, Format to, const ConverterOptions& options) {
  GE_RETURN_IF_ERROR(CheckHasLayout(source.GetFormat()));
  GE_RETURN_IF_ERROR(CheckHasLayout(to));
  GE_ASSIGN_OR_RETURN(LogicalView view, LogicalViewOf(source, to));
  const DataType type = options.cast_to.value_or(source.GetDataType());
  GE_ASSIGN_OR_RETURN(const Layout source_layout, SourceLayout(source, view));
  GE_ASSIGN_OR_RETURN(const Layout target_layout,
                      Layout::OfFormat(view.dims, view.format, to, type));
  GE_ASSIGN_OR_RETURN(Converter converter,
                      Converter::Plan(source_layout, target_layout,
                                      source.GetDataType(), options));

  GeTensorDesc target(GeShape(target_layout.StorageDims()), to, type);
  target.SetName(source.GetName());
  target.SetOriginShape(GeShape(std::move(view.dims)));
  target.SetOriginFormat(view.format);
  target.SetSize(converter.target_bytes());
  return TensorConversion(std::move(target), std::move(converter));
}

absl::StatusOr<TensorConversion> TensorConversion::Plan(
    const GeTensorDesc& source, const ConversionRequest& request) {
  GE_RETURN_IF_ERROR(CheckHasLayout(request.from));
  GE_RETURN_IF_ERROR(CheckHasLayout(request.to));
  GE_RETURN_IF_ERROR(CheckOptionsApply(request));
  // Between two packed formats, a C0 that the source's shape shows is its own.
  const bool shows_c0 =
      IsPackedFormat(request.to) && StoredC0(source.dims()) != 0;
  GE_ASSIGN_OR_RETURN(
      const Format from,
      WithDefaults(request.from, request.groups, shows_c0 ? 0 : request.c0));
  GE_ASSIGN_OR_RETURN(const Format to,
                      WithDefaults(request.to, request.groups, request.c0));

  GeTensorDesc desc(source.GetShape(), from, source.GetDataType());
  desc.SetName(source.GetName());
  if (IsPlainFormat(from)) {
    GE_ASSIGN_OR_RETURN(std::vector<int64_t> dims, PlainDims(desc, request));
    desc.SetShape(GeShape(std::move(dims)));
  } else if (request.shape) {
    desc.SetOriginShape(GeShape(*request.shape));
  }
  return Plan(desc, to, {.cast_to = request.type});
}

absl::StatusOr<GeTensor> TensorConversion::Run(const GeTensor& source,
                                               ThreadPool* pool) const {
  GE_RETURN_IF_ERROR(CheckReadable(source));
  const Buffer& data = source.GetData();
  if (std::cmp_not_equal(data.size(), converter_.source_bytes())) {
    return InvalidArgument("the conversion reads ", converter_.source_bytes(),
                           " bytes, got ", data.size());
  }
  GE_ASSIGN_OR_RETURN(
      GeTensor target,
      AllocateTensor(target_desc_.GetDataType(), target_desc_.dims()));
  target.MutableTensorDesc() = target_desc_;
  converter_.Run(data.data(), target.MutableData().data(), pool);
  return target;
}

absl::StatusOr<GeTensor> ConvertTensor(const GeTensor& tensor, Format to,
                                       const ConverterOptions& options,
                                       ThreadPool* pool) {
  GE_ASSIGN_OR_RETURN(
      const TensorConversion conversion,
      TensorConversion::Plan(tensor.GetTensorDesc(), to, options));
  return conversion.Run(tensor, pool);
}

}  // namespace ge
