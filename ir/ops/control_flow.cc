#include "ir/ops/control_flow.h"

#include <algorithm>
#include <utility>

#include "base/interruption.h"
#include "base/memory_limit.h"
#include "graph/graph.h"
#include "graph/string_tensor.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// About what a tensor takes beside its data.
constexpr size_t kBytesPerItem = 512;

absl::Status RequireOne(const ValueType& type, DataType dtype,
                        std::string_view what) {
  if (type.is_tensor() && type.dtype == DT_UNDEFINED) return absl::OkStatus();
  if (!type.is_tensor()) {
    return InvalidArgument(what, " must be a tensor, got ", type);
  }
  GE_RETURN_IF_ERROR(RequireDataType(type, dtype, what));
  return RequireScalar(type, what);
}

// The operands from `first` on are the body's inputs from `skipped` on.
absl::Status CheckBody(const GraphPtr& body, std::string_view name,
                       const Operands& in, size_t first, size_t skipped) {
  if (!body) return InvalidArgument("attribute ", Quoted(name), " is required");
  const size_t count = in.size() - first + skipped;
  if (body->inputs().size() != count) {
    return InvalidArgument(name, " must take ", count, " inputs, got ",
                           body->inputs().size());
  }
  for (size_t i = skipped; i < count; ++i) {
    GE_RETURN_IF_ERROR(WithContext(
        EitherType(body->inputs()[i].value->type, in[first + i - skipped])
            .status(),
        StrCat("input ", i, " of ", name)));
  }
  return absl::OkStatus();
}

const ValueType& OutputType(const Graph& body, size_t i) {
  return body.outputs()[i].value->type;
}

absl::StatusOr<bool> ReadCondition(const Datum& condition) {
  // Making its type would cost more than the rest of a short iteration.
  if (!condition.is_tensor() || condition.dtype() != DT_BOOL ||
      condition.rank() != 0) {
    GE_RETURN_IF_ERROR(
        RequireOne(ExactType(condition), DT_BOOL, "the condition"));
  }
  return condition.bytes()[0] != 0;
}

absl::StatusOr<Data> RunReference(const Graph& body, OwnedArguments arguments) {
  return EvaluateGraph(body, arguments);
}

// Known only where the condition cannot end the loop.
Dim CountIterations(const Graph& body, const Operands& in) {
  const auto is_true = [](const ValueType& condition) {
    return condition.StaticElements() == std::vector<int64_t>{1};
  };
  if (!is_true(in[1]) || !is_true(OutputType(body, 0)) || !in[0].elements ||
      in[0].elements->front() == INT64_MAX) {
    return {};
  }
  return Larger(in[0].elements->front(), 0);
}

// The shape that an item would have had, with 0 for what is unknown.
Extents ShapeOfNoItem(const Graph& body, Arguments arguments, size_t output) {
  Types types;
  std::vector<const ValueType*> inputs;
  for (const Datum& argument : arguments) types.push_back(ExactType(argument));
  for (const ValueType& type : types) inputs.push_back(&type);
  const absl::StatusOr<Types> exact = InferGraph(body, Operands(inputs));
  const ValueType& stored = OutputType(body, output);
  const ValueType& item =
      exact.ok() && (*exact)[output].shape ? (*exact)[output] : stored;
  Extents dims;
  for (const Dim& dim : item.shape.value_or(Dims())) {
    dims.push_back(std::max<int64_t>(dim.value(), 0));
  }
  return dims;
}

absl::StatusOr<GeTensor> Stack(const Sequence& items, Extents dims) {
  for (const GeTensor& item : items.tensors) {
    if (DimsOf(item) == dims) continue;
    return InvalidArgument("every iteration must give one shape, got ",
                           FormatList(dims), " and ", FormatList(DimsOf(item)));
  }
  const int64_t count = CountElements(dims).value_or(0);
  dims.insert(dims.begin(), std::ssize(items.tensors));
  if (items.dtype == DT_STRING) {
    return MakeStringTensor(dims, [&](int64_t at) {
      return StringAt(items.tensors[at / count], at % count);
    });
  }
  GE_ASSIGN_OR_RETURN(GeTensor stack, AllocateTensor(items.dtype, dims));
  uint8_t* target = stack.MutableData().data();
  for (const GeTensor& item : items.tensors) {
    target = std::ranges::copy(ElementsOf<uint8_t>(item), target).out;
  }
  return stack;
}

absl::Status Append(const Datum& item, Sequence& items) {
  if (!item.is_tensor() || item.dtype() != items.dtype) {
    return InvalidArgument("expected a tensor of ", items.dtype, ", got ",
                           ExactType(item));
  }
  items.tensors.push_back(item.tensor());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ValueType> EitherType(const ValueType& a, const ValueType& b) {
  if (b.dtype == DT_UNDEFINED) {
    if (!b.is_optional) return ValueType();
    return ValueType{.dtype = a.dtype,
                     .shape = a.shape,
                     .is_sequence = a.is_sequence,
                     .is_optional = true};
  }
  if (a.dtype == DT_UNDEFINED) return EitherType(b, a);
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) {
    return InvalidArgument("expected one type, got ", a, " and ", b);
  }
  ValueType either = {.dtype = a.dtype,
                      .is_sequence = a.is_sequence,
                      .is_optional = a.is_optional || b.is_optional};
  if (a.shape && a.rank() == b.rank()) {
    either.shape = a.shape;
    for (int64_t axis = 0; axis < a.rank(); ++axis) {
      if (a.dim(axis) != b.dim(axis)) (*either.shape)[axis] = Dim();
    }
  }
  return either;
}

absl::StatusOr<Types> If::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireOne(in[0], DT_BOOL, "the condition"));
  GE_RETURN_IF_ERROR(CheckBody(then_body, "then_body", in, 1, 0));
  GE_RETURN_IF_ERROR(CheckBody(else_body, "else_body", in, 1, 0));
  const size_t count = then_body->outputs().size();
  if (count == 0 || count != else_body->outputs().size()) {
    return InvalidArgument("the bodies must have as many outputs, got ", count,
                           " and ", else_body->outputs().size());
  }
  Types results(count);
  for (size_t i = 0; i < count; ++i) {
    GE_ASSIGN_OR_RETURN(results[i], EitherType(OutputType(*then_body, i),
                                               OutputType(*else_body, i)));
  }
  return results;
}

absl::Status If::Reference(Arguments in, Results out) const {
  Data shared(in.begin(), in.end());
  return Run(shared, out, RunReference);
}

absl::Status If::Run(OwnedArguments in, Results out,
                     BodyRunner run_body) const {
  GE_ASSIGN_OR_RETURN(const bool holds, ReadCondition(in[0]));
  GE_ASSIGN_OR_RETURN(Data results,
                      run_body(holds ? *then_body : *else_body, in.subspan(1)));
  std::ranges::move(results, out.begin());
  return absl::OkStatus();
}

absl::StatusOr<Types> Loop::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireOne(in[0], DT_INT64, "the limit"));
  GE_RETURN_IF_ERROR(RequireOne(in[1], DT_BOOL, "the condition"));
  GE_RETURN_IF_ERROR(RequireInRange(states, 0, std::ssize(in) - 2, "states"));
  GE_RETURN_IF_ERROR(CheckBody(body, "body", in, 2, 1));
  const int64_t count = std::ssize(body->outputs()) - 1;
  if (count < std::max<int64_t>(states, 1)) {
    return InvalidArgument("the body must give a condition and at least ",
                           std::max<int64_t>(states, 1), " more outputs, got ",
                           count + 1, " in all");
  }
  GE_RETURN_IF_ERROR(
      RequireOne(OutputType(*body, 0), DT_BOOL, "the body's condition"));
  Types results(count);
  for (int64_t i = 0; i < states; ++i) {
    GE_ASSIGN_OR_RETURN(results[i],
                        EitherType(in[2 + i], OutputType(*body, 1 + i)));
  }
  for (int64_t i = states; i < count; ++i) {
    const ValueType& item = OutputType(*body, 1 + i);
    if (!item.is_tensor()) {
      return InvalidArgument("an item must be a tensor, got ", item);
    }
    results[i] = TensorLike(item);
    results[i].is_sequence = as_sequences;
    if (std::optional<Dims>& shape = results[i].shape; shape && !as_sequences) {
      shape->insert(shape->begin(), CountIterations(*body, in));
    }
  }
  return results;
}

absl::Status Loop::Reference(Arguments in, Results out) const {
  Data shared(in.begin(), in.end());
  return Run(shared, out, RunReference);
}

absl::Status Loop::Run(OwnedArguments in, Results out,
                       BodyRunner run_body) const {
  GE_RETURN_IF_ERROR(RequireOne(ExactType(in[0]), DT_INT64, "the limit"));
  const int64_t limit = ReadAs<int64_t>(in[0])[0];
  GE_ASSIGN_OR_RETURN(bool goes_on, ReadCondition(in[1]));
  const size_t first_item = 1 + states;
  std::vector<Sequence> items;
  for (size_t i = first_item; i < body->outputs().size(); ++i) {
    items.push_back({.dtype = OutputType(*body, i).dtype});
  }

  // The body gets the only hold on the state, so that it may change a sequence
  // in place.
  const OwnedArguments state = in.subspan(2, states);
  const Arguments captures = in.subspan(2 + states);
  Data arguments(in.size() - 1);
  const auto hand_over = [&](int64_t iteration) {
    arguments[0] = GeTensor(GeTensorDesc(GeShape(), FORMAT_ND, DT_INT64),
                            reinterpret_cast<const uint8_t*>(&iteration),
                            sizeof(iteration));
    std::ranges::copy(captures,
                      std::ranges::move(state, arguments.begin() + 1).out);
  };
  std::vector<MemoryLimit::Reservation> reservations;
  const auto iterate = [&]() -> absl::Status {
    GE_RETURN_IF_ERROR(Interruption::Check());
    if (!items.empty() && MemoryLimit::IsInForce()) {
      GE_ASSIGN_OR_RETURN(reservations.emplace_back(),
                          MemoryLimit::Reserve(kBytesPerItem * items.size()));
    }
    GE_ASSIGN_OR_RETURN(Data results, run_body(*body, arguments));
    GE_ASSIGN_OR_RETURN(goes_on, ReadCondition(results[0]));
    std::ranges::move(std::span(results).subspan(1, states), state.begin());
    for (size_t i = 0; i < items.size(); ++i) {
      GE_RETURN_IF_ERROR(Append(results[first_item + i], items[i]));
    }
    return absl::OkStatus();
  };
  for (int64_t iteration = 0; goes_on && iteration < limit; ++iteration) {
    hand_over(iteration);
    if (const absl::Status status = iterate(); !status.ok()) {
      return WithContext(status, StrCat("iteration ", iteration));
    }
  }

  hand_over(0);
  std::copy_n(arguments.begin() + 1, states, out.begin());
  for (size_t i = 0; i < items.size(); ++i) {
    if (as_sequences) {
      out[states + i] = std::move(items[i]);
      continue;
    }
    const Extents dims = items[i].tensors.empty()
                             ? ShapeOfNoItem(*body, arguments, first_item + i)
                             : DimsOf(items[i].tensors.front());
    GE_ASSIGN_OR_RETURN(out[states + i], Stack(items[i], dims));
  }
  return absl::OkStatus();
}

void AddControlFlowOps(OpDefinitions& ops) { AddOps<If, Loop>(ops); }

}  // namespace ge::ir
