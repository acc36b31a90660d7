#include "ir/verifier.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/limits.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "graph/stored_constant.h"
#include "ir/evaluate.h"

namespace ge::ir {
namespace {

absl::Status VerifyShape(const Dims& shape) {
  if (std::ssize(shape) > kMaxRank) {
    return ResourceExhausted("rank ", shape.size(), " is over the limit of ",
                             kMaxRank);
  }
  std::array<int64_t, kMaxRank> known;
  std::ranges::transform(shape, known.begin(), [](const Dim& dim) {
    return dim.is_constant() ? dim.value() : 1;
  });
  return CountElements(std::span(known).first(shape.size())).status();
}

bool DimsDiffer(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  const auto may_agree = [](const Dim& x, const Dim& y) {
    return x == y || !Differ(x, y);
  };
  return a && b && !std::ranges::equal(*a, *b, may_agree);
}

absl::Status VerifyNames(std::string_view role,
                         std::vector<std::string_view> names) {
  if (const auto empty = std::ranges::find(names, ""); empty != names.end()) {
    return InvalidArgument(role, " ", empty - names.begin(), " has no name");
  }
  std::ranges::sort(names);
  const auto repeated = std::ranges::adjacent_find(names);
  if (repeated == names.end()) return absl::OkStatus();
  return InvalidArgument("two ", role, "s are named ", Quoted(*repeated));
}

// Kernels read a packed input or constant by its logical shape. Where C0 is not
// stated, the data goes through a TransData, which does its own check.
absl::Status VerifyPacking(const ValueType& type) {
  if (!type.storage || GetC0Value(type.storage->format) < 0)
    return absl::OkStatus();
  if (!ToConstants(type.storage->shape)) return absl::OkStatus();
  const Dim room = Product(type.storage->shape);
  const std::optional<std::vector<int64_t>> dims = type.StaticShape();
  if (!dims) {
    return InvalidArgument("a fixed storage shape needs a fixed shape, got ",
                           type);
  }
  const absl::StatusOr<Layout> layout =
      Layout::OfFormat(*dims, type.format, type.storage->format, type.dtype);
  if (!layout.ok() || room == layout->size()) return absl::OkStatus();
  return InvalidArgument(type, " is stored in ", type.storage->format, " as ",
                         FormatList(layout->StorageDims()), ", got ",
                         FormatList(type.storage->shape));
}

bool SameStorage(const ValueType& a, const ValueType& b) {
  if (!a.storage || !b.storage) return !a.storage && !b.storage;
  return a.format == b.format && a.storage->format == b.storage->format &&
         !DimsDiffer(a.storage->shape, b.storage->shape);
}

absl::Status VerifyConstant(const Constant& constant) {
  const GeTensorDesc& desc = constant.desc();
  GE_RETURN_IF_ERROR(VerifyType(FromDesc(desc)));
  if (!constant.has_data()) return absl::OkStatus();
  GE_RETURN_IF_ERROR(VerifyPacking(FromDesc(desc)));
  if (desc.GetDataType() == DT_STRING)
    return CountElements(desc.dims()).status();
  return CountBytes(desc.GetDataType(), desc.dims()).status();
}

absl::Status CheckAgreement(const ValueType& stored, const ValueType& actual) {
  if (!Contradict(stored, actual)) return absl::OkStatus();
  const auto describe = [](const ValueType& type) {
    return StrCat(type, type.elements ? " " + FormatList(*type.elements) : "");
  };
  return InvalidArgument("the type is ", describe(actual),
                         ", but is stored as ", describe(stored));
}

absl::Status VerifyConstantValue(const Value& value) {
  GE_RETURN_IF_ERROR(VerifyConstant(*value.constant()));
  GE_RETURN_IF_ERROR(VerifyType(value.type));
  const ValueType actual = value.constant()->Type();
  GE_RETURN_IF_ERROR(CheckAgreement(value.type, actual));
  if (SameStorage(value.type, actual)) return absl::OkStatus();
  return InvalidArgument("its type and its data have different storage forms");
}

// Walks one graph in order, and notes the values that are defined so far.
class GraphVerifier {
 public:
  GraphVerifier(const Graph& graph, int depth)
      : graph_(graph), depth_(depth), values_(graph.id_limit()) {}

  absl::Status Run() {
    if (depth_ > kMaxGraphNesting) {
      return ResourceExhausted("graphs nest deeper than ", kMaxGraphNesting,
                               " levels");
    }
    if (std::ssize(graph_.nodes()) > kMaxNodes) {
      return ResourceExhausted("a graph may have at most ", kMaxNodes,
                               " nodes");
    }
    for (const Input& input : graph_.inputs()) {
      if (const absl::Status status = VerifyInput(input); !status.ok()) {
        return WithContext(status, "input " + Quoted(input.value->name));
      }
    }
    for (const Node& node : graph_.nodes()) {
      if (const absl::Status status = VerifyNode(node); !status.ok()) {
        return WithContext(status, Describe(node));
      }
    }
    for (const Output& output : graph_.outputs()) {
      if (const absl::Status status = Reach(*output.value); !status.ok()) {
        return WithContext(status, "output " + Quoted(output.name));
      }
    }
    return VerifyUseLists();
  }

 private:
  struct Seen {
    const Value* value = nullptr;
    size_t uses = 0;
  };

  // A mapped weight that has been read once is not checked again by its loader.
  absl::Status VerifyFileOf(const ConstantPtr& constant) {
    const ConstantSourcePtr source = SourceOf(constant);
    const void* file = source ? source->shared_with.file_identity() : nullptr;
    if (file == nullptr || file == verified_file_) return absl::OkStatus();
    verified_file_ = file;
    return source->shared_with.CheckUnchanged();
  }

  absl::Status VerifyInput(const Input& input) {
    values_[input.value->id()].value = input.value;
    GE_RETURN_IF_ERROR(VerifyType(input.value->type));
    GE_RETURN_IF_ERROR(VerifyPacking(input.value->type));
    if (!input.default_value) return absl::OkStatus();
    GE_RETURN_IF_ERROR(VerifyFileOf(input.default_value));
    GE_RETURN_IF_ERROR(VerifyConstant(*input.default_value));
    const ValueType fallback = FromDesc(input.default_value->desc());
    if (!Contradict(input.value->type, fallback)) return absl::OkStatus();
    return InvalidArgument("expected a default of type ", input.value->type,
                           ", got ", fallback);
  }

  // Checks that `value` may be read here.
  absl::Status Reach(const Value& value) {
    if (value.id() < values_.size()) {
      const Value*& known = values_[value.id()].value;
      if (known == &value) return absl::OkStatus();
      if (known == nullptr && value.constant()) {
        known = &value;
        GE_RETURN_IF_ERROR(VerifyFileOf(value.constant()));
        const absl::Status status = VerifyConstantValue(value);
        return status.ok()
                   ? status
                   : WithContext(status, "constant " + Quoted(value.name));
      }
    }
    return InvalidArgument("value ", Quoted(value.name),
                           " is defined later, or in another graph");
  }

  absl::Status VerifyNode(const Node& node) {
    for (const Value* operand : node.operands()) {
      if (operand == nullptr) continue;
      GE_RETURN_IF_ERROR(Reach(*operand));
      ++values_[operand->id()].uses;
    }
    GE_RETURN_IF_ERROR(VerifySubgraphs(node.op()));
    GE_ASSIGN_OR_RETURN(const Types inferred,
                        InferOp(node.op(), Operands(TypesOf(node.operands()))));
    if (inferred.empty()) return InvalidArgument("the op has no results");
    if (inferred.size() != node.results().size()) {
      return InvalidArgument("the op has ", inferred.size(),
                             " results, but the node ", node.results().size());
    }
    for (const Value* result : node.results()) {
      values_[result->id()].value = result;
      GE_RETURN_IF_ERROR(VerifyType(result->type));
      GE_RETURN_IF_ERROR(
          CheckAgreement(result->type, inferred[result->result_index()]));
    }
    return absl::OkStatus();
  }

  absl::Status VerifySubgraphs(const Op& op) const {
    // Collecting attributes is slow, and no other kind of op holds a graph.
    if (op.traits().kind != OpKind::kOther) return absl::OkStatus();
    for (const Attribute& attribute : op.attributes()) {
      const auto* body = std::get_if<GraphPtr>(&attribute.value);
      if (body == nullptr) continue;
      GE_RETURN_IF_ERROR(
          WithContext(GraphVerifier(**body, depth_ + 1).Run(), attribute.name));
    }
    return absl::OkStatus();
  }

  absl::Status VerifyUseLists() const {
    for (const auto& [value, uses] : values_) {
      if (value == nullptr || value->uses().size() == uses) continue;
      return InvalidArgument("value ", Quoted(value->name), " lists ",
                             value->uses().size(), " uses, but has ", uses,
                             " in its graph");
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  int depth_;
  std::vector<Seen> values_;  // By id.
  const void* verified_file_ = nullptr;
};

}  // namespace

absl::Status VerifyType(const ValueType& type) {
  if (type.shape) GE_RETURN_IF_ERROR(VerifyShape(*type.shape));
  if (!type.storage) return absl::OkStatus();
  GE_RETURN_IF_ERROR(VerifyShape(type.storage->shape));
  const Dim room = Product(type.storage->shape);
  if (!room.is_constant() || room.value() >= type.ElementCount().value()) {
    return absl::OkStatus();
  }
  return InvalidArgument("the storage shape ", FormatList(type.storage->shape),
                         " has no room for ", type);
}

bool Contradict(const ValueType& a, const ValueType& b) {
  // An undefined data type stands for any value at all.
  if (a.dtype != DT_UNDEFINED && b.dtype != DT_UNDEFINED &&
      (a.dtype != b.dtype || a.is_sequence != b.is_sequence)) {
    return true;
  }
  // An empty sequence or optional has every shape.
  const bool may_be_empty =
      a.is_sequence || b.is_sequence || (a.is_optional && b.is_optional);
  return !may_be_empty &&
         (DimsDiffer(a.shape, b.shape) || DimsDiffer(a.elements, b.elements));
}

absl::Status Verify(const Graph& graph) {
  std::vector<std::string_view> inputs;
  for (const Input& input : graph.inputs()) inputs.push_back(input.value->name);
  GE_RETURN_IF_ERROR(VerifyNames("input", std::move(inputs)));
  std::vector<std::string_view> outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(output.name);
  GE_RETURN_IF_ERROR(VerifyNames("output", std::move(outputs)));
  return VerifyBody(graph);
}

absl::Status VerifyBody(const Graph& graph) {
  return GraphVerifier(graph, 0).Run();
}

}  // namespace ge::ir
