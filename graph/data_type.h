#ifndef GEARSHIFT_GRAPH_DATA_TYPE_H_
#define GEARSHIFT_GRAPH_DATA_TYPE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "graph/types.h"

namespace ge {

// Every type that tensors can hold, but for strings (graph/string_tensor.h).
// The other DataType values are only labels.
std::span<const DataType> NumericTypes();

// Whether tensors can hold `type`: it is numeric, or that of strings.
bool IsTensorType(DataType type);

// Bytes that an element takes in memory; 0 for a type that is not numeric.
int64_t ElementSize(DataType type);
// Bits of those that carry the value.
int BitWidth(DataType type);

bool IsFloat(DataType type);
bool IsInteger(DataType type);  // Not bool.
bool IsUnsigned(DataType type);
bool IsComplex(DataType type);

// NumPy's and ml_dtypes' name: "float32", "bfloat16", "float8_e4m3fn".
std::string ToString(DataType type);
// The same as static text, which is "undefined" for a label without a name.
const char* StaticName(DataType type);
// The name in the text IR: "f32", "bf16", "i64".
std::string ShortName(DataType type);
// Reads either name in any letter case, and common ones: fp16, half, DT_FLOAT.
absl::StatusOr<DataType> ParseDataType(std::string_view name);

// The DataType of a C++ type.
template <typename T>
inline constexpr DataType kDataTypeOf = DT_UNDEFINED;
template <>
inline constexpr DataType kDataTypeOf<float> = DT_FLOAT;
template <>
inline constexpr DataType kDataTypeOf<double> = DT_DOUBLE;
template <>
inline constexpr DataType kDataTypeOf<int8_t> = DT_INT8;
template <>
inline constexpr DataType kDataTypeOf<uint8_t> = DT_UINT8;
template <>
inline constexpr DataType kDataTypeOf<int32_t> = DT_INT32;
template <>
inline constexpr DataType kDataTypeOf<int64_t> = DT_INT64;
template <>
inline constexpr DataType kDataTypeOf<uint64_t> = DT_UINT64;

// The product of `dims`, 1 for a scalar. Refuses negative dimensions, and
// shapes past the limits on rank and elements.
absl::StatusOr<int64_t> CountElements(std::span<const int64_t> dims);
// The bytes of that many elements. Also refuses a type that is not numeric.
absl::StatusOr<int64_t> CountBytes(DataType type,
                                   std::span<const int64_t> dims);

}  // namespace ge

#endif  // GEARSHIFT_GRAPH_DATA_TYPE_H_
