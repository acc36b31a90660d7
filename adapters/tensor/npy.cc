#include "adapters/tensor/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/checked_math.h"
#include "base/limits.h"
#include "base/unicode.h"
#include "formats/strided_copy.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "graph/string_tensor.h"

namespace ge {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionSize = 2;

struct NpyType {
  std::string_view code;
  DataType type;
};
// clang-format off
constexpr auto kTypeCodes = std::to_array<NpyType>({
    {"b1", DT_BOOL},
    {"i1", DT_INT8}, {"i2", DT_INT16}, {"i4", DT_INT32}, {"i8", DT_INT64},
    {"u1", DT_UINT8}, {"u2", DT_UINT16}, {"u4", DT_UINT32}, {"u8", DT_UINT64},
    {"f2", DT_FLOAT16}, {"f4", DT_FLOAT}, {"f8", DT_DOUBLE},
    {"c8", DT_COMPLEX64}, {"c16", DT_COMPLEX128},
});
// clang-format on

struct HeaderFields {
  std::string_view descr;
  bool fortran_order = false;
  std::optional<std::vector<int64_t>> dims;
};

// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape':
// (2, 3), }, with its keys in any order.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<HeaderFields> Parse() {
    HeaderFields header;
    if (!Take("{")) return Malformed();
    while (!Take("}")) {
      const std::string_view key = TakeString();
      if (!Take(":")) return Malformed();
      if (key == "descr") {
        if (Take("["))
          return Unimplemented("structured arrays are not supported");
        header.descr = TakeString();
      } else if (key == "fortran_order") {
        header.fortran_order = Take("True");
        if (!header.fortran_order && !Take("False")) return Malformed();
      } else if (key != "shape" || !TakeShape(header.dims.emplace())) {
        return Malformed();
      }
      Take(",");
    }
    if (header.descr.empty() || !header.dims) return Malformed();
    return header;
  }

 private:
  absl::Status Malformed() const {
    const size_t length = text_.find_last_not_of(" \n") + 1;
    return DataLoss(
        "expected a .npy header with descr, fortran_order and "
        "shape, got ",
        Quoted(text_.substr(0, std::min<size_t>(length, 120))));
  }

  bool Take(std::string_view token) {
    rest_.remove_prefix(
        std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // Empty if there is none.
  std::string_view TakeString() {
    const char quote = Take("\"") ? '"' : '\'';
    if (quote == '\'' && !Take("'")) return {};
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) return {};
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool TakeShape(std::vector<int64_t>& dims) {
    if (!Take("(")) return false;
    while (!Take(")")) {
      const auto [end, error] = std::from_chars(
          rest_.data(), rest_.data() + rest_.size(), dims.emplace_back());
      if (error != std::errc() || dims.size() > size_t{2} * kMaxRank)
        return false;
      rest_.remove_prefix(end - rest_.data());
      Take("L");  // From Python 2.
      if (!Take(",")) return Take(")");
    }
    return true;
  }

  std::string_view text_;
  std::string_view rest_;
};

std::string_view WithoutByteOrder(std::string_view descr) {
  return descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
}

absl::StatusOr<DataType> ParseType(std::string_view descr,
                                   std::optional<DataType> opaque_type) {
  const std::string_view code = WithoutByteOrder(descr);
  const auto* known = std::ranges::find(kTypeCodes, code, &NpyType::code);
  if (known != kTypeCodes.end()) return known->type;
  if (opaque_type && code == StrCat("V", ElementSize(*opaque_type))) {
    return *opaque_type;
  }
  if (code == "V2") return DT_BF16;
  if (code == "f1") return DT_FLOAT8_E5M2;  // As ml_dtypes has it saved.
  if (code == "V1") {
    return absl::FailedPreconditionError(
        "the file does not say which one-byte type it holds, "
        "so a raw data type must be given");
  }
  if (code.starts_with('O')) {
    return InvalidArgument(
        "the array holds pickled Python objects, which are "
        "never loaded; save numbers, or text with .astype(str)");
  }
  return Unimplemented("NumPy type ", Quoted(descr), " is not supported");
}

// A copy in row-major order and this machine's byte order.
absl::StatusOr<GeTensor> Normalize(const GeTensor& stored, bool fortran_order,
                                   bool big_endian) {
  const DataType type = TypeOf(stored);
  const std::vector<int64_t>& dims = DimsOf(stored);
  std::vector<int64_t> strides = RowMajorStrides(dims);
  if (fortran_order) {
    strides = RowMajorStrides(std::vector(dims.rbegin(), dims.rend()));
    std::ranges::reverse(strides);
  }
  GE_ASSIGN_OR_RETURN(GeTensor tensor, AllocateTensor(type, dims));
  const std::span<char> bytes = MutableElementsOf<char>(tensor);
  StridedCopy::Gather(dims, strides, ElementSize(type))
      .Run(stored.GetData().data(), bytes.data());
  const size_t word = ElementSize(type) / (IsComplex(type) ? 2 : 1);
  for (size_t at = 0; big_endian && at < bytes.size(); at += word) {
    std::ranges::reverse(bytes.subspan(at, word));
  }
  return tensor;
}

// Like NumPy, this ignores what follows the array.
absl::StatusOr<GeTensor> ReadNumbers(DataType type, const HeaderFields& header,
                                     const FileBytes& data) {
  GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(type, *header.dims));
  GE_ASSIGN_OR_RETURN(GeTensor tensor,
                      TensorFromBytes(type, *header.dims, data.Slice(0, size)));
  const bool big_endian = header.descr.starts_with('>');
  if (!header.fortran_order && !big_endian) return tensor;
  return Normalize(tensor, header.fortran_order, big_endian);
}

template <typename Character>
std::basic_string_view<Character> Unpadded(const GeTensor& padded,
                                           int64_t width, int64_t position) {
  const std::basic_string_view<Character> text(
      ElementsOf<Character>(padded).data() + position * width, width);
  return text.substr(0, text.find_last_not_of(Character{0}) + 1);
}

// The code "S5" is that of 5 bytes, and "U5" that of 5 characters of UTF-32.
absl::StatusOr<GeTensor> ReadPaddedStrings(HeaderFields header,
                                           const FileBytes& data) {
  const std::string_view code = WithoutByteOrder(header.descr);
  int64_t width = 0;
  if (!absl::SimpleAtoi(ToAbsl(code.substr(1)), &width) || width < 1) {
    return Unimplemented("NumPy type ", Quoted(header.descr),
                         " is not supported");
  }
  const std::vector<int64_t> dims = *header.dims;
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(dims));
  const bool is_transposed = std::exchange(header.fortran_order, false);
  header.dims = {count, width};
  const bool is_bytes = code[0] == 'S';
  GE_ASSIGN_OR_RETURN(
      const GeTensor padded,
      ReadNumbers(is_bytes ? DT_UINT8 : DT_UINT32, header, data));
  std::vector<int64_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  GE_ASSIGN_OR_RETURN(const GeTensor order, Normalize(MakeTensor(dims, places),
                                                      is_transposed, false));
  std::vector<std::string> texts;
  for (const int64_t place : ElementsOf<int64_t>(order)) {
    if (is_bytes) {
      texts.emplace_back(Unpadded<char>(padded, width, place));
    } else {
      GE_ASSIGN_OR_RETURN(texts.emplace_back(),
                          EncodeUtf8(Unpadded<char32_t>(padded, width, place)));
    }
  }
  return MakeStringTensor(dims, texts);
}

std::string FormatHeader(std::string_view descr,
                         const std::vector<int64_t>& dims) {
  std::string text =
      StrCat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (",
             StrJoin(dims, ", "), dims.size() == 1 ? "," : "", "), }");

  std::string header(kMagic);
  AppendLittleEndian(header, 1, kVersionSize);
  // Spaces and a line break bring the data to a multiple of 64.
  const int64_t before = std::ssize(header) + 2;
  text.resize(RoundUp(before + std::ssize(text) + 1, 64) - before, ' ');
  text.back() = '\n';
  AppendLittleEndian(header, text.size(), 2);
  return header + text;
}

absl::StatusOr<NpyFile> PadStrings(const GeTensor& tensor) {
  std::vector<std::u32string> texts;
  int64_t width = 1;
  for (const std::string_view text : StringsOf(tensor)) {
    GE_ASSIGN_OR_RETURN(texts.emplace_back(), DecodeUtf8(text));
    width = std::max(width, std::ssize(texts.back()));
  }
  GE_ASSIGN_OR_RETURN(GeTensor padded,
                      AllocateTensor(DT_UINT32, {std::ssize(texts), width}));
  char32_t* row = MutableElementsOf<char32_t>(padded).data();
  for (const std::u32string& text : texts) {
    std::fill(std::ranges::copy(text, row).out, row + width, 0);
    row += width;
  }
  return NpyFile{FormatHeader(StrCat("<U", width), DimsOf(tensor)), padded};
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

absl::StatusOr<GeTensor> ReadNpy(const FileBytes& file,
                                 std::optional<DataType> opaque_type) {
  GE_ASSIGN_OR_RETURN(const std::string start,
                      file.Slice(0, kMagic.size()).ReadString());
  if (!IsNpy(start)) return DataLoss("expected a .npy array");
  GE_ASSIGN_OR_RETURN(const std::string version,
                      file.ReadString(kMagic.size(), 1));
  const uint64_t major = LoadLittleEndian(version);
  if (major < 1 || major > 3) {
    return Unimplemented("expected .npy version 1, 2 or 3, got ", major);
  }
  size_t offset = kMagic.size() + kVersionSize;
  GE_ASSIGN_OR_RETURN(const std::string length,
                      file.ReadString(offset, major == 1 ? 2 : 4));
  offset += length.size();
  GE_ASSIGN_OR_RETURN(const std::string text,
                      file.ReadString(offset, LoadLittleEndian(length)));
  GE_ASSIGN_OR_RETURN(const HeaderFields header, HeaderParser(text).Parse());
  const FileBytes data = file.Slice(offset + text.size());
  if (WithoutByteOrder(header.descr).find_first_of("SU") == 0) {
    return ReadPaddedStrings(header, data);
  }
  GE_ASSIGN_OR_RETURN(const DataType type,
                      ParseType(header.descr, opaque_type));
  return ReadNumbers(type, header, data);
}

absl::StatusOr<NpyFile> ToNpy(const GeTensor& tensor) {
  if (TypeOf(tensor) == DT_STRING) return PadStrings(tensor);
  const int64_t size = ElementSize(TypeOf(tensor));
  const auto* known =
      std::ranges::find(kTypeCodes, TypeOf(tensor), &NpyType::type);
  const std::string descr = StrCat(
      size == 1 ? '|' : '<',
      known != kTypeCodes.end() ? std::string(known->code) : StrCat("V", size));
  return NpyFile{FormatHeader(descr, DimsOf(tensor)), tensor};
}

}  // namespace ge
