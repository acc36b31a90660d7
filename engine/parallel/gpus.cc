#include "engine/parallel/gpus.h"

#include <optional>

#include "base/module.h"
#include "base/strings.h"
#include "engine/compile/devices.h"
#include "engine/parallel/linked_executor.h"

namespace ge::parallel {
namespace {

// The GPU through which this process is linked to the others.
std::optional<int>& LinkedGpu() {
  static std::optional<int> gpu;
  return gpu;
}

absl::Status StatusOf(const std::string& error) {
  if (error.empty()) return absl::OkStatus();
  return absl::UnavailableError("NCCL: " + error);
}

struct Gpu {
  const NcclModule* nccl;
  int index;
};

absl::StatusOr<Gpu> FindGpu(std::optional<int> named, const Group& group) {
  GE_ASSIGN_OR_RETURN(void* const symbol,
                      LoadModuleSymbol("nccl", kNcclModuleSymbol));
  const auto* nccl = static_cast<const NcclModule*>(symbol);
  std::string error;
  const int count = nccl->count_gpus(error);
  GE_RETURN_IF_ERROR(StatusOf(error));
  // A launcher may show each rank only the GPU that is meant for it.
  const int index = named.value_or(count == 1 ? 0 : group.local_index());
  if (index >= count) {
    return NotFound("it needs GPU ", index, ", but its machine has ", count);
  }
  if (LinkedGpu().value_or(index) != index) {
    return InvalidArgument("it is linked through GPU ", *LinkedGpu(),
                           " already, so it cannot use GPU ", index);
  }
  return Gpu{nccl, index};
}

absl::Status Connect(const Gpu& gpu, Group& group) {
  const int rank = group.transport().rank();
  std::string error;
  std::string address = rank == 0 ? gpu.nccl->new_address(error) : "";
  GE_RETURN_IF_ERROR(group.Meet(Group::Step::kCompile, 0, StatusOf(error)));
  group.Share(address, 0);
  DeviceLink* const link = gpu.nccl->connect(
      address, rank, group.transport().ranks(), gpu.index, error);
  GE_RETURN_IF_ERROR(group.Meet(Group::Step::kCompile, 0, StatusOf(error)));

  const auto open = [link, &group](const engine::ExecutorOptions& options)
      -> absl::StatusOr<std::shared_ptr<engine::Executor>> {
    GE_ASSIGN_OR_RETURN(auto cuda, engine::OpenExecutor("cuda", options));
    return WithCollectives(std::move(cuda), *link, group);
  };
  GE_RETURN_IF_ERROR(
      group.Meet(Group::Step::kCompile, 0,
                 engine::RegisterExecutor(std::string(kNcclExecutor), open)));
  LinkedGpu() = gpu.index;
  return absl::OkStatus();
}

void UseTheCpu(const absl::Status& reason, engine::CompileOptions& options) {
  options.device = "cpu";
  options.internal.notes.push_back(
      StrCat("running on the CPU: ", reason.message()));
  if (options.precision != "fp16" && options.precision != "tf32") return;
  options.internal.notes.push_back(
      StrCat("precision ", Quoted(options.precision),
             " is not available on the CPU; using fp32"));
  options.precision = "fp32";
}

}  // namespace

absl::StatusOr<engine::CompileOptions> WithDeviceOfRank(
    engine::CompileOptions options, Group& group) {
  std::string& device = options.device;
  const bool automatic = device == "auto";
  const auto name = engine::ParseDeviceName(automatic ? "cuda" : device);
  // Compiling reports a wrong name.
  if (!name.ok() || name->executor != "cuda") return options;
  std::optional<int> named;
  if (device.find(':') != std::string::npos) named = name->index;

  const std::scoped_lock lock(group.mutex());
  GE_RETURN_IF_ERROR(group.Meet(Group::Step::kCompile, automatic));
  const absl::StatusOr<Gpu> gpu = FindGpu(named, group);
  absl::Status linked = group.Meet(Group::Step::kCompile, 0, gpu.status());
  if (linked.ok() && !LinkedGpu()) linked = Connect(*gpu, group);
  if (linked.ok()) {
    device = StrCat(kNcclExecutor, ":", gpu->index);
  } else if (automatic) {
    UseTheCpu(linked, options);
  } else {
    device = StrCat(
        "cuda:", gpu.ok() ? gpu->index : named.value_or(group.local_index()));
    options.internal.notes.push_back(
        StrCat("collectives will pass through the host: ", linked.message()));
  }
  return options;
}

}  // namespace ge::parallel
