#ifndef GEARSHIFT_ADAPTERS_ONNX_WIRE_H_
#define GEARSHIFT_ADAPTERS_ONNX_WIRE_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/status.h"
#include "graph/value_type.h"
#include "proto/gearshift_onnx.pb.h"

// What the importer reads from ONNX's messages without lowering anything.
namespace ge::onnx {

namespace wire = ::gearshift::onnx_wire;
using WireNodes = google::protobuf::RepeatedPtrField<wire::NodeProto>;

// A dimension without a size or a usable name is unknown.
absl::StatusOr<ir::ValueType> ReadType(const wire::TypeProto& proto);

// The kind of value that `attribute` holds, which old files do not state.
int KindOf(const wire::AttributeProto& attribute);

// Whether it is a list of tensors, types or graphs that is not empty.
bool HoldsMessages(const wire::AttributeProto& attribute);

// The nodes in an order in which they can run, as close to the file's as that
// allows. Fails on a cycle.
absl::StatusOr<std::vector<const wire::NodeProto*>> SortNodes(
    const WireNodes& nodes);

// The two vectors that stand for a map. See graph/map_values.h.
struct MapTypes {
  ir::ValueType keys;
  ir::ValueType values;
};
absl::StatusOr<MapTypes> ReadMapType(const wire::TypeProto::Map& proto);

// The names that the nodes and outputs of `graph` read.
std::unordered_set<std::string_view> NamesRead(const wire::GraphProto& graph);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_WIRE_H_
