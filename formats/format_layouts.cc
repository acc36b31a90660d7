// The layouts that formats name. Declared in layout.h and axis_letters.h.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/checked_math.h"
#include "formats/axis_letters.h"
#include "formats/layout.h"
#include "graph/data_type.h"
#include "graph/format_names.h"

namespace ge {
namespace {

struct PlainFormat {
  Format format;
  // The axes that a shape of each rank has, the full rank first.
  std::array<std::string_view, 5> letters;
};

constexpr auto kPlainFormats = std::to_array<PlainFormat>({
    {FORMAT_NCHW, {"NCHW", "CHW", "CH", "C"}},
    {FORMAT_NHWC, {"NHWC", "HWC", "HW", "C"}},
    {FORMAT_HWCN, {"HWCN", "WCN", "CN", "C"}},
    {FORMAT_CHWN, {"CHWN", "HWN", "WN", "C"}},
    {FORMAT_NCDHW, {"NCDHW", "CDHW", "DHW", "HW", "C"}},
    {FORMAT_NDHWC, {"NDHWC", "DHWC", "HWC", "WC", "C"}},
    {FORMAT_DHWCN, {"DHWCN", "HWCN", "WCN", "CN", "C"}},
    {FORMAT_DHWNC, {"DHWNC", "HWNC", "WNC", "NC", "C"}},
});

// A pattern lists the storage axes, and `*` shows two of them as one. Each is
// the index on a logical axis, perhaps modulo (%) and divided by (/) a number:
//   c  C0       f  16, the rows of a fractal       g  the filters of one
//   4  4        q  C0 / 4                             block-diagonal matrix
// M and K are the last two axes, whatever their letters.
struct PackedFormat {
  Format format;
  std::string_view pattern;
  std::string_view grouped_pattern;
};

constexpr auto kPackedFormats = std::to_array<PackedFormat>({
    {FORMAT_NC1HWC0, "N C/c H W C%c"},
    {FORMAT_NC1HWC0_C04, "N C/4 H W C%4"},
    {FORMAT_NDC1HWC0, "N D C/c H W C%c"},
    {FORMAT_FRACTAL_Z, "C/c*H*W N/f N%f C%c", "N/g*C/c*H*W N%g/f N%f C%c"},
    {FORMAT_FRACTAL_Z_3D, "D*C/c*H*W N/f N%f C%c",
     "N/g*D*C/c*H*W N%g/f N%f C%c"},
    {FORMAT_FRACTAL_Z_3D_TRANSPOSE, "D*N/c*H*W C/f C%f N%c"},
    // H is flattened into W.
    {FORMAT_FRACTAL_Z_C04, "W/q*C/4 N/f N%f W%q*C%4"},
    {FORMAT_FRACTAL_NZ, "K/c M/f M%f K%c"},
    {FORMAT_FRACTAL_ZZ, "M/c K/c M%c K%c"},
    {FORMAT_C1HWNCoC0, "C/c H W N C%c C%c"},
});

constexpr int64_t kFractalRows = 16;

template <typename Entry, size_t kCount>
const Entry* Find(const std::array<Entry, kCount>& table, Format format) {
  const auto* found =
      std::ranges::find(table, GetPrimaryFormat(format), &Entry::format);
  return found != table.end() ? found : nullptr;
}

bool Has(std::string_view pattern, char letter) {
  return pattern.find(letter) != std::string_view::npos;
}

// A logical shape whose last axes have letters. Asking for a letter that is
// not there adds an axis of length 1.
class NamedShape {
 public:
  NamedShape(std::span<const int64_t> dims, std::string_view letters)
      : dims_(dims.begin(), dims.end()) {
    axes_.fill(-1);
    auto axis = static_cast<int>(dims.size() - letters.size());
    for (const char letter : letters) axes_[letter - 'A'] = axis++;
  }

  int AxisOf(char letter) {
    int& axis = axes_[letter - 'A'];
    if (axis < 0) {
      axis = static_cast<int>(dims_.size());
      dims_.push_back(1);
    }
    return axis;
  }
  int64_t DimOf(char letter) { return dims_[AxisOf(letter)]; }
  std::span<const int64_t> dims() const { return dims_; }

 private:
  Layout::Index dims_;
  std::array<int, 26> axes_;
};

absl::StatusOr<NamedShape> NameAxes(std::span<const int64_t> dims,
                                    Format origin, Format format,
                                    std::string_view pattern) {
  if (Has(pattern, 'K')) {
    return NamedShape(dims, dims.size() >= 2 ? "MK" : dims.empty() ? "" : "K");
  }
  const PlainFormat* plain = Find(kPlainFormats, origin);
  if (plain == nullptr) {
    if (GetPrimaryFormat(format) == FORMAT_FRACTAL_Z && dims.size() == 2) {
      return NamedShape(dims, "CN");
    }
    return InvalidArgument(
        format, " needs named axes, and ND has none: give ", "the order of ",
        FormatList(dims), ", such as ",
        Has(pattern, 'D') ? "NCDHW or NDHWC" : "NCHW or NHWC");
  }
  const size_t rank = plain->letters[0].size();
  if (Has(plain->letters[0], 'D') != Has(pattern, 'D')) {
    return InvalidArgument("cannot convert between ", origin, " and ", format,
                           ": only one of them has a depth axis");
  }
  if (dims.size() > rank) {
    return InvalidArgument(origin, " has ", rank, " axes, got shape ",
                           FormatList(dims));
  }
  return NamedShape(dims,
                    dims.empty() ? "" : plain->letters[rank - dims.size()]);
}

struct BlockSizes {
  int64_t c0 = 0;
  int64_t grouped_filters = 0;

  int64_t Of(char symbol) const {
    switch (symbol) {
      case 'c':
        return c0;
      case 'q':
        return c0 / 4;
      case 'f':
        return kFractalRows;
      case 'g':
        return grouped_filters;
      default:
        return symbol - '0';
    }
  }
};

absl::StatusOr<Layout> FromPattern(std::string_view pattern, NamedShape& shape,
                                   BlockSizes sizes = {},
                                   std::optional<Shear> shear = {}) {
  absl::InlinedVector<StorageAxis, 8> axes;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%') {
      axes.back().extent = sizes.Of(pattern[++i]);
    } else if (pattern[i] == '/') {
      StorageAxis& axis = axes.back();
      axis.step = sizes.Of(pattern[++i]);
      if (axis.extent > 0) axis.extent = CeilDiv(axis.extent, axis.step);
    } else if (pattern[i] != ' ' && pattern[i] != '*') {
      axes.push_back({.axis = shape.AxisOf(pattern[i]),
                      .joined = i > 0 && pattern[i - 1] == '*'});
    }
  }
  return Layout::Create(shape.dims(), axes, shear);
}

// As many groups share a block-diagonal matrix as it takes to fill its blocks.
absl::StatusOr<Layout> GroupedFilter(const PackedFormat& packed,
                                     NamedShape& shape, int64_t groups,
                                     int64_t c0) {
  if (packed.grouped_pattern.empty()) {
    return Unimplemented(packed.format, " has no layout with groups, got ",
                         groups);
  }
  const int64_t channels = shape.DimOf('C');
  if (shape.DimOf('N') % groups != 0) {
    return InvalidArgument(groups, " groups do not divide the ",
                           shape.DimOf('N'), " output channels");
  }
  const int64_t filters = shape.DimOf('N') / groups;
  if (filters == 0) return FromPattern(packed.pattern, shape, {c0});
  const int64_t merged = std::min(
      groups, std::lcm(c0 / std::gcd(channels, c0),
                       kFractalRows / std::gcd(filters, kFractalRows)));
  return FromPattern(packed.grouped_pattern, shape, {c0, merged * filters},
                     Shear{.axis = shape.AxisOf('C'),
                           .shift = channels,
                           .by_axis = shape.AxisOf('N'),
                           .step = filters,
                           .count = merged});
}

absl::StatusOr<Layout> FourChannelFilter(const PackedFormat& packed,
                                         NamedShape& shape, int64_t c0) {
  if (shape.DimOf('C') > 4 || c0 < 4) {
    return InvalidArgument(packed.format,
                           " needs at most 4 channels and a C0 of at least 4, "
                           "got ",
                           shape.DimOf('C'), " and ", c0);
  }
  return FromPattern(packed.pattern, shape, {c0},
                     Shear{.axis = shape.AxisOf('W'),
                           .shift = shape.DimOf('W'),
                           .by_axis = shape.AxisOf('H'),
                           .step = 1,
                           .count = shape.DimOf('H')});
}

}  // namespace

absl::StatusOr<Layout> Layout::OfFormat(std::span<const int64_t> dims,
                                        Format origin, Format format,
                                        DataType type) {
  GE_RETURN_IF_ERROR(CheckHasLayout(format));
  if (!IsPlainFormat(origin)) {
    return InvalidArgument(
        "expected a plain origin format, such as ND or "
        "NCHW, got ",
        origin);
  }
  const PackedFormat* packed = Find(kPackedFormats, format);
  if (packed == nullptr) {
    const PlainFormat* plain = Find(kPlainFormats, format);
    const PlainFormat* plain_origin = Find(kPlainFormats, origin);
    if (plain == nullptr || plain_origin == nullptr || plain == plain_origin) {
      return RowMajor(dims);
    }
    GE_ASSIGN_OR_RETURN(NamedShape shape,
                        NameAxes(dims, origin, format, plain->letters[0]));
    return FromPattern(plain->letters[0], shape);
  }

  GE_RETURN_IF_ERROR(CountElements(dims).status());
  GE_ASSIGN_OR_RETURN(NamedShape shape,
                      NameAxes(dims, origin, format, packed->pattern));
  const int64_t c0 =
      GetC0Value(format) > 0 ? GetC0Value(format) : DefaultC0(type);
  if (GetSubFormat(format) > 1) {
    return GroupedFilter(*packed, shape, GetSubFormat(format), c0);
  }
  if (packed->format == FORMAT_FRACTAL_Z_C04) {
    return FourChannelFilter(*packed, shape, c0);
  }
  return FromPattern(packed->pattern, shape, {c0});
}

bool IsPlainFormat(Format format) {
  return GetPrimaryFormat(format) == FORMAT_ND ||
         Find(kPlainFormats, format) != nullptr;
}

std::string_view AxisLetters(Format format) {
  const PlainFormat* plain = Find(kPlainFormats, format);
  return plain != nullptr ? plain->letters[0] : "";
}

std::string_view AxisLetters(Format format, size_t rank) {
  const size_t all = AxisLetters(format).size();
  if (rank == 0 || rank > all) return "";
  return Find(kPlainFormats, format)->letters[all - rank];
}

Format FormatOfLetters(std::string_view letters) {
  for (const PlainFormat& plain : kPlainFormats) {
    if (plain.letters[0] == letters) return plain.format;
  }
  return FORMAT_ND;
}

bool IsPackedFormat(Format format) {
  return Find(kPackedFormats, format) != nullptr;
}

bool TakesGroups(Format format) {
  const PackedFormat* packed = Find(kPackedFormats, format);
  return packed != nullptr && !packed->grouped_pattern.empty();
}

absl::Status CheckHasLayout(Format format) {
  if (IsPlainFormat(format) || IsPackedFormat(format)) return absl::OkStatus();
  const auto name = [](const auto& entry) { return entry.format; };
  return Unimplemented("format ", format,
                       " has no defined layout; those that do are ND, ",
                       StrJoin(kPlainFormats, ", ", name), ", ",
                       StrJoin(kPackedFormats, ", ", name));
}

Format DefaultOrigin(Format packed, int64_t rank) {
  const PackedFormat* entry = Find(kPackedFormats, packed);
  if (entry == nullptr || Has(entry->pattern, 'K') ||
      (entry->format == FORMAT_FRACTAL_Z && rank == 2)) {
    return FORMAT_ND;
  }
  return Has(entry->pattern, 'D') ? FORMAT_NCDHW : FORMAT_NCHW;
}

int64_t DefaultC0(DataType type) {
  if (BitWidth(type) == 4) return 64;
  return ElementSize(type) == 1 ? 32 : 16;
}

absl::StatusOr<std::vector<int64_t>> StorageShape(std::span<const int64_t> dims,
                                                  Format origin, Format format,
                                                  DataType type) {
  GE_ASSIGN_OR_RETURN(const Layout layout,
                      Layout::OfFormat(dims, origin, format, type));
  return layout.StorageDims();
}

absl::StatusOr<int64_t> StorageBytes(std::span<const int64_t> dims,
                                     Format origin, Format format,
                                     DataType type) {
  GE_ASSIGN_OR_RETURN(const Layout layout,
                      Layout::OfFormat(dims, origin, format, type));
  return CountBytes(type, std::array{layout.size()});
}

}  // namespace ge
