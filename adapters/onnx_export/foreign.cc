#include "adapters/onnx_export/foreign.h"

#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "adapters/bridge.h"
#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/rules.h"
#include "adapters/onnx_export/upgrade.h"
#include "adapters/opaque_node.h"
#include "ir/ops/opaque.h"
#include "ir/ops/tensor_attribute.h"
#include "ir/restore.h"
#include "ir/unsupported.h"

namespace ge::onnx_export {
namespace {

// Sets one attribute, from a ForeignValue or an ir::AttributeValue.
struct AttributeSetter {
  void operator()(int64_t value) const { op.Int(name, value); }
  void operator()(double value) const { op.Float(name, value); }
  void operator()(const std::string& value) const { op.String(name, value); }
  void operator()(const std::vector<int64_t>& list) const {
    op.Ints(name, list);
  }
  void operator()(const std::vector<double>& list) const {
    op.Floats(name, list);
  }
  void operator()(const std::vector<std::string>& list) const {
    op.Strings(name, list);
  }
  void operator()(const ir::ValueType& type) const { op.Type(name, type); }
  void operator()(const ir::ConstantPtr& tensor) const {
    op.Tensor(name, ReadOnce(tensor));
  }
  // A custom op holds a tensor so, and no other graph.
  void operator()(const ir::GraphPtr& holder) const {
    (*this)(ir::ReadTensorAttribute(holder));
  }
  void operator()(const ir::Dims& dims) const {
    const auto list = ir::ToConstants(dims);
    if (!list) n.Refuse("attribute ", Quoted(name), " holds symbols");
    op.Ints(name, list.value_or(std::vector<int64_t>()));
  }
  void operator()(const std::shared_ptr<const ForeignGraph>& /*graph*/) const {
    n.Refuse("attribute ", Quoted(name), " holds a graph");
  }

  Context& n;
  OperatorBuilder& op;
  const std::string& name;
};

struct KeptBody {
  const ir::Graph* graph;
  Values captures;
};

// `bodies` has the node's subgraphs from last to first.
void SetKeptAttributes(Context& n, const ForeignNode& node,
                       std::vector<KeptBody> bodies, OperatorBuilder& op) {
  for (const auto& [name, value] : node.attributes) {
    const auto* text = std::get_if<std::string>(&value);
    if (name == "@overload" && text != nullptr) {
      op.Overload(*text);
    } else if (name.starts_with('@')) {
      n.Refuse("it could not be read: ", n.op<ir::Opaque>().reason);
    } else if (std::holds_alternative<std::shared_ptr<const ForeignGraph>>(
                   value)) {
      op.Body(name, bodies.back().graph->Clone(), bodies.back().captures);
      bodies.pop_back();
    } else {
      std::visit(AttributeSetter{n, op, name}, value);
    }
  }
}

// Only ONNX's nodes have a version. The passes may have cleared the bridge.
bool CameFromOnnx(const ir::Opaque& op) {
  return op.bridge == "ONNX" || (op.bridge.empty() && op.version > 0);
}

Values EmitCustom(Context& n, std::string_view type, const Values& inputs,
                  const ir::Attributes& attributes) {
  if (type.find('.') == std::string_view::npos) {
    return {n.Refuse("a custom op needs a domain in its name, as in \"my.",
                     type, "\"")};
  }
  OperatorBuilder op = n.Onnx(type, inputs);
  for (const auto& [name, value] : attributes) {
    std::visit(AttributeSetter{n, op, name}, value);
  }
  // A result without a name would be taken to be absent.
  for (Value* result : n.node().results()) {
    if (result->name.empty()) result->name = "output";
  }
  return op.Foreign().EmitAll();
}

Values LowerOpaque(Context& n) {
  const ir::Opaque& kept = n.op<ir::Opaque>();
  if (ir::IsMissingOp(kept)) {
    Values inputs = n.node().operands();
    const auto attributes = ir::ReadMissingOp(kept, inputs);
    if (!attributes.ok()) return {n.Fail(attributes.status())};
    return EmitCustom(n, kept.type, inputs, *attributes);
  }
  if (!CameFromOnnx(kept)) {
    // This node may only follow the one that is at fault.
    return {
        n.Refuse("only an opaque node that came from ONNX can be written; "
                 "these were not imported: ",
                 StrJoin(ir::FindGaps(n.graph()), "; "))};
  }
  std::vector<KeptBody> bodies;
  absl::StatusOr<ForeignNode> node =
      ReadOpaqueNode(n.node(), n.node().operands(),
                     [&](const ir::Graph& graph, Values captures) {
                       bodies.push_back({&graph, std::move(captures)});
                       return std::shared_ptr<const ForeignGraph>();
                     });
  if (!node.ok()) return {n.Fail(node.status())};
  if (Value* spelled_out = Upgrade(n, *node)) return {spelled_out};
  OperatorBuilder op = n.Onnx(node->type, node->inputs);
  op.Foreign().Since(node->version);
  SetKeptAttributes(n, *node, std::move(bodies), op);
  // The importer gives a map's keys a result of their own.
  if (node->type == "ai.onnx.ml.ZipMap" && node->outputs.size() == 2) {
    return {n.node().result(1)->is_used()
                ? n.Refuse("its map must be an output of the graph")
                : op.Emit()};
  }
  return op.EmitAll();
}

}  // namespace

Values LowerCustom(Context& n) {
  const ir::Op& custom = n.node().op();
  return EmitCustom(n, custom.name(), n.node().operands(), custom.attributes());
}

std::string DescribeForExport(const ir::Node& node) {
  const auto* opaque = node.As<ir::Opaque>();
  if (opaque == nullptr) return ir::Describe(node);
  return StrCat("node ",
                Quoted(node.name.empty() ? node.result()->name : node.name),
                " (", opaque->type, ")");
}

void AddForeignRules(Rules& rules) { rules.Add({"Opaque"}, LowerOpaque); }

}  // namespace ge::onnx_export
