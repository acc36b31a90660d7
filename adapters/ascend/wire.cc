#include "adapters/ascend/wire.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "graph/stored_constant.h"
#include "ir/evaluate.h"
#include "ir/verifier.h"

namespace ge::ascend {
namespace {

template <typename T>
std::vector<T> ListOf(const auto& field) {
  return std::vector<T>(field.begin(), field.end());
}

DataType DataTypeOf(const wire::TensorDescriptor& proto) {
  constexpr std::array kFirstWireTypes = {
      DT_UNDEFINED, DT_FLOAT,  DT_FLOAT16, DT_INT8,  DT_UINT8,
      DT_INT16,     DT_UINT16, DT_INT32,   DT_INT64, DT_UINT32,
      DT_UINT64,    DT_BOOL,   DT_DOUBLE};
  const int64_t legacy = Find(proto.attr(), "__tensor_desc_data_type__").i();
  if (legacy == DT_STRING) return DT_DUAL;
  if (legacy > DT_STRING && legacy <= DT_COMPLEX32) {
    return static_cast<DataType>(legacy);
  }
  const int number = proto.dtype();
  if (number < 0 || number > wire::DataType_MAX) return DT_UNDEFINED;
  if (number < std::ssize(kFirstWireTypes)) return kFirstWireTypes[number];
  return static_cast<DataType>(number <= wire::DT_BF16 ? number : number + 1);
}

// A number overrides the name. A name that we do not know has no layout.
Format FormatOf(const wire::AttrDef& number, std::string_view name) {
  if (number.has_i()) return static_cast<Format>(number.i() & 0xFFFFFFF);
  if (name.empty() || name == "UNDEFINED") return FORMAT_RESERVED;
  return ParseFormat(name).value_or(FORMAT_MAX);
}

// Labels that say nothing of the layout count as ND.
Format OrNd(Format format) {
  const Format primary = GetPrimaryFormat(format);
  if (primary >= FORMAT_RESERVED && primary <= FORMAT_NULL) return FORMAT_ND;
  if (primary == FORMAT_NCL) return FORMAT_ND;
  return IsPlainFormat(format) ? primary : format;
}

ir::ValueType TensorType(DataType dtype, const auto& dims, Format format) {
  return ir::FromDesc(
      GeTensorDesc(GeShape(ListOf<int64_t>(dims)), format, dtype));
}

// An attribute named after a field overrides it.
int64_t Field(const wire::TensorDescriptor& proto, std::string_view name,
              int64_t value) {
  return Has(proto.attr(), name) ? Find(proto.attr(), name).i() : value;
}

// Nothing if the file was saved without the data.
std::optional<absl::StatusOr<FileBytes>> TakeBytes(
    const wire::OpDef& op, wire::TensorDef* tensor,
    const std::optional<FileBytes>& weights, ExternalFiles& files) {
  if (tensor != nullptr && !tensor->data().empty()) {
    const auto data =
        std::make_shared<std::string>(std::move(*tensor->mutable_data()));
    return FileBytes::Of({*data, data});
  }
  std::string location = Find(op.attr(), "location").s();
  if (location.empty()) location = Find(op.attr(), "file_path").s();
  if (!location.empty()) {
    const auto file = files.Open(location);
    if (!file.ok()) return file.status();
    const uint64_t offset = Find(op.attr(), "offset").i();
    const uint64_t length = Find(op.attr(), "length").i();
    return file->Part(offset, length > 0 ? length : file->size() - offset);
  }
  if (tensor == nullptr || !weights) return std::nullopt;
  const wire::TensorDescriptor& desc = tensor->desc();
  return weights->Part(Field(desc, "data_offset", desc.data_offset()),
                       Field(desc, "weight_size", desc.weight_size()));
}

// The earliest compiler gave logical shapes with packed layouts, and rounded
// the sizes up.
absl::Status AdaptEarliest(ir::ValueType& type, FileBytes& data) {
  const std::vector<int64_t> dims = *type.StaticShape();
  GE_ASSIGN_OR_RETURN(const std::vector<int64_t> stored,
                      StorageShape(dims, FORMAT_NCHW, type.format, type.dtype));
  GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(type.dtype, stored));
  GE_ASSIGN_OR_RETURN(data, data.Part(0, size));
  type.storage = {std::exchange(type.format, FORMAT_NCHW), ir::ToDims(stored)};
  return absl::OkStatus();
}

absl::StatusOr<Buffer> Decode(ir::ValueType type, FileBytes data,
                              bool is_earliest) {
  if (is_earliest) GE_RETURN_IF_ERROR(AdaptEarliest(type, data));
  const GeTensorDesc desc = ir::ToDesc(type);
  GE_ASSIGN_OR_RETURN(GeTensor stored,
                      TensorFromPackedBytes(type.dtype, desc.dims(), data));
  stored.SetTensorDesc(desc);
  GE_ASSIGN_OR_RETURN(const GeTensor plain, ir::Unpacked(stored));
  return plain.GetData();
}

absl::StatusOr<Descriptor> DescribeConstant(const wire::OpDef& op,
                                            const wire::TensorDef* tensor) {
  if (tensor != nullptr && tensor->has_desc())
    return ReadDescriptor(tensor->desc());
  const bool is_packed =
      op.output_desc_size() > 0 &&
      ReadDescriptor(op.output_desc(0)).value_or(Descriptor()).type.storage;
  if (op.type() == "FileConstant" && Has(op.attr(), "dtype") && !is_packed) {
    const wire::AttrDef& dtype = Find(op.attr(), "dtype");
    return Descriptor{TensorType(
        static_cast<DataType>(dtype.has_i() ? dtype.i() : dtype.dt()),
        Find(op.attr(), "shape").list().i(), FORMAT_ND)};
  }
  if (op.output_desc().empty()) return InvalidArgument("it has no descriptor");
  return ReadDescriptor(op.output_desc(0));
}

class Wiring {
 public:
  absl::StatusOr<WiredGraph> Run(const wire::GraphDef& graph) && {
    for (const wire::OpDef& op : graph.op()) {
      if (!by_name_.emplace(op.name(), &op).second) {
        return InvalidArgument("two nodes are named ", Quoted(op.name()));
      }
    }
    for (const wire::OpDef& op : graph.op()) GE_RETURN_IF_ERROR(Place(op));
    for (const std::string& output : graph.output()) {
      // Compiling can leave names here whose nodes are gone.
      wired_.listed_outputs.push_back(Parse(output).value_or(Edge()));
    }
    return std::move(wired_);
  }

 private:
  enum class Mark { kNew, kOpen, kPlaced };

  absl::StatusOr<Edge> Parse(std::string_view text) const {
    if (text.empty()) return Edge();
    const size_t colon = text.rfind(':');
    int port = 0;
    if (colon == text.npos ||
        !absl::SimpleAtoi(ToAbsl(text.substr(colon + 1)), &port) ||
        port < Edge::kControl || port >= kMaxResults) {
      return InvalidArgument("expected an input such as \"node:0\", got ",
                             Quoted(text));
    }
    const auto found = by_name_.find(text.substr(0, colon));
    if (found == by_name_.end()) {
      return InvalidArgument("input ", Quoted(text), " names no node");
    }
    // The way back in one of TensorFlow's old loops, whose nodes are opaque.
    if (found->second->type().ends_with("NextIteration")) return Edge();
    return Edge{found->second, port};
  }

  // Places `root` after all that it depends on.
  absl::Status Place(const wire::OpDef& root) {
    std::vector<std::pair<WiredNode, int>> path;  // With the next input.
    const auto open = [&](const wire::OpDef* op) {
      if (marks_[op] != Mark::kNew) return;
      marks_[op] = Mark::kOpen;
      path.emplace_back(WiredNode{op}, 0);
    };
    for (open(&root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next == node.op->input_size()) {
        marks_[node.op] = Mark::kPlaced;
        wired_.nodes.push_back(std::move(node));
        path.pop_back();
        continue;
      }
      const absl::StatusOr<Edge> edge = Parse(node.op->input(next++));
      if (!edge.ok()) {
        return WithContext(edge.status(), "node " + Quoted(node.op->name()));
      }
      if (edge->port != Edge::kControl) node.inputs.push_back(*edge);
      if (edge->producer == nullptr) continue;
      if (marks_[edge->producer] == Mark::kOpen) {
        return InvalidArgument("node ", Quoted(edge->producer->name()),
                               " depends on itself");
      }
      open(edge->producer);
    }
    return absl::OkStatus();
  }

  std::unordered_map<std::string_view, const wire::OpDef*> by_name_;
  std::unordered_map<const wire::OpDef*, Mark> marks_;
  WiredGraph wired_;
};

}  // namespace

const wire::AttrDef& Find(const WireAttributes& attributes,
                          std::string_view name) {
  for (const wire::Attribute& attribute : attributes) {
    if (attribute.key() == name) return attribute.value();
  }
  return wire::AttrDef::default_instance();
}

bool Has(const WireAttributes& attributes, std::string_view name) {
  return Find(attributes, name).value_case() != wire::AttrDef::VALUE_NOT_SET;
}

std::optional<ForeignValue> ReadValue(const wire::AttrDef& attribute) {
  if (attribute.has_i()) return int64_t{attribute.i()};
  if (attribute.has_dt()) return int64_t{attribute.dt()};
  if (attribute.has_b()) return int64_t{attribute.b()};
  if (attribute.has_f()) return double{attribute.f()};
  if (attribute.has_s()) return attribute.s();
  const wire::AttrDef::ListValue& list = attribute.list();
  if (!list.f().empty()) return ListOf<double>(list.f());
  if (!list.s().empty()) return ListOf<std::string>(list.s());
  std::vector<int64_t> integers = ListOf<int64_t>(list.i());
  for (const auto& row : attribute.list_list_int().list_list_i()) {
    integers.insert(integers.end(), row.list_i().begin(), row.list_i().end());
  }
  if (integers.empty()) return std::nullopt;
  return integers;
}

std::optional<ForeignValue> ReadRareValue(const wire::AttrDef& attribute) {
  if (attribute.has_bt()) return attribute.bt();
  const wire::AttrDef::ListValue& list = attribute.list();
  if (!list.b().empty()) return ListOf<int64_t>(list.b());
  if (!list.dt().empty()) return ListOf<int64_t>(list.dt());
  if (!list.bt().empty()) return ListOf<std::string>(list.bt());
  return std::nullopt;
}

absl::StatusOr<Descriptor> ReadDescriptor(const wire::TensorDescriptor& proto) {
  const WireAttributes& attributes = proto.attr();
  const DataType dtype = DataTypeOf(proto);
  const Format format =
      OrNd(FormatOf(Find(attributes, "format_for_int"), proto.layout()));
  const Format origin_format =
      OrNd(FormatOf(Find(attributes, "origin_format_for_int"),
                    Find(attributes, "origin_format").s()));
  const auto& origin_dims = Find(attributes, "origin_shape").list().i();
  const bool has_origin =
      !origin_dims.empty() || Find(attributes, "origin_shape_initialized").b();

  const ir::ValueType stored = TensorType(dtype, proto.shape().dim(), format);
  const ir::ValueType origin = TensorType(
      dtype, origin_dims,
      origin_format == FORMAT_ND && IsPlainFormat(format) ? format
                                                          : origin_format);
  Descriptor desc = {.type = stored,
                     .is_inferred = has_origin || !proto.shape().dim().empty(),
                     .lacks_origin = !has_origin && !IsPlainFormat(format)};
  if (has_origin && format != FORMAT_ND && format != origin.format) {
    desc.type = origin;
    desc.type.storage = {format, stored.shape.value_or(ir::Dims{ir::Dim()})};
  } else if (has_origin && origin.ElementCount() == stored.ElementCount()) {
    desc.type = origin;
  }
  GE_RETURN_IF_ERROR(ir::VerifyType(desc.type));
  return desc;
}

bool IsConstant(const wire::OpDef& op) {
  return op.type() == "Const" || op.type() == "Constant" ||
         op.type() == "FileConstant";
}

absl::StatusOr<ir::ConstantPtr> TakeConstant(
    wire::OpDef& op, const std::optional<FileBytes>& weights,
    ExternalFiles& files, SharingBudget& sharing) {
  wire::TensorDef* tensor = nullptr;
  for (wire::Attribute& attribute : *op.mutable_attr()) {
    if (attribute.key() == "value" && attribute.value().has_t()) {
      tensor = attribute.mutable_value()->mutable_t();
    }
  }
  GE_ASSIGN_OR_RETURN(const Descriptor desc, DescribeConstant(op, tensor));
  const ir::ValueType& type = desc.type;
  if (ElementSize(type.dtype) == 0) {
    return Unimplemented("constants of type ", type.dtype,
                         " are not supported");
  }
  const auto dims = type.StaticShape();
  if (!dims) return InvalidArgument("expected a fixed shape, got ", type);
  GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(type.dtype, *dims));
  auto data = size == 0 ? FileBytes() : TakeBytes(op, tensor, weights, files);
  ir::Constant::Loader loader;
  if (data) {
    if (data->ok()) GE_RETURN_IF_ERROR(sharing.Charge(**data));
    loader = [type, data = *std::move(data),
              is_earliest = desc.lacks_origin && weights] {
      return data.ok() ? Decode(type, *data, is_earliest) : data.status();
    };
  }
  GeTensorDesc logical(GeShape(*dims), FORMAT_ND, type.dtype);
  logical.SetName(op.name());
  return ir::OpenConstant(std::move(logical), std::move(loader));
}

absl::StatusOr<WiredGraph> Wire(const wire::GraphDef& graph) {
  return Wiring().Run(graph);
}

}  // namespace ge::ascend
