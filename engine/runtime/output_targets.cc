#include "engine/runtime/output_targets.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/kernel/executor.h"
#include "graph/data_type.h"
#include "graph/format_names.h"
#include "graph/host_tensor.h"

namespace ge::engine {
namespace {

absl::Status CheckResult(const ir::Datum& result, const GeTensor& target) {
  if (!result.is_tensor()) {
    return InvalidArgument("expected a tensor to write, but the run gave ",
                           result.has_value() ? "a sequence" : "no value");
  }
  GE_RETURN_IF_ERROR(
      CheckRoom(result.tensor().GetTensorDesc(), target.GetTensorDesc()));
  // The model's device has written to its own memory by now.
  if (IsOnDevice(target) && result.count() > 0 &&
      result.bytes() != target.GetData().data()) {
    return InvalidArgument(
        "expected memory of the host or of the model's device, got a tensor "
        "on another device");
  }
  return absl::OkStatus();
}

void Deliver(const ir::Datum& result, GeTensor target) {
  const Buffer& source = result.tensor().GetData();
  uint8_t* const place = target.MutableData().data();
  if (source.data() != place) std::copy_n(source.data(), source.size(), place);
  target.MutableTensorDesc().SetSize(static_cast<int64_t>(source.size()));
}

}  // namespace

bool OverlapsAny(ir::Arguments inputs, const Buffer& memory) {
  const auto overlaps = [&](const GeTensor& tensor) {
    return Overlap(tensor.GetData(), memory);
  };
  return std::ranges::any_of(inputs, [&](const ir::Datum& input) {
    return input.is_sequence()
               ? std::ranges::any_of(input.sequence().tensors, overlaps)
               : input.is_tensor() && overlaps(input.tensor());
  });
}

absl::Status CheckTarget(const GeTensor& target) {
  if (target.GetData().IsReadOnly()) {
    return InvalidArgument(
        "expected memory to write to, got a tensor that is read-only, or is a "
        "copy of strided memory");
  }
  return NeededBytes(target).status();
}

absl::Status CheckRoom(const GeTensorDesc& result, const GeTensorDesc& target) {
  if (target.GetDataType() != result.GetDataType() ||
      target.dims() != result.dims()) {
    return InvalidArgument("expected room for ", result.GetDataType(), " ",
                           FormatList(result.dims()), ", got ",
                           target.GetDataType(), " ",
                           FormatList(target.dims()));
  }
  // NCHW is also what a descriptor has when its maker said nothing.
  const Format written = GetPrimaryFormat(result.GetFormat());
  const Format named = GetPrimaryFormat(target.GetFormat());
  if (written == named || written == FORMAT_ND || named == FORMAT_ND ||
      named == FORMAT_NCHW) {
    return absl::OkStatus();
  }
  return InvalidArgument("expected room in the format ", written, ", got ",
                         named);
}

absl::Status OutputTargets::Run(const ir::Graph& graph, ir::Arguments inputs,
                                ir::Arguments targets, ir::Data& outputs,
                                absl::FunctionRef<absl::Status()> run) {
  if (targets.size() > graph.outputs().size()) {
    return InvalidArgument("the model has ", graph.outputs().size(),
                           " outputs, got room for ", targets.size());
  }
  const auto for_each_target = [&](const auto& action) {
    for (size_t i = 0; i < targets.size(); ++i) {
      if (!targets[i].is_tensor()) continue;
      const absl::Status status = action(i, targets[i].tensor());
      if (status.ok()) continue;
      return WithContext(status, "output " + Quoted(graph.outputs()[i].name));
    }
    return absl::OkStatus();
  };
  slots_.resize(targets.size());
  outputs.resize(graph.outputs().size());
  const absl::Cleanup take_back = [&] { TakeBack(targets, outputs); };
  GE_RETURN_IF_ERROR(for_each_target([&](size_t i, const GeTensor& target) {
    return Offer(graph, i, inputs, target, outputs[i]);
  }));
  GE_RETURN_IF_ERROR(run());
  // All are checked first, so that a refusal overwrites no input.
  GE_RETURN_IF_ERROR(for_each_target([&](size_t i, const GeTensor& target) {
    return CheckResult(outputs[i], target);
  }));
  return for_each_target([&](size_t i, const GeTensor& target) {
    Deliver(outputs[i], target);
    return absl::OkStatus();
  });
}

absl::Status OutputTargets::Offer(const ir::Graph& graph, size_t index,
                                  ir::Arguments inputs, const GeTensor& target,
                                  ir::Datum& output) {
  GE_RETURN_IF_ERROR(CheckTarget(target));
  Slot& slot = slots_[index];
  PointAt(target, slot.view);
  const Buffer& memory = slot.view.GetData();
  for (size_t i = 0; i < index; ++i) {
    if (!Overlap(slots_[i].view.GetData(), memory)) continue;
    return InvalidArgument("expected memory of its own, got that of output ",
                           Quoted(graph.outputs()[i].name));
  }
  const auto address = reinterpret_cast<uintptr_t>(memory.data());
  slot.is_direct = !IsOnDevice(target) &&
                   address % ElementSize(TypeOf(target)) == 0 &&
                   !OverlapsAny(inputs, memory);
  output = std::exchange(slot.staged, {});
  if (slot.is_direct) output = slot.view;
  return absl::OkStatus();
}

// Nothing of the caller's may stay behind, since the next run would write
// there.
void OutputTargets::TakeBack(ir::Arguments targets, ir::Data& outputs) {
  for (size_t i = 0; i < targets.size(); ++i) {
    Slot& slot = slots_[i];
    if (targets[i].is_tensor() && i < outputs.size()) {
      if (!slot.is_direct && !IsOnDevice(outputs[i])) slot.staged = outputs[i];
      outputs[i] = {};
    }
    slot.view.ClearData();
  }
}

}  // namespace ge::engine
