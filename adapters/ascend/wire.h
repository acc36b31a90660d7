#ifndef GEARSHIFT_ADAPTERS_ASCEND_WIRE_H_
#define GEARSHIFT_ADAPTERS_ASCEND_WIRE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/node_context.h"
#include "adapters/tensor/external_files.h"
#include "adapters/tensor/sharing_budget.h"
#include "adapters/tensor/tensor_bytes.h"
#include "proto/arena_message.h"
#include "proto/gearshift_ascend.pb.h"

// What the importer reads from GraphEngine's files without lowering anything.
namespace ge::ascend {

namespace wire = ::gearshift::ascend_wire;
using WireAttributes = google::protobuf::RepeatedPtrField<wire::Attribute>;

struct StoredModel {
  ArenaMessage<wire::ModelDef> proto;
  std::optional<FileBytes> weights;  // Only an .om file has them apart.
};

// At least one model, each with at least one graph. An .om file may hold
// subgraphs as further models.
absl::StatusOr<std::vector<StoredModel>> ReadContainer(const FileBytes& file);

// An absent attribute is an empty message, with 0, false or "" for everything.
const wire::AttrDef& Find(const WireAttributes& attributes,
                          std::string_view name);
bool Has(const WireAttributes& attributes, std::string_view name);

// Nothing for an empty list, and for kinds that no operator reads.
std::optional<ForeignValue> ReadValue(const wire::AttrDef& attribute);
// Bytes, and lists of bools, data types or bytes. Nothing for other kinds.
std::optional<ForeignValue> ReadRareValue(const wire::AttrDef& attribute);

struct Descriptor {
  // Has a storage form only where that differs from the logical one.
  ir::ValueType type;
  // No dimensions mean a scalar, or else that nothing has been inferred.
  bool is_inferred = false;
  // The layout is packed, and no origin shape tells what it holds.
  bool lacks_origin = false;
};
absl::StatusOr<Descriptor> ReadDescriptor(const wire::TensorDescriptor& proto);

bool IsConstant(const wire::OpDef& op);
// In logical form, whatever the file's. Moves the data out of `op`. Data that
// lies elsewhere and cannot be had is an error only when it is asked for.
absl::StatusOr<ir::ConstantPtr> TakeConstant(
    wire::OpDef& op, const std::optional<FileBytes>& weights,
    ExternalFiles& files, SharingBudget& sharing);

// An entry of OpDef.input.
struct Edge {
  static constexpr int kControl = -1;
  const wire::OpDef* producer = nullptr;  // Null for an absent input.
  int port = 0;
};
struct WiredNode {
  const wire::OpDef* op;
  std::vector<Edge> inputs;  // By port, so without control edges.
};
struct WiredGraph {
  // In an order in which they can run, as close to the file's as that allows.
  std::vector<WiredNode> nodes;
  std::vector<Edge> listed_outputs;  // GraphDef.output.
};
// Fails on a cycle, and on a name that is repeated or unknown.
absl::StatusOr<WiredGraph> Wire(const wire::GraphDef& graph);

}  // namespace ge::ascend

#endif  // GEARSHIFT_ADAPTERS_ASCEND_WIRE_H_
