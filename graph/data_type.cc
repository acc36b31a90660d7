#include "graph/data_type.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/checked_math.h"
#include "base/limits.h"

namespace ge {
namespace {

enum class Family { kLabel, kBool, kSigned, kUnsigned, kFloat, kComplex };

struct TypeInfo {
  DataType type;
  Family family;
  int bits;
  std::string_view name;
  std::string_view short_name;
  std::array<std::string_view, 2> aliases;
};

constexpr auto kTypes = std::to_array<TypeInfo>({
    {DT_FLOAT, Family::kFloat, 32, "float32", "f32", {"fp32", "float"}},
    {DT_INT64, Family::kSigned, 64, "int64", "i64", {"long"}},
    {DT_INT32, Family::kSigned, 32, "int32", "i32", {"int"}},
    {DT_BOOL, Family::kBool, 8, "bool", "bool", {"boolean"}},
    {DT_FLOAT16, Family::kFloat, 16, "float16", "f16", {"fp16", "half"}},
    {DT_BF16, Family::kFloat, 16, "bfloat16", "bf16"},
    {DT_DOUBLE, Family::kFloat, 64, "float64", "f64", {"fp64", "double"}},
    {DT_INT8, Family::kSigned, 8, "int8", "i8", {"s8"}},
    {DT_INT16, Family::kSigned, 16, "int16", "i16", {"short"}},
    {DT_UINT8, Family::kUnsigned, 8, "uint8", "u8"},
    {DT_UINT16, Family::kUnsigned, 16, "uint16", "u16"},
    {DT_UINT32, Family::kUnsigned, 32, "uint32", "u32"},
    {DT_UINT64, Family::kUnsigned, 64, "uint64", "u64"},
    {DT_INT4, Family::kSigned, 4, "int4", "i4"},
    {DT_UINT4, Family::kUnsigned, 4, "uint4", "u4"},
    {DT_INT2, Family::kSigned, 2, "int2", "i2"},
    {DT_UINT2, Family::kUnsigned, 2, "uint2", "u2"},
    {DT_FLOAT8_E4M3FN, Family::kFloat, 8, "float8_e4m3fn", "f8e4m3fn"},
    {DT_FLOAT8_E4M3FNUZ, Family::kFloat, 8, "float8_e4m3fnuz", "f8e4m3fnuz"},
    {DT_FLOAT8_E5M2, Family::kFloat, 8, "float8_e5m2", "f8e5m2"},
    {DT_FLOAT8_E5M2FNUZ, Family::kFloat, 8, "float8_e5m2fnuz", "f8e5m2fnuz"},
    {DT_FLOAT8_E8M0, Family::kFloat, 8, "float8_e8m0fnu", "f8e8m0"},
    {DT_FLOAT4_E2M1, Family::kFloat, 4, "float4_e2m1fn", "f4e2m1"},
    {DT_COMPLEX64, Family::kComplex, 64, "complex64", "c64"},
    {DT_COMPLEX128, Family::kComplex, 128, "complex128", "c128"},
    {DT_STRING, Family::kLabel, 0, "string", "string"},
    {DT_UNDEFINED, Family::kLabel, 0, "undefined", "undefined"},
});
constexpr size_t kNumericCount = kTypes.size() - 2;

// Labels without a name are written as this and their number.
constexpr std::string_view kUnnamedPrefix = "type";

const TypeInfo& InfoOf(DataType type) {
  static constexpr TypeInfo kUnnamed = {DT_UNDEFINED, Family::kLabel};
  const auto* found = std::ranges::find(kTypes, type, &TypeInfo::type);
  return found != kTypes.end() ? *found : kUnnamed;
}

std::string NameOr(std::string_view name, DataType type) {
  return name.empty() ? StrCat(kUnnamedPrefix, static_cast<int>(type))
                      : std::string(name);
}

}  // namespace

std::span<const DataType> NumericTypes() {
  static constexpr auto kNumeric = [] {
    std::array<DataType, kNumericCount> types = {};
    for (size_t i = 0; i < types.size(); ++i) types[i] = kTypes[i].type;
    return types;
  }();
  return kNumeric;
}

bool IsTensorType(DataType type) {
  return type == DT_STRING || BitWidth(type) > 0;
}

int64_t ElementSize(DataType type) { return CeilDiv(BitWidth(type), 8); }
int BitWidth(DataType type) { return InfoOf(type).bits; }

bool IsFloat(DataType type) { return InfoOf(type).family == Family::kFloat; }
bool IsInteger(DataType type) {
  return InfoOf(type).family == Family::kSigned || IsUnsigned(type);
}
bool IsUnsigned(DataType type) {
  return InfoOf(type).family == Family::kUnsigned;
}
bool IsComplex(DataType type) {
  return InfoOf(type).family == Family::kComplex;
}

std::string ToString(DataType type) { return NameOr(InfoOf(type).name, type); }
const char* StaticName(DataType type) {
  const std::string_view name = InfoOf(type).name;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
  return name.empty() ? "undefined" : name.data();
}

std::string ShortName(DataType type) {
  return NameOr(InfoOf(type).short_name, type);
}

absl::StatusOr<DataType> ParseDataType(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(name));
  std::string_view wanted = lower;
  for (const std::string_view prefix : {"dt_", "np.", "torch."}) {
    if (wanted.starts_with(prefix)) wanted.remove_prefix(prefix.size());
  }
  for (const TypeInfo& info : kTypes) {
    if (wanted == info.name || wanted == info.short_name ||
        (!wanted.empty() && std::ranges::count(info.aliases, wanted) > 0)) {
      return info.type;
    }
  }
  if (int32_t number = 0;
      wanted.starts_with(kUnnamedPrefix) &&
      absl::SimpleAtoi(ToAbsl(wanted.substr(kUnnamedPrefix.size())), &number)) {
    return static_cast<DataType>(number);
  }
  return InvalidArgument("unknown data type ", Quoted(name),
                         "; expected one of ", StrJoin(NumericTypes(), ", "),
                         ", string");
}

absl::StatusOr<int64_t> CountElements(std::span<const int64_t> dims) {
  if (dims.size() > kMaxRank) {
    return ResourceExhausted("rank ", dims.size(), " is over the limit of ",
                             kMaxRank);
  }
  // Zeros are left out of the bound, so that no stride overflows either.
  int64_t product = 1;
  for (const int64_t dim : dims) {
    if (dim < 0) {
      return InvalidArgument("shape ", FormatList(dims),
                             " has a negative dimension");
    }
    product =
        CheckedMul(product, std::max<int64_t>(dim, 1)).value_or(INT64_MAX);
    if (product > kMaxElements) {
      return ResourceExhausted("shape ", FormatList(dims),
                               " is over the limit of 2^40 elements");
    }
  }
  return std::ranges::count(dims, 0) > 0 ? 0 : product;
}

absl::StatusOr<int64_t> CountBytes(DataType type,
                                   std::span<const int64_t> dims) {
  const int64_t size = ElementSize(type);
  if (type == DT_STRING) return Unimplemented("expected numbers, got strings");
  if (size == 0) return Unimplemented(type, " tensors are not supported");
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(dims));
  return count * size;
}

}  // namespace ge
