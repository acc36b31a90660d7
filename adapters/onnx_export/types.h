#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_TYPES_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_TYPES_H_

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "base/status.h"
#include "graph/value_type.h"

namespace gearshift::onnx_wire {
class AttributeProto;
class NodeProto;
class TypeProto;
}  // namespace gearshift::onnx_wire

// Our types in ONNX's terms.
namespace ge::onnx_export {

namespace wire = ::gearshift::onnx_wire;

// A set of data types, with a bit for each.
using TypeSet = uint64_t;

constexpr TypeSet SetOf(std::initializer_list<DataType> types) {
  TypeSet set = 0;
  for (const DataType type : types) set |= TypeSet{1} << type;
  return set;
}

constexpr bool Contains(TypeSet set, DataType type) {
  return type < 64 && (set >> type & 1) != 0;
}

inline constexpr TypeSet kIeeeFloats = SetOf({DT_FLOAT16, DT_FLOAT, DT_DOUBLE});
inline constexpr TypeSet kFloats = kIeeeFloats | SetOf({DT_BF16});
inline constexpr TypeSet kBytes = SetOf({DT_INT8, DT_UINT8});
inline constexpr TypeSet kShorts = SetOf({DT_INT16, DT_UINT16});
inline constexpr TypeSet kIndexTypes = SetOf({DT_INT32, DT_INT64});
inline constexpr TypeSet kWideIntegers =
    kIndexTypes | SetOf({DT_UINT32, DT_UINT64});
inline constexpr TypeSet kIntegers = kBytes | kShorts | kWideIntegers;
inline constexpr TypeSet kNumbers = kFloats | kIntegers;
// What ONNX's operators can move.
inline constexpr TypeSet kMovable =
    kNumbers | SetOf({DT_BOOL, DT_STRING, DT_COMPLEX64, DT_COMPLEX128});
inline constexpr TypeSet kAllTypes = ~TypeSet{0};

// The narrowest type in `set` that holds every value of `type`, if any does.
std::optional<DataType> WiderTypeIn(TypeSet set, DataType type);

// The oldest opset whose operators can hand on such a value.
int64_t OpsetFor(const ir::ValueType& type);

// For a value in a subgraph, whose symbols are not those of the main graph.
ir::ValueType WithoutSymbols(ir::ValueType type);

// A map, or with `is_list` a sequence of maps.
struct MapType {
  DataType keys;
  DataType values;
  bool is_list = false;
};

// A dimension that is an expression gets its text as a name. An undefined data
// type leaves `proto` empty.
absl::Status WriteType(const ir::ValueType& type, wire::TypeProto& proto);
absl::Status WriteMapType(const MapType& type, wire::TypeProto& proto);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_TYPES_H_
