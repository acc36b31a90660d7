#include "engine/runtime/input_checker.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "engine/kernel/executor.h"
#include "engine/kernel/kernel.h"
#include "ir/evaluate.h"

namespace ge::engine {
namespace {

using ir::Datum;
using ir::Dim;
using ir::ValueType;

std::string Spell(const ValueType& type) {
  const std::string shape =
      type.shape ? FormatList(*type.shape) : "of any shape";
  return StrCat(type.is_sequence ? "a sequence of " : "", type.dtype, " ",
                shape);
}

absl::Status Mismatch(const ir::Value& input, const Datum& datum,
                      std::string_view detail = "") {
  const ValueType given = datum.is_tensor()
                              ? ir::FromDesc(datum.tensor().GetTensorDesc())
                              : ExactType(datum);
  return InvalidArgument("input ", Quoted(input.name), " must be ",
                         Spell(input.type), ", got ", Spell(given), detail);
}

size_t LogicalRank(const Datum& datum) {
  const GeTensorDesc& desc = datum.tensor().GetTensorDesc();
  return desc.IsOriginShapeInitialized() ? desc.origin_dims().size()
                                         : desc.dims().size();
}

int64_t LogicalExtent(const Datum& datum, size_t axis) {
  const GeTensorDesc& desc = datum.tensor().GetTensorDesc();
  return desc.IsOriginShapeInitialized() ? desc.origin_dims()[axis]
                                         : desc.dims()[axis];
}

absl::StatusOr<GeTensor> Normalized(GeTensor tensor,
                                    const ValueType& declared) {
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  const auto address = reinterpret_cast<uintptr_t>(tensor.GetData().data());
  const int64_t alignment = ElementSize(TypeOf(tensor));
  if (alignment > 1 && address % alignment != 0) tensor = tensor.Clone();
  if (!declared.storage) return ir::Unpacked(tensor);

  // A packed input may come without a descriptor that says so.
  const bool labelled = tensor.GetTensorDesc().IsOriginShapeInitialized();
  if (!labelled && TypeOf(tensor) == declared.dtype &&
      ir::ToDims(DimsOf(tensor)) == declared.storage->shape) {
    return GeTensor::FromBuffer(ToDesc(declared), tensor.GetData());
  }
  GE_ASSIGN_OR_RETURN(const GeTensor plain, ir::Unpacked(tensor));
  return StoreAs(plain, declared);
}

absl::StatusOr<Datum> Normalized(const Datum& given, const ir::Input& input) {
  const ValueType& declared = input.value->type;
  if (HasOtherRank(given, declared)) {
    return Normalized(Reshaped(given.tensor(), *declared.StaticShape()),
                      declared);
  }
  if (given.is_tensor()) return Normalized(given.tensor(), declared);
  if (given.is_sequence()) {
    // An empty sequence cannot tell its type.
    ir::Sequence sequence = {.dtype = declared.dtype};
    for (const GeTensor& tensor : given.sequence().tensors) {
      if (TypeOf(tensor) != declared.dtype) {
        return InvalidArgument("expected a sequence of ", declared.dtype,
                               ", got a tensor of ", TypeOf(tensor));
      }
      GE_ASSIGN_OR_RETURN(const GeTensor item, Normalized(tensor, declared));
      sequence.tensors.push_back(item);
    }
    return sequence;
  }
  if (!input.default_value) return given;
  GE_ASSIGN_OR_RETURN(const GeTensor fallback, input.default_value->tensor());
  return Normalized(fallback, declared);
}

absl::Status CheckKind(const ir::Value& input, const Datum& datum) {
  const ValueType& type = input.type;
  if (!datum.has_value()) {
    if (type.is_optional) return absl::OkStatus();
    return InvalidArgument("input ", Quoted(input.name),
                           " is missing; expected ", Spell(type));
  }
  if (datum.is_sequence() != type.is_sequence) return Mismatch(input, datum);
  if (datum.is_sequence()) return absl::OkStatus();
  const bool rank_fits =
      !type.shape || LogicalRank(datum) == type.shape->size();
  return datum.dtype() == type.dtype && rank_fits ? absl::OkStatus()
                                                  : Mismatch(input, datum);
}

}  // namespace

bool IsSingleElement(const ValueType& type) {
  return type.is_tensor() && !type.storage &&
         (type.rank() == 0 || (type.rank() == 1 && type.dim(0) == 1));
}

bool HasOtherRank(const Datum& given, const ValueType& declared) {
  return given.is_tensor() && given.rank() != declared.rank() &&
         (given.rank() == 0 || declared.rank() == 0) && given.count() == 1 &&
         IsSingleElement(declared);
}

InputChecker::InputChecker(const ir::Graph& graph, bool allows_device_memory)
    : graph_(graph), allows_device_memory_(allows_device_memory) {
  for (size_t input = 0; input < graph.inputs().size(); ++input) {
    const auto& [value, default_value] = graph.inputs()[input];
    const ValueType& type = value->type;
    needs_no_value_.push_back(default_value && !value->is_used() &&
                              type.StaticShape());
    if (!type.is_tensor() || !type.shape) continue;
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      if (const auto symbol = (*type.shape)[axis].symbol()) {
        definitions_.push_back({*symbol, input, axis});
      }
    }
  }
  std::ranges::sort(definitions_, {}, [](const Definition& d) {
    return std::tie(d.symbol, d.input, d.axis);
  });
}

const InputChecker::Definition* InputChecker::Find(
    std::string_view symbol) const {
  const auto found =
      std::ranges::equal_range(definitions_, symbol, {}, &Definition::symbol);
  return found.empty() ? nullptr : &found.front();
}

absl::Status InputChecker::CheckExtents(ir::Arguments inputs,
                                        size_t index) const {
  const ir::Value& input = *graph_.inputs()[index].value;
  if (!inputs[index].is_tensor() || !input.type.shape) return absl::OkStatus();
  for (size_t axis = 0; axis < input.type.shape->size(); ++axis) {
    const Definition* source = nullptr;
    const Dim expected =
        (*input.type.shape)[axis].Substitute([&](std::string_view symbol) {
          source = Find(symbol);
          return source
                     ? Dim(LogicalExtent(inputs[source->input], source->axis))
                     : Dim();
        });
    if (!Differ(expected, LogicalExtent(inputs[index], axis))) continue;
    if (source == nullptr) return Mismatch(input, inputs[index]);
    return Mismatch(input, inputs[index],
                    StrCat(", but axis ", source->axis, " of input ",
                           Quoted(graph_.inputs()[source->input].value->name),
                           " makes ", source->symbol, " ",
                           LogicalExtent(inputs[source->input], source->axis),
                           "; the ONNX model itself, unlike a saved or "
                           "optimised graph, lets them differ"));
  }
  return absl::OkStatus();
}

absl::Status InputChecker::CheckTypes(ir::Arguments inputs) const {
  if (inputs.size() != graph_.inputs().size()) {
    return InvalidArgument("the model takes ", graph_.inputs().size(),
                           " inputs, got ", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (needs_no_value_[i] && !inputs[i].has_value()) continue;
    GE_RETURN_IF_ERROR(CheckKind(*graph_.inputs()[i].value, inputs[i]));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    GE_RETURN_IF_ERROR(CheckExtents(inputs, i));
  }
  return absl::OkStatus();
}

absl::Status InputChecker::Accept(ir::Arguments given,
                                  ir::Data& accepted) const {
  accepted.resize(given.size());
  for (size_t i = 0; i < std::min(given.size(), graph_.inputs().size()); ++i) {
    if (needs_no_value_[i] && !given[i].has_value()) continue;
    const ir::Input& input = graph_.inputs()[i];
    absl::StatusOr<Datum> datum = allows_device_memory_ && IsOnDevice(given[i])
                                      ? given[i]
                                      : Normalized(given[i], input);
    if (!datum.ok()) {
      return WithContext(datum.status(),
                         StrCat("input ", Quoted(input.value->name)));
    }
    accepted[i] = *std::move(datum);
  }
  return CheckTypes(accepted);
}

}  // namespace ge::engine
