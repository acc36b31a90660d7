#include "engine/compile/model.h"

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/compiled.h"
#include "api/core/describe.h"
#include "api/core/graph_formats.h"
#include "api/core/graphs.h"
#include "api/core/inputs.h"
#include "api/cpp/border.h"
#include "api/cpp/extension/kernels.h"
#include "engine/compile/session.h"
#include "engine/kernel/option_table.h"
#include "gearshift/gearshift.h"

namespace ge {
namespace {

absl::Status MovedFrom() {
  return absl::FailedPreconditionError("the session was moved from");
}

// Whether the tensors with the rank of an image all have the same format.
bool HaveOneOrder(const NamedTensors& tensors) {
  if (tensors.size() < 2) return true;
  std::optional<Format> first;
  for (const auto& [name, tensor] : tensors) {
    const GeTensor image = TensorAdapter::AsGeTensor(tensor);
    if (image.GetTensorDesc().dims().size() < 4) continue;
    const Format format = api::ChosenFormat(image.GetTensorDesc());
    if (first.value_or(format) != format) return false;
    first = format;
  }
  return true;
}

absl::StatusOr<NamedTensors> NameOutputs(const ir::Graph& graph,
                                         ir::Data outputs) {
  NamedTensors named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = graph.outputs()[i].name;
    if (outputs[i].is_sequence()) {
      return Unimplemented("output ", Quoted(name),
                           " is a sequence; C and C++ take only tensors");
    }
    if (!outputs[i].has_value()) continue;
    named.emplace(name, TensorAdapter::AsTensor(outputs[i].tensor()));
  }
  return named;
}

}  // namespace

using api::AtBorder;

struct WorkerPool::Impl : ThreadPool {
  using ThreadPool::ThreadPool;
};

Result<WorkerPool> WorkerPool::Create(int threads) {
  return AtBorder([&]() -> absl::StatusOr<WorkerPool> {
    GE_RETURN_IF_ERROR(api::CheckThreads(threads));
    return WorkerPool(std::make_shared<Impl>(threads));
  });
}

int WorkerPool::threads() const { return impl_->requested_threads(); }

struct Model::Impl {
  api::Compiled compiled;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<NodePlacement> placement;
  std::vector<api::InputFormat> input_formats;
};

struct Session::Impl : engine::Session {
  Impl(const api::Compiled& whole, std::vector<api::InputFormat> formats)
      : engine::Session(whole.model()),
        compiled(whole),
        input_formats(std::move(formats)) {}

  api::Compiled compiled;
  std::vector<api::InputFormat> input_formats;
};

engine::CompileOptions Graph::Impl::ToEngine(const CompileOptions& options) {
  engine::CompileOptions settings;
  engine::ForEachOption(
      []<typename T>(const engine::OptionRow& /*row*/, const T& from,
                     auto& to) {
        if constexpr (std::same_as<T, std::optional<WorkerPool>>) {
          if (from) to = from->impl_;
        } else if constexpr (std::same_as<T, std::vector<Pin>>) {
          for (const Pin& pin : from) {
            to.push_back({pin.node, pin.op, pin.device});
          }
        } else {
          to = from;
        }
      },
      options, settings);
  return settings;
}

Result<Model> Graph::Compile(const CompileOptions& options) const {
  return AtBorder([&]() -> absl::StatusOr<Model> {
    engine::CompileOptions settings = Impl::ToEngine(options);
    const auto kernels = ext::UseRegisteredKernels(settings);
    GE_ASSIGN_OR_RETURN(const auto model,
                        api::Compiled::Create(*impl_->graph, settings));
    return Model(std::make_shared<const Model::Impl>(
        Model::Impl{model, inputs(), api::DescribeOutputs(model.graph()),
                    api::DescribePlacement(*model.model()),
                    api::FindInputFormats(*impl_->graph)}));
  });
}

Status Graph::SaveCompiled(const std::string& path,
                           const CompileOptions& options) const {
  return AtBorder([&] {
    engine::CompileOptions settings = Impl::ToEngine(options);
    const auto kernels = ext::UseRegisteredKernels(settings);
    return api::SaveCompiled(*impl_->graph, settings, path);
  });
}

const std::vector<ValueInfo>& Model::inputs() const { return impl_->inputs; }

const std::vector<ValueInfo>& Model::outputs() const { return impl_->outputs; }

const Metadata& Model::metadata() const { return impl_->compiled.metadata(); }

int Model::rank() const {
  return static_cast<int>(impl_->compiled.rank().index);
}
int Model::ranks() const {
  return static_cast<int>(impl_->compiled.rank().count);
}

const std::vector<NodePlacement>& Model::placement() const {
  return impl_->placement;
}

const std::vector<std::string>& Model::notes() const {
  return impl_->compiled.model()->notes();
}

Result<Session> Model::CreateSession() const {
  return AtBorder([&]() -> absl::StatusOr<Session> {
    return Session(
        std::make_unique<Session::Impl>(impl_->compiled, impl_->input_formats));
  });
}

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Result<NamedTensors> Session::Run(const NamedTensors& inputs,
                                  const RunOptions& options) {
  return AtBorder([&]() -> absl::StatusOr<NamedTensors> {
    if (!impl_) return MovedFrom();
    const ir::Graph& graph = impl_->compiled.graph();
    ir::Data ordered(graph.inputs().size());
    const bool have_one_order = HaveOneOrder(inputs);
    for (const auto& [name, tensor] : inputs) {
      GE_ASSIGN_OR_RETURN(const size_t index, api::FindInput(graph, name));
      api::InputFormat format = impl_->input_formats[index];
      format.takes_any &= have_one_order;
      GE_RETURN_IF_ERROR(api::SetInput(
          graph, name, TensorAdapter::AsGeTensor(tensor), ordered, format));
    }
    GE_ASSIGN_OR_RETURN(
        ir::Data outputs,
        impl_->compiled.Run(
            *impl_, ordered,
            {options.stream, options.outputs_on_device, options.timeout_seconds,
             options.cancelled, options.memory_limit}));
    return NameOutputs(graph, std::move(outputs));
  });
}

Result<int64_t> Session::ArenaBytes(
    const std::map<std::string, Shape>& shapes) {
  return AtBorder([&]() -> absl::StatusOr<int64_t> {
    if (!impl_) return MovedFrom();
    GE_RETURN_IF_ERROR(impl_->compiled.RequireWhole("the arena's size"));
    api::InputShapes dims;
    for (const auto& [name, shape] : shapes) dims[name] = shape.dims();
    return api::ArenaBytes(*impl_, dims);
  });
}

Status Session::Trim() {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    impl_->Trim();
    return absl::OkStatus();
  });
}

}  // namespace ge
