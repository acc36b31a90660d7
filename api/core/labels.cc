#include "api/core/labels.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/axis_letters.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "graph/host_tensor.h"
#include "ir/evaluate.h"

namespace ge::api {
namespace {

// The plain array that a tensor stands for.
struct View {
  std::vector<int64_t> dims;
  Format format = FORMAT_ND;
  // The format is NCHW, and nothing shows that somebody chose it.
  bool may_be_default = false;
};

bool NamesAxes(Format format) { return !AxisLetters(format).empty(); }

bool SaysNothing(Format format) {
  const Format primary = GetPrimaryFormat(format);
  return primary == FORMAT_ND || primary == FORMAT_NCL ||
         (primary >= FORMAT_RESERVED && primary <= FORMAT_NULL);
}

bool HasOrigin(const GeTensorDesc& desc) {
  return desc.IsOriginShapeInitialized() || desc.GetOriginFormat() != FORMAT_ND;
}

bool IsStoredPlain(const GeTensorDesc& desc) {
  return SaysNothing(desc.GetFormat()) || NamesAxes(desc.GetFormat());
}

absl::StatusOr<View> ViewOf(const GeTensorDesc& desc) {
  const Format stored = GetPrimaryFormat(desc.GetFormat());
  const Format origin = GetPrimaryFormat(desc.GetOriginFormat());
  if (NamesAxes(stored)) {
    const bool was_reordered = NamesAxes(origin) && origin != stored;
    return View{desc.dims(), stored, stored == FORMAT_NCHW && !was_reordered};
  }
  if (SaysNothing(stored)) return View{desc.dims()};
  if (!IsPackedFormat(stored)) {
    return Unimplemented(stored, " has no defined layout");
  }
  if (!desc.IsOriginShapeInitialized()) {
    return InvalidArgument("its padding hides the logical shape, so its ",
                           "descriptor needs an origin shape and format");
  }
  std::vector<int64_t> dims = desc.GetOriginShape().GetDims();
  // Formats that pack the last two axes, whatever they are, imply no order.
  const Format implied = DefaultOrigin(stored, std::ssize(dims));
  return View{std::move(dims), origin == FORMAT_ND ? implied : origin,
              origin == FORMAT_NCHW && implied == FORMAT_ND};
}

Format ChannelsFirst(Format like) {
  return AxisLetters(like).size() == 5 ? FORMAT_NCDHW : FORMAT_NCHW;
}

// Whether the axes that `view` has come in the same order in `format`.
bool IsInOrder(const View& view, Format format) {
  if (view.format == FORMAT_ND || view.format == format) return true;
  if (view.dims.size() > AxisLetters(view.format).size()) return false;
  std::string_view rest = AxisLetters(format);
  for (const char letter : AxisLetters(view.format, view.dims.size())) {
    const size_t at = rest.find(letter);
    if (at == std::string_view::npos) return false;
    rest.remove_prefix(at);
  }
  return true;
}

absl::StatusOr<View> Reordered(const View& view, Format format) {
  const std::string_view from = AxisLetters(view.format);
  const std::string_view to = AxisLetters(format);
  if (from.size() != view.dims.size()) {
    return InvalidArgument(view.format, " has ", from.size(), " axes");
  }
  if (from.size() != to.size()) return InvalidArgument("their axes differ");
  View reordered = {.format = format};
  for (const char letter : to) {
    reordered.dims.push_back(view.dims[from.find(letter)]);
  }
  return reordered;
}

// The bytes of `tensor`, which stands for `view`, with `wanted` as the origin.
absl::StatusOr<GeTensor> WithOrigin(const GeTensor& tensor, const View& view,
                                    const View& wanted) {
  if (!IsStoredPlain(tensor.GetTensorDesc())) {
    if (wanted.format == view.format) return tensor;
    GE_ASSIGN_OR_RETURN(const GeTensor unpacked, ir::Unpacked(tensor));
    return WithOrigin(unpacked, view, wanted);
  }
  GeTensorDesc desc(GeShape(view.dims), view.format, TypeOf(tensor));
  desc.SetOriginShape(GeShape(wanted.dims));
  desc.SetOriginFormat(wanted.format);
  return GeTensor::FromBuffer(std::move(desc), tensor.GetData());
}

bool Fits(const std::vector<int64_t>& dims, const ir::ValueType& declared) {
  return !declared.shape ||
         std::ranges::equal(*declared.shape, dims,
                            [](const ir::Dim& dim, int64_t extent) {
                              return !dim.is_constant() || dim == extent;
                            });
}

// Whether a tensor without an origin holds the very bytes that the input does.
bool IsStoredAsDeclared(const GeTensorDesc& desc,
                        const ir::ValueType& declared) {
  const Format label = desc.GetFormat();
  if (!declared.storage) return label == declared.format;
  const Format stored = declared.storage->format;
  const bool agrees = label == stored || label == GetPrimaryFormat(stored) ||
                      label == FORMAT_NCHW;
  return agrees && ir::ToDims(desc.dims()) == declared.storage->shape;
}

absl::StatusOr<View> ViewForInput(const View& view,
                                  const ir::ValueType& declared,
                                  Format format) {
  if (IsInOrder(view, format) ||
      (view.may_be_default && Fits(view.dims, declared))) {
    return view;
  }
  GE_ASSIGN_OR_RETURN(View wanted, Reordered(view, format));
  if (!Fits(wanted.dims, declared)) {
    return InvalidArgument("that gives ", FormatList(wanted.dims),
                           ", but the model takes ", declared);
  }
  return wanted;
}

// For an input without a format: as it is or channels first, whichever fits.
absl::StatusOr<View> ViewThatFits(const View& view,
                                  const ir::ValueType& declared,
                                  bool takes_any) {
  const Format format = ChannelsFirst(view.format);
  if (view.may_be_default || IsInOrder(view, format)) return view;
  absl::StatusOr<View> reordered = Reordered(view, format);
  if (!reordered.ok() || !Fits(reordered->dims, declared)) return view;
  if (!Fits(view.dims, declared)) return reordered;
  const bool is_one_element =
      std::ranges::all_of(view.dims, [](int64_t dim) { return dim == 1; });
  if (takes_any || is_one_element) return view;
  return InvalidArgument(
      "the model does not tell whether it takes ", view.format, " or ", format,
      ", and ", FormatList(view.dims), " fits ", declared, " either way");
}

absl::Status CannotRead(const GeTensorDesc& desc, Format format,
                        const absl::Status& reason) {
  const bool hides_order =
      !NamesAxes(desc.GetFormat()) && desc.GetOriginFormat() != FORMAT_ND;
  return WithContext(
      reason,
      StrCat("cannot convert ", desc.GetFormat(), " ", FormatList(desc.dims()),
             hides_order ? StrCat(" of ", desc.GetOriginFormat()) : "", " to ",
             format));
}

absl::Status WithRemedy(const absl::Status& error) {
  return {error.code(), StrCat(error.message(), "; to have the bytes read as ",
                               "they are, give the tensor the format ND")};
}

}  // namespace

bool IsChannelsFirst(const GeTensorDesc& desc) {
  if (!IsStoredPlain(desc)) return false;
  const View view = *ViewOf(desc);
  return view.may_be_default || IsInOrder(view, ChannelsFirst(view.format));
}

Format ChosenFormat(const GeTensorDesc& desc) {
  const View view = ViewOf(desc).value_or(View());
  const bool names_all = AxisLetters(view.format).size() == view.dims.size();
  return names_all && !view.may_be_default ? view.format : FORMAT_ND;
}

absl::StatusOr<GeTensor> ToPlain(const GeTensor& given) {
  const GeTensor tensor = Trimmed(given);
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  const GeTensorDesc& desc = tensor.GetTensorDesc();
  const absl::StatusOr<View> view = ViewOf(desc);
  if (!view.ok()) return CannotRead(desc, FORMAT_NCHW, view.status());
  const Format format = ChannelsFirst(view->format);
  if (!view->may_be_default && !IsInOrder(*view, format)) {
    const absl::Status movable = Reordered(*view, format).status();
    if (!movable.ok()) return WithRemedy(CannotRead(desc, format, movable));
  }
  if (IsStoredPlain(desc)) return Reshaped(tensor, view->dims);
  return ir::Unpacked(tensor);
}

bool IsReadAsStored(const GeTensorDesc& desc, const ir::ValueType& declared,
                    InputFormat input) {
  const Format label = desc.GetFormat();
  const Format taken = input.format == FORMAT_ND ? FORMAT_NCHW : input.format;
  return !declared.storage &&
         (SaysNothing(label) || (NamesAxes(label) && label == taken));
}

absl::StatusOr<GeTensor> LabelForInput(const GeTensor& tensor,
                                       const ir::ValueType& declared,
                                       InputFormat input) {
  const GeTensorDesc& desc = tensor.GetTensorDesc();
  const Format format = input.format;
  if (SaysNothing(desc.GetFormat())) {
    return HasOrigin(desc) ? Reshaped(tensor, desc.dims()) : tensor;
  }
  if (!HasOrigin(desc)) {
    const bool is_usual = desc.GetFormat() == FORMAT_NCHW &&
                          (format == FORMAT_ND || format == FORMAT_NCHW);
    if (is_usual || IsStoredAsDeclared(desc, declared)) return tensor;
  }
  const auto refuse = [&](Format like, const absl::Status& reason) {
    return CannotRead(desc, format != FORMAT_ND ? format : ChannelsFirst(like),
                      reason);
  };
  const absl::StatusOr<View> view = ViewOf(desc);
  if (!view.ok()) return refuse(FORMAT_ND, view.status());
  const absl::StatusOr<View> wanted =
      format == FORMAT_ND ? ViewThatFits(*view, declared, input.takes_any)
                          : ViewForInput(*view, declared, format);
  if (!wanted.ok()) {
    const absl::Status error = format == FORMAT_ND
                                   ? wanted.status()
                                   : refuse(view->format, wanted.status());
    return IsStoredPlain(desc) && Fits(view->dims, declared) ? WithRemedy(error)
                                                             : error;
  }
  // An origin would keep a tensor on a device from being read where it is.
  if (wanted->format == view->format && IsStoredPlain(desc) &&
      !declared.storage) {
    return Reshaped(tensor, view->dims);
  }
  absl::StatusOr<GeTensor> labelled = WithOrigin(tensor, *view, *wanted);
  if (!labelled.ok()) return refuse(view->format, labelled.status());
  return labelled;
}

}  // namespace ge::api
