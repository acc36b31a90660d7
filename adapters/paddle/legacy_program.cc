#include <algorithm>
#include <climits>
#include <optional>
#include <utility>

#include "adapters/paddle/operators.h"
#include "adapters/paddle/program.h"
#include "base/limits.h"
#include "proto/arena_message.h"
#include "proto/gearshift_paddle.pb.h"

namespace ge::paddle {
namespace {

namespace wire = gearshift::paddle_wire;

struct NamedType {
  int64_t code;
  std::string_view name;
  DataType dtype;
};

constexpr NamedType kDataTypes[] = {
    {0, "bool", DT_BOOL},
    {1, "int16", DT_INT16},
    {2, "int32", DT_INT32},
    {3, "int64", DT_INT64},
    {4, "float16", DT_FLOAT16},
    {5, "float32", DT_FLOAT},
    {6, "float64", DT_DOUBLE},
    {19, "size_t", DT_UINT64},
    {20, "uint8", DT_UINT8},
    {21, "int8", DT_INT8},
    {22, "bfloat16", DT_BF16},
    {37, "uint32", DT_UINT32},
    {38, "uint64", DT_UINT64},
    {32, "float8_e4m3fn", DT_FLOAT8_E4M3FN},
    {33, "float8_e5m2", DT_FLOAT8_E5M2},
};

enum VariableKind { kDenseTensor = 7, kFeed = 9, kFetch = 10, kRaw = 17 };

enum AttributeType {
  kInt = 0,
  kFloat = 1,
  kString = 2,
  kInts = 3,
  kFloats = 4,
  kStrings = 5,
  kBool = 6,
  kBools = 7,
  kLong = 9,
  kLongs = 11,
  kDoubles = 12,
  kVariable = 13,
  kVariables = 14,
  kDouble = 15,
  kScalar = 16,
  kScalars = 17,
};

// Attributes with no bearing on an inference result. A trailing * matches any
// rest.
constexpr std::string_view kBookkeeping[] = {
    "op_*", "@*", "is_test", "name", "force_cpu", "place_type", "in_dtype",
    "inplace", "x_data_format", "y_data_format", "is_sparse", "is_distributed",
    "remote_prefetch", "trainer_id", "height_sections", "grad_inplace", "slot",
    // The choice of a kernel.
    "use_cudnn", "use_mkldnn", "use_onednn", "use_addto", "use_xpu", "mkldnn_*",
    "onednn_*", "workspace_size_MB", "exhaustive_search", "use_quantizer",
    "force_fp32_output",
    // Statistics for a quantiser.
    "with_quant_attr", "out_threshold", "Scale_*", "scale_x", "scale_y",
    "scale_out", "skip_quant"};

bool IsBookkeeping(std::string_view name) {
  return std::ranges::any_of(kBookkeeping, [&](std::string_view pattern) {
    if (!pattern.ends_with('*')) return name == pattern;
    return name.starts_with(pattern.substr(0, pattern.size() - 1));
  });
}

// Exporters list each fusion that an operator could have, switched off.
bool IsUnusedFusion(const wire::Attr& attr) {
  const std::string& name = attr.name();
  if (name == "fuse_brelu_threshold") return true;
  return (name.starts_with("fuse") || name == "act") && !attr.b() &&
         attr.f() == 0 && attr.s().empty() && attr.ints().empty();
}

double NumberOf(const wire::Scalar& scalar) {
  if (scalar.has_r()) return scalar.r();
  return static_cast<double>(scalar.has_i() ? scalar.i() : scalar.b());
}

template <typename T>
std::optional<ForeignValue> ListOf(const auto& field) {
  if (field.empty()) return std::nullopt;
  return std::vector<T>(field.begin(), field.end());
}

// Nothing for an empty list, and for the kinds that no operator of ours reads.
std::optional<ForeignValue> ValueOf(const wire::Attr& attr) {
  switch (attr.type()) {
    case kInt:
      if (!attr.name().ends_with("dtype")) return int64_t{attr.i()};
      if (attr.i() < 0) return std::nullopt;
      return ir::ValueType{.dtype = DataTypeFromCode(attr.i())};
    case kLong:
      return int64_t{attr.l()};
    case kBool:
      return int64_t{attr.b()};
    case kFloat:
      return double{attr.f()};
    case kDouble:
      return attr.float64();
    case kScalar:
      return NumberOf(attr.scalar());
    case kString:
      return attr.s();
    case kInts:
      return ListOf<int64_t>(attr.ints());
    case kLongs:
      return ListOf<int64_t>(attr.longs());
    case kBools:
      return ListOf<int64_t>(attr.bools());
    case kFloats:
      return ListOf<double>(attr.floats());
    case kDoubles:
      return ListOf<double>(attr.float64s());
    case kScalars: {
      std::vector<double> numbers;
      for (const auto& each : attr.scalars()) numbers.push_back(NumberOf(each));
      return ListOf<double>(numbers);
    }
    default:
      return std::nullopt;
  }
}

// Any attribute may matter to an operator that we do not know. One that a known
// operator would not be given gets an "@", which keeps it from a custom op too.
void KeepAttribute(const wire::Attr& attr, Operation& op) {
  if (attr.name().starts_with("op_")) return;  // Roles and call stacks.
  std::optional<ForeignValue> value = attr.type() == kStrings
                                          ? ListOf<std::string>(attr.strings())
                                          : ValueOf(attr);
  const bool hidden =
      !value || IsBookkeeping(attr.name()) || IsUnusedFusion(attr);
  op.attributes.emplace_back(
      StrCat(hidden ? "@" : "", attr.name()),
      std::move(value).value_or(attr.SerializeAsString()));
}

std::vector<Slot> ReadSlots(const auto& field) {
  std::vector<Slot> slots;
  for (const wire::Slot& slot : field) {
    if (slot.arguments().empty()) continue;
    slots.push_back(
        {slot.parameter(), {slot.arguments().begin(), slot.arguments().end()}});
  }
  return slots;
}

// An attribute that names variables becomes an input.
Operation ReadOperation(const wire::OpDesc& desc) {
  Operation op = {.type = desc.type(),
                  .inputs = ReadSlots(desc.inputs()),
                  .outputs = ReadSlots(desc.outputs())};
  const bool known = FindSignature(op.type) != nullptr;
  for (const wire::Attr& attr : desc.attrs()) {
    if (!known && attr.type() != kVariable && attr.type() != kVariables) {
      KeepAttribute(attr, op);
      continue;
    }
    if (IsBookkeeping(attr.name()) || IsUnusedFusion(attr)) continue;
    if (attr.type() == kVariable) {
      op.inputs.push_back({attr.name(), {attr.var_name()}});
    } else if (attr.type() == kVariables && !attr.vars_name().empty()) {
      op.inputs.push_back(
          {attr.name(), {attr.vars_name().begin(), attr.vars_name().end()}});
    } else if (std::optional<ForeignValue> value = ValueOf(attr)) {
      op.attributes.emplace_back(attr.name(), *std::move(value));
    }
  }
  return op;
}

absl::Status AddVariable(const wire::VarDesc& variable, Program& program) {
  const int kind = variable.type().kind();
  if (kind == kFeed || kind == kFetch || kind == kRaw) return absl::OkStatus();
  if (kind != kDenseTensor) {
    if (!variable.persistable()) return absl::OkStatus();
    return Unimplemented("parameters of kind ", kind, " are not supported");
  }
  const wire::TensorDesc& desc = variable.type().dense_tensor().tensor();
  GE_ASSIGN_OR_RETURN(program.types[variable.name()],
                      RecordedType(DataTypeFromCode(desc.data_type()),
                                   {desc.dims().begin(), desc.dims().end()}));
  if (variable.persistable()) {
    program.parameters.push_back({variable.name(), variable.name()});
  }
  return absl::OkStatus();
}

// For a feed or a fetch, with the slots that name its variable.
absl::Status AddPort(const wire::OpDesc& op, const std::vector<Slot>& slots,
                     std::map<int64_t, Port>& ports) {
  const auto column = std::ranges::find(op.attrs(), "col", &wire::Attr::name);
  if (slots.empty() || column == op.attrs().end()) {
    return InvalidArgument("a ", op.type(), " lacks its variable or column");
  }
  const std::string& name = slots[0].variables[0];
  if (ports.emplace(column->i(), Port{name, name}).second) {
    return absl::OkStatus();
  }
  return InvalidArgument(op.type(), " column ", column->i(), " is given twice");
}

}  // namespace

ir::ValueType Program::TypeOf(const std::string& variable) const {
  const auto found = types.find(variable);
  return found != types.end() ? found->second : ir::ValueType();
}

DataType DataTypeFromCode(int64_t code) {
  const auto* found = std::ranges::find(kDataTypes, code, &NamedType::code);
  return found != std::end(kDataTypes) ? found->dtype : DT_UNDEFINED;
}

DataType DataTypeFromName(std::string_view name) {
  const auto* found = std::ranges::find(kDataTypes, name, &NamedType::name);
  return found != std::end(kDataTypes) ? found->dtype : DT_UNDEFINED;
}

absl::StatusOr<ir::ValueType> RecordedType(DataType dtype,
                                           const std::vector<int64_t>& dims) {
  if (std::ssize(dims) > kMaxRank) {
    return ResourceExhausted("the rank is ", dims.size(), "; the limit is ",
                             kMaxRank);
  }
  ir::Dims shape;
  for (const int64_t dim : dims) {
    if (dim > kMaxElements) {
      return ResourceExhausted("the shape ", FormatList(dims), " is too large");
    }
    shape.push_back(dim < 0 ? ir::Dim() : dim);
  }
  return ir::ValueType::Tensor(dtype, std::move(shape));
}

// A first block, which starts with its index, 0.
bool LooksLikeLegacyProgram(std::string_view bytes) {
  constexpr size_t kMaxLengthBytes = 5;
  if (!bytes.starts_with('\x0a') || bytes.substr(1).starts_with('\0')) {
    return false;
  }
  for (size_t i = 1; i <= kMaxLengthBytes && i < bytes.size(); ++i) {
    if ((bytes[i] & 0x80) != 0) continue;
    return bytes.substr(i + 1).starts_with(std::string_view("\x08\0", 2));
  }
  return false;
}

absl::StatusOr<Program> ReadLegacyProgram(std::string_view bytes) {
  const ArenaMessage<wire::ProgramDesc> message;
  wire::ProgramDesc& desc = *message;
  if (bytes.size() > INT_MAX ||
      !desc.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      desc.blocks().empty()) {
    return DataLoss("the Paddle program is cut short or damaged");
  }
  Program program;
  for (const wire::VarDesc& variable : desc.blocks(0).vars()) {
    GE_RETURN_IF_ERROR(
        WithContext(AddVariable(variable, program),
                    StrCat("variable ", Quoted(variable.name()))));
  }
  for (const wire::OpDesc& op : desc.blocks(0).ops()) {
    if (op.type() == "feed") {
      GE_RETURN_IF_ERROR(AddPort(op, ReadSlots(op.outputs()), program.inputs));
    } else if (op.type() == "fetch") {
      GE_RETURN_IF_ERROR(AddPort(op, ReadSlots(op.inputs()), program.outputs));
    } else {
      program.operations.push_back(ReadOperation(op));
    }
  }
  return program;
}

}  // namespace ge::paddle
