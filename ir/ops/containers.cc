#include "ir/ops/containers.h"

#include <utility>

#include "formats/cast.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/movement.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

absl::Status RequireSequence(const ValueType& type) {
  if (type.is_sequence && !type.is_optional) return absl::OkStatus();
  return InvalidArgument("expected a sequence, got ", type);
}

absl::Status RequireSequenceAndPosition(const Operands& in) {
  GE_RETURN_IF_ERROR(RequireSequence(in[0]));
  if (!in[1].is_tensor()) {
    return InvalidArgument("the position must be a tensor, got ", in[1]);
  }
  GE_RETURN_IF_ERROR(RequireIndexType(in[1], "the position"));
  return RequireScalar(in[1], "the position");
}

ValueType SequenceLike(const ValueType& type) {
  return {.dtype = type.dtype, .shape = type.shape, .is_sequence = true};
}

// `slack` is 1 where the end of the sequence is a position too.
absl::StatusOr<int64_t> ReadPosition(Arguments in, int64_t slack = 0) {
  const int64_t length = std::ssize(in[0].sequence().tensors);
  const int64_t position = ReadAs<int64_t>(in[1])[0];
  if (position < -length || position >= length + slack) {
    return InvalidArgument("position ", position,
                           " is out of range for a sequence of ", length);
  }
  return FromStart(position, length);
}

}  // namespace

absl::StatusOr<ValueType> SequenceEmpty::Infer(const Operands& /*in*/) const {
  if (dtype != DT_STRING) GE_RETURN_IF_ERROR(CountBytes(dtype, {}).status());
  return SequenceLike(
      ValueType::Tensor(dtype, ranked ? std::optional(shape) : std::nullopt));
}

absl::Status SequenceEmpty::Reference(Arguments /*in*/, Results out) const {
  out[0] = Sequence{dtype};
  return absl::OkStatus();
}

absl::StatusOr<ValueType> SequenceOf::Infer(const Operands& in) const {
  ValueType common = in[0];
  for (size_t i = 1; i < in.size(); ++i) {
    GE_ASSIGN_OR_RETURN(common, EitherType(common, in[i]));
  }
  return SequenceLike(common);
}

absl::Status SequenceOf::Reference(Arguments in, Results out) const {
  Sequence sequence = {in[0].dtype()};
  for (const Datum& item : in) sequence.tensors.push_back(item.tensor());
  out[0] = std::move(sequence);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> SequenceLength::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSequence(in[0]));
  return ValueType::Tensor(DT_INT64, Dims());
}

absl::Status SequenceLength::Reference(Arguments in, Results out) const {
  out[0] = MakeTensor<int64_t>({}, {std::ssize(in[0].sequence().tensors)});
  return absl::OkStatus();
}

absl::StatusOr<ValueType> SequenceAt::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSequenceAndPosition(in));
  return TensorLike(in[0]);
}

absl::Status SequenceAt::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const int64_t position, ReadPosition(in));
  out[0] = in[0].sequence().tensors[position];
  return absl::OkStatus();
}

absl::StatusOr<ValueType> SequenceInsert::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSequenceAndPosition(in));
  GE_ASSIGN_OR_RETURN(const ValueType common,
                      EitherType(TensorLike(in[0]), in[2]));
  if (!common.is_tensor()) {
    return InvalidArgument("expected a tensor to insert, got ", in[2]);
  }
  return SequenceLike(common);
}

absl::Status SequenceInsert::Reference(Arguments in, Results out) const {
  Data shared(in.begin(), in.end());
  return Run(shared, out);
}

absl::Status SequenceInsert::Run(OwnedArguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const int64_t position, ReadPosition(in, /*slack=*/1));
  out[0] = std::exchange(in[0], {});
  auto& tensors = out[0].mutable_sequence().tensors;
  tensors.insert(tensors.begin() + position, in[2].tensor());
  return absl::OkStatus();
}

absl::StatusOr<ValueType> SequenceErase::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSequenceAndPosition(in));
  return SequenceLike(in[0]);
}

absl::Status SequenceErase::Reference(Arguments in, Results out) const {
  Data shared(in.begin(), in.end());
  return Run(shared, out);
}

absl::Status SequenceErase::Run(OwnedArguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const int64_t position, ReadPosition(in));
  out[0] = std::exchange(in[0], {});
  auto& tensors = out[0].mutable_sequence().tensors;
  tensors.erase(tensors.begin() + position);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> SequenceConcat::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSequence(in[0]));
  ValueType result = TensorLike(in[0]);
  if (!result.shape) return result;
  GE_ASSIGN_OR_RETURN(const int64_t at,
                      NormalizeAxis(axis, result.rank() + (stack ? 1 : 0)));
  if (stack) result.shape->emplace(result.shape->begin() + at);
  (*result.shape)[at] = Dim();
  return result;
}

absl::Status SequenceConcat::Reference(Arguments in, Results out) const {
  Data parts;
  for (const GeTensor& tensor : in[0].sequence().tensors) {
    Extents dims = DimsOf(tensor);
    if (stack) {
      GE_ASSIGN_OR_RETURN(const int64_t at,
                          NormalizeAxis(axis, std::ssize(dims) + 1));
      dims.insert(dims.begin() + at, 1);
    }
    parts.emplace_back(Reshaped(tensor, std::move(dims)));
  }
  if (parts.empty()) return InvalidArgument("the sequence is empty");
  GE_ASSIGN_OR_RETURN(const Data joined,
                      EvaluateOp(*MakeOp(Concat{axis}), parts));
  out[0] = joined[0];
  return absl::OkStatus();
}

absl::StatusOr<ValueType> CastEach::Infer(const Operands& in) const {
  // An empty optional has no type in a run.
  const DataType from = in[0].dtype == DT_UNDEFINED ? to : in[0].dtype;
  GE_RETURN_IF_ERROR(CheckCastable(from, to));
  return ValueType{.dtype = to,
                   .shape = in[0].shape,
                   .is_sequence = in[0].is_sequence,
                   .is_optional = in[0].is_optional};
}

absl::Status CastEach::Reference(Arguments in, Results out) const {
  if (in[0].is_tensor()) {
    GE_ASSIGN_OR_RETURN(out[0], CastTensor(in[0].tensor(), to));
  } else if (in[0].is_sequence()) {
    Sequence cast = {.dtype = to};
    for (const GeTensor& tensor : in[0].sequence().tensors) {
      GE_ASSIGN_OR_RETURN(cast.tensors.emplace_back(), CastTensor(tensor, to));
    }
    out[0] = std::move(cast);
  }
  return absl::OkStatus();
}

absl::StatusOr<ValueType> OptionalOf::Infer(const Operands& in) const {
  ValueType result = {.dtype = dtype, .is_sequence = sequence};
  if (in.has(0)) {
    result = in[0].is_sequence ? SequenceLike(in[0]) : TensorLike(in[0]);
  }
  result.is_optional = true;
  return result;
}

absl::Status OptionalOf::Reference(Arguments in, Results out) const {
  out[0] = in[0];
  return absl::OkStatus();
}

absl::StatusOr<ValueType> HasValue::Infer(const Operands& /*in*/) const {
  return ValueType::Tensor(DT_BOOL, Dims());
}

absl::Status HasValue::Reference(Arguments in, Results out) const {
  WriteTo<int64_t>(out[0], {in[0].has_value() ? 1 : 0});
  return absl::OkStatus();
}

absl::StatusOr<ValueType> ValueOf::Infer(const Operands& in) const {
  return in[0].is_sequence ? SequenceLike(in[0]) : TensorLike(in[0]);
}

absl::Status ValueOf::Reference(Arguments in, Results out) const {
  if (!in[0].has_value()) return InvalidArgument("the optional is empty");
  out[0] = in[0];
  return absl::OkStatus();
}

void AddContainerOps(OpDefinitions& ops) {
  AddOps<CastEach, HasValue, OptionalOf, SequenceAt, SequenceConcat,
         SequenceEmpty, SequenceErase, SequenceInsert, SequenceLength,
         SequenceOf, ValueOf>(ops);
}

}  // namespace ge::ir
