#include "ir/ops/text.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/str_format.h"
#include "base/unicode.h"
#include "graph/string_tensor.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/regex.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// The type of a result with an element of `dtype` for each string of `x`.
absl::StatusOr<ValueType> ForEachString(const ValueType& x, DataType dtype) {
  GE_RETURN_IF_ERROR(RequireDataType(x, DT_STRING, "the input"));
  return ValueType::Tensor(dtype, x.shape);
}

std::string FormatFloat(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
  return absl::StrFormat("%.8g", number);
}

// `text` ends in a NUL. Negative numbers wrap around in an unsigned T.
template <typename T>
bool ParseStart(std::string_view text, T& number) {
  if constexpr (std::is_floating_point_v<T>) {
    absl::string_view rest = absl::StripLeadingAsciiWhitespace(ToAbsl(text));
    if (!rest.empty() && rest[0] == '+') rest.remove_prefix(1);
    return absl::from_chars(rest.begin(), rest.end(), number).ec == std::errc();
  } else {
    char* end = nullptr;
    errno = 0;
    number = std::is_signed_v<T> ? std::strtoll(text.data(), &end, 10)
                                 : std::strtoull(text.data(), &end, 10);
    return end != text.data() && errno == 0;
  }
}

uint32_t MurmurHashOf(std::string_view bytes, uint32_t hash) {
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const size_t size = std::min<size_t>(bytes.size() - at, 4);
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, size);
    hash ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (size == 4) hash = std::rotl(hash, 13) * 5 + 0xe6546b64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
  return hash ^ hash >> 16;
}

}  // namespace

absl::StatusOr<ValueType> JoinStrings::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_ASSIGN_OR_RETURN(ValueType result, ForEachString(in[0], DT_STRING));
  GE_ASSIGN_OR_RETURN(result.shape, BroadcastShapes(in[0].shape, in[1].shape));
  return result;
}

absl::Status JoinStrings::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const ValueType type, InferExact(*this, in));
  const Extents dims = *type.StaticShape();
  const auto part = [&](const Datum& x, int64_t position) {
    int64_t offset = 0;
    int64_t stride = 1;
    for (int64_t back = 1; back <= x.rank(); ++back) {
      const int64_t extent = x.dims().end()[-back];
      offset += position % extent * stride;
      position /= dims.end()[-back];
      stride *= extent;
    }
    return StringAt(x.tensor(), offset);
  };
  std::string joined;
  GE_ASSIGN_OR_RETURN(
      out[0], MakeStringTensor(dims, [&](int64_t i) -> std::string_view {
        return joined.assign(part(in[0], i)).append(part(in[1], i));
      }));
  return absl::OkStatus();
}

absl::StatusOr<ValueType> ChangeCase::Infer(const Operands& in) const {
  return ForEachString(in[0], DT_STRING);
}

absl::Status ChangeCase::Reference(Arguments in, Results out) const {
  std::vector<std::string> texts;
  for (const std::string_view text : StringsOf(in[0].tensor())) {
    GE_ASSIGN_OR_RETURN(texts.emplace_back(), WithCase(text, upper));
  }
  GE_ASSIGN_OR_RETURN(out[0], MakeStringTensor(in[0].dims(), texts));
  return absl::OkStatus();
}

absl::StatusOr<ValueType> FormatNumbers::Infer(const Operands& in) const {
  if (in[0].dtype != DT_BOOL)
    GE_RETURN_IF_ERROR(RequireNumber(in[0], "the input"));
  return ValueType::Tensor(DT_STRING, in[0].shape);
}

absl::Status FormatNumbers::Reference(Arguments in, Results out) const {
  return WithWideType(in[0].dtype(), [&]<typename T>(T) -> absl::Status {
    const std::vector<T> numbers = ReadAs<T>(in[0]);
    std::string text;
    const auto text_at = [&](int64_t i) -> std::string_view {
      if constexpr (std::is_floating_point_v<T>) {
        return text = FormatFloat(numbers[i]);
      } else {
        return text = StrCat(numbers[i]);
      }
    };
    GE_ASSIGN_OR_RETURN(out[0], MakeStringTensor(in[0].dims(), text_at));
    return absl::OkStatus();
  });
}

absl::StatusOr<ValueType> ParseNumbers::Infer(const Operands& in) const {
  if (to != DT_BOOL)
    GE_RETURN_IF_ERROR(RequireNumber({.dtype = to}, "the result"));
  return ForEachString(in[0], to);
}

absl::Status ParseNumbers::Reference(Arguments in, Results out) const {
  return WithWideType(to, [&]<typename T>(T) {
    std::vector<T> numbers;
    for (const std::string_view text : StringsOf(in[0].tensor())) {
      if (ParseStart(text, numbers.emplace_back())) continue;
      return InvalidArgument(Quoted(text), " is not a number of type ", to);
    }
    WriteTo(out[0], numbers);
    return absl::OkStatus();
  });
}

absl::StatusOr<ValueType> MatchRegex::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(Regex::Compile(pattern).status());
  return ForEachString(in[0], DT_BOOL);
}

absl::Status MatchRegex::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(pattern));
  uint8_t* result = out[0].mutable_bytes();
  for (const std::string_view text : StringsOf(in[0].tensor())) {
    if (Interruption::IsDue(std::ssize(text) * std::ssize(pattern))) break;
    *result++ = regex.MatchesAll(text) ? 1 : 0;
  }
  return absl::OkStatus();
}

absl::StatusOr<ValueType> MurmurHash::Infer(const Operands& in) const {
  if (in[0].dtype != DT_STRING)
    GE_RETURN_IF_ERROR(RequireNumber(in[0], "the input"));
  return ValueType::Tensor(DT_UINT32, in[0].shape);
}

absl::Status MurmurHash::Reference(Arguments in, Results out) const {
  const GeTensor& x = in[0].tensor();
  const size_t size = ElementSize(TypeOf(x));
  std::vector<uint64_t> hashes(in[0].count());
  for (int64_t i = 0; i < std::ssize(hashes); ++i) {
    hashes[i] = MurmurHashOf(
        TypeOf(x) == DT_STRING
            ? StringAt(x, i)
            : std::string_view(&ElementsOf<char>(x)[i * size], size),
        static_cast<uint32_t>(seed));
  }
  WriteTo(out[0], hashes);
  return absl::OkStatus();
}

void AddTextOps(OpDefinitions& ops) {
  AddOps<ChangeCase, FormatNumbers, JoinStrings, MatchRegex, MurmurHash,
         ParseNumbers>(ops);
}

}  // namespace ge::ir
