#include "api/cpp/model.h"

#include <concepts>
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
#include "engine/compile/model.h"
#include "engine/kernel/option_table.h"
#include "gearshift/gearshift.h"

namespace ge {
namespace {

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

absl::StatusOr<ir::Data> Model::Impl::Order(const NamedTensors& named) const {
  const ir::Graph& graph = compiled.graph();
  ir::Data ordered(graph.inputs().size());
  const bool have_one_order = HaveOneOrder(named);
  for (const auto& [name, tensor] : named) {
    GE_ASSIGN_OR_RETURN(const size_t index, api::FindInput(graph, name));
    api::InputFormat format = input_formats[index];
    format.takes_any &= have_one_order;
    GE_RETURN_IF_ERROR(api::SetInput(
        graph, name, TensorAdapter::AsGeTensor(tensor), ordered, format));
  }
  return ordered;
}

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
  ext::UseRegisteredKernels(settings);
  return settings;
}

Result<Model> Graph::Compile(const CompileOptions& options) const {
  return AtBorder([&]() -> absl::StatusOr<Model> {
    const engine::CompileOptions settings = Impl::ToEngine(options);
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
    const engine::CompileOptions settings = Impl::ToEngine(options);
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

}  // namespace ge
